"""What the tests of similarity share."""

from itertools import combinations

import numpy as np
import pandas as pd

from objectlore import run
from tests.support import write_vectors

NAMES = [f"s{index:02}" for index in range(14)]
VECTORS = pd.DataFrame(np.random.default_rng(0).normal(1, 1, (len(NAMES), 8)), NAMES)


def build_matrix(seed=1):
    """Return similarities that agree in part with `VECTORS`."""
    vectors = VECTORS - 1 + np.random.default_rng(seed).normal(0, 0.6, VECTORS.shape)
    return (5 + 4 * vectors.T.corr()).round(2)


def list_pairs(matrix):
    return pd.DataFrame(
        [(a, b, matrix.loc[a, b]) for a, b in combinations(matrix.index, 2)], columns=["a", "b", "similarity"]
    )


def list_trials(matrix, step=3):
    trials = []
    for triple in list(combinations(matrix.index, 3))[::step]:
        pair = max(combinations(triple, 2), key=lambda pair: matrix.loc[pair])
        trials.append([*pair, *set(triple) - set(pair)])
    return pd.DataFrame(trials, columns=["a", "b", "odd"])


def run_vectors(
    directory, table, settings=None, measure="cosine", vectors=VECTORS, name="vectors", **options
):
    path = write_vectors(directory / f"{name}.txt", dict(zip(vectors.index, vectors.to_numpy(), strict=True)))
    defaults = {"model.path": path, "dataset.path": table, "dataset.permutations": 199}
    return run("vectors", measure, "similarity", defaults | (settings or {}), **options)
