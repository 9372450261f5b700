"""The scores of pairs and of trials: from a measure's values, and to and from a run's tables."""

import numpy as np
import pandas as pd

from ..core.errors import ObjectloreError
from ..core.types import FloatArray, IntArray
from .gold import Judgements, index_sources

# The key in `Evaluation.tables` of each source's coordinates in two dimensions.
MAP_TABLE = "map"


def split_other_members[Array: np.ndarray](values: Array) -> tuple[Array, Array]:
    """Return for each member of each trial the other two's `values`. All have the shape (trials, 3)."""
    return values[:, [1, 0, 0]], values[:, [2, 2, 1]]  # type: ignore[return-value]


def select_row_scores(gold: Judgements, values: np.ndarray) -> FloatArray:
    """Return the scores of the rows of `gold`, from the `values` that `Similarity` describes.

    A pair has its similarity. A trial has three scores, each the similarity of the other two members. Single
    precision makes scores tie that differ only by rounding.
    """
    values, source_count = np.asarray(values, np.float32), len(gold.sources)
    if np.isinf(values).any():
        raise ObjectloreError("The measure gave an infinite score.")
    if gold.has_trials and values.shape == (gold.members.size,):
        return values.reshape(-1, 3)
    if values.shape != (source_count, source_count):
        raise ObjectloreError(
            f"The measure's scores have the shape {values.shape}, not (sources, sources) = "
            f"{source_count, source_count}."
        )
    first, second = split_other_members(gold.members) if gold.has_trials else gold.members.T
    return np.asarray(values[np.minimum(first, second), np.maximum(first, second)])


def compute_choice_weights(values: FloatArray) -> FloatArray:
    """Return 1 for the highest of each trial's three `values`. Tied ones share it."""
    is_highest = values == values.max(axis=1, keepdims=True)
    return np.asarray(is_highest / is_highest.sum(axis=1, keepdims=True))


def build_score_table(gold: Judgements, values: FloatArray) -> pd.DataFrame:
    """Return scores.csv, with a row for each pair, or for each member of each trial."""

    def get_names(indices: IntArray) -> pd.Categorical[str]:
        return pd.Categorical.from_codes(indices, pd.Index(gold.sources))

    if not gold.has_trials:
        a, b = map(get_names, gold.members.T)
        return pd.DataFrame({"a": a, "b": b, "gold": gold.similarities, "score": values})
    return pd.DataFrame(
        {
            "trial": np.repeat(np.arange(1, len(values) + 1), 3),
            "source": get_names(gold.members.ravel()),
            "gold": np.tile([0, 0, 1], len(values)),
            "score": values.ravel(),
        }
    )


def parse_score_table(table: pd.DataFrame) -> tuple[Judgements, FloatArray]:
    """Return the gold and the rows' scores in a `table` of `build_score_table`."""
    if "trial" in table:
        sources, members = index_sources(table["source"].tolist())
        return Judgements(sources, members.reshape(-1, 3)), table["score"].to_numpy().reshape(-1, 3)
    sources, members = index_sources(table["a"].tolist(), table["b"].tolist())
    return Judgements(sources, members, table["gold"].to_numpy()), table["score"].to_numpy()


def build_matrix(gold: Judgements, values: FloatArray) -> FloatArray:
    """Return the mean of the rows' `values` for each pair, or NaN, in the shape (sources, sources)."""
    first, second = split_other_members(gold.members) if gold.has_trials else gold.members.T
    count, cells = len(gold.sources), (first * len(gold.sources) + second).ravel()
    sums, counts = (
        np.bincount(cells, weights, count**2).reshape(count, count) for weights in (values.ravel(), None)
    )
    with np.errstate(invalid="ignore"):
        return np.asarray((sums + sums.T) / (counts + counts.T))


def build_map_table(gold: Judgements, values: FloatArray, matrix: FloatArray | None) -> pd.DataFrame:
    """Return each source's coordinates by classical scaling of `matrix` or else of the rows' `values`."""
    from scipy.sparse.linalg import eigsh

    if matrix is None:
        matrix = build_matrix(gold, values)
        np.fill_diagonal(matrix, np.nanmax(matrix))
    centred = np.nan_to_num(matrix - np.nanmean(matrix, dtype=np.float64))
    for axis in 0, 1:
        centred -= centred.mean(axis=axis, keepdims=True)
    coordinates = np.zeros((len(centred), 2))
    if np.abs(centred).max() > 1e-9:
        eigenvalues, vectors = eigsh(centred, 2, which="LA", tol=1e-6, rng=0)
        coordinates = (vectors * np.sqrt(eigenvalues.clip(min=0)))[:, ::-1]
        coordinates *= np.sign((coordinates**3).sum(axis=0) + 1e-30)  # an eigenvector's sign is arbitrary
    return pd.DataFrame({"source": gold.sources, "x": coordinates[:, 0], "y": coordinates[:, 1]})
