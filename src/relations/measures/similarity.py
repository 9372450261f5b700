"""Measures that compare a source's vector with a target's."""

from abc import abstractmethod
from typing import Literal

import numpy as np

from ...core.progress import track_progress
from ...core.settings import configurable
from ...core.types import Ability, BoolArray, Extractor, FloatArray, Scores
from ...stats.auc import compute_centred_ranks
from ..dataset import RelationMeasure, Relations


def normalise_vectors(vectors: FloatArray) -> FloatArray:
    """Return `vectors` scaled to length 1. A zero vector has no direction, and becomes NaN."""
    with np.errstate(invalid="ignore"):
        return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def compute_dimension_scales(reference: FloatArray) -> FloatArray:
    """Return the SD of each column of `reference`. A constant one gets infinity, so that it scales to 0."""
    return np.where(np.ptp(reference, axis=0) > 0, reference.std(axis=0), np.inf)


def _compute_dcors(sources: FloatArray, targets: FloatArray) -> FloatArray:
    import dcor

    values = []
    with track_progress(len(sources), "Computing dcor") as advance:
        for source in sources:
            values.append([dcor.distance_correlation(source, target) for target in targets])
            advance(1)
    return np.array(values)


def _compute_kendall_taus(sources: FloatArray, targets: FloatArray) -> FloatArray:
    """Tau-b is the cosine between two vectors' signs of all differences among their dimensions."""
    ranks = compute_centred_ranks(np.concatenate([sources, targets])).astype(np.float32)
    agreement, untied = np.zeros((len(sources), len(targets))), np.zeros(len(ranks))
    with track_progress(ranks.shape[1], "Computing kendall") as advance:
        for dimension in range(ranks.shape[1]):
            # Ranks that differ do so by at least 1.
            signs = (ranks[:, :dimension] - ranks[:, dimension, None]).clip(-1, 1)
            agreement += signs[: len(sources)] @ signs[len(sources) :].T
            untied += np.einsum("ij,ij->i", signs, signs)
            advance(1)
    with np.errstate(invalid="ignore"):
        return np.asarray(agreement / np.sqrt(np.outer(untied[: len(sources)], untied[len(sources) :])))


class Similarity(RelationMeasure):
    """The base class of a measure that compares vectors. A subclass implements `compare`."""

    other_kinds = ("properties",)
    needs = frozenset({Ability.VECTORS})

    def score(self, model: Extractor, dataset: Relations) -> Scores:
        sources, targets = (self.pool(dataset.vectors(model, role)) for role in ("source", "target"))
        rows, columns = ~np.isnan(sources).any(axis=1), ~np.isnan(targets).any(axis=1)
        values = np.full((len(sources), len(targets)), np.nan)
        if rows.any() and columns.any():
            rescaled = self.rescale(sources[rows], targets[columns], dataset.gold.labelled_mask[rows])
            values[np.ix_(rows, columns)] = self.compare(*rescaled)
        return Scores(dataset.output.subtract_baselines(values, in_sentences=False))

    def pool(self, vectors: FloatArray) -> FloatArray:
        """Return the shape (words, width) from `vectors` of shape (words, templates, width)."""
        return np.asarray(vectors.mean(axis=1, dtype=np.float64))

    def rescale(
        self, sources: FloatArray, targets: FloatArray, labelled_mask: BoolArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return both rescaled, by statistics of only `targets` and the `sources` in `labelled_mask`."""
        return sources, targets

    @abstractmethod
    def compare(self, sources: FloatArray, targets: FloatArray) -> FloatArray:
        """Return the similarity of each row of `sources` to each row of `targets`."""


@configurable
class Cosine(Similarity):
    """The mean cosine over all pairs of templates, which is the product of the mean unit vectors."""

    is_fast = True

    # Whether each dimension of the mean vectors is standardised over the sources. None is False here.
    standardize: bool | None = None

    def pool(self, vectors: FloatArray) -> FloatArray:
        return super().pool(normalise_vectors(vectors))

    def rescale(
        self, sources: FloatArray, targets: FloatArray, labelled_mask: BoolArray
    ) -> tuple[FloatArray, FloatArray]:
        if not self.standardize:
            return sources, targets
        mean, scales = sources[labelled_mask].mean(axis=0), compute_dimension_scales(sources[labelled_mask])
        return normalise_vectors((sources - mean) / scales), normalise_vectors((targets - mean) / scales)

    def compare(self, sources: FloatArray, targets: FloatArray) -> FloatArray:
        return sources @ targets.T


@configurable
class Correlation(Similarity):
    """A correlation between two vectors, their dimensions taken as samples."""

    statistic: Literal["dcor", "pearson", "spearman", "kendall"]

    @property
    def is_fast(self) -> bool:
        return self.statistic in ("pearson", "spearman")

    def compare(self, sources: FloatArray, targets: FloatArray) -> FloatArray:
        if self.statistic in ("dcor", "kendall"):
            return (_compute_dcors if self.statistic == "dcor" else _compute_kendall_taus)(sources, targets)
        if self.statistic == "spearman":
            from scipy.stats import rankdata

            sources, targets = rankdata(sources, axis=1), rankdata(targets, axis=1)
        x, y = (vectors - vectors.mean(axis=1, keepdims=True) for vectors in (sources, targets))
        return normalise_vectors(x) @ normalise_vectors(y).T


@configurable
class Mahalanobis(Similarity):
    """Negative distance under the Ledoit-Wolf covariance of all the dataset's vectors."""

    is_fast = True

    def rescale(
        self, sources: FloatArray, targets: FloatArray, labelled_mask: BoolArray
    ) -> tuple[FloatArray, FloatArray]:
        from sklearn.covariance import ledoit_wolf_shrinkage

        sample = np.concatenate([sources[labelled_mask], targets])
        shrinkage, centre = ledoit_wolf_shrinkage(sample), sample.mean(axis=0)
        _, singular, axes = np.linalg.svd(sample - centre, full_matrices=False)
        variances = singular**2 / len(sample)
        floor = max(shrinkage * variances.sum() / sample.shape[1], 1e-12 * variances.max())

        def transform(vectors: FloatArray) -> FloatArray:
            projected = (vectors - centre) @ axes.T  # (vectors, axes)
            # Only a new source has a component outside the sample's axes, where every variance is the floor.
            residual_norms = np.linalg.norm(vectors - centre - projected @ axes, axis=1)
            shrunk = (1 - shrinkage) * np.append(variances, 0) + floor
            return np.asarray(np.column_stack([projected, residual_norms]) / np.sqrt(shrunk))

        return transform(sources), transform(targets)

    def compare(self, sources: FloatArray, targets: FloatArray) -> FloatArray:
        from scipy.spatial.distance import cdist

        return np.asarray(-cdist(sources, targets))
