"""What word frequency alone achieves. It uses no model."""

import numpy as np

from ...core.settings import Folds, configurable
from ...core.types import Extractor, FloatArray, IntArray, Scores
from ...probes.splits import Splits
from ...word_frequency import get_word_frequencies
from ..dataset import Relations
from ..predictor import Predictor, build_refittable_scores
from .probe import PreparedProbe, Probe


@configurable
class Frequency(Probe):
    """A source's Zipf frequency less the mean, with the sign that the other sources give it."""

    other_kinds = ("properties",)
    needs = frozenset()
    uses_model = False

    # With uninformative frequencies, leave-one-out would bias the sign against the held-out source.
    folds: Folds | None = 5

    def prepare(self, model: Extractor, dataset: Relations, vectors: FloatArray) -> PreparedProbe:
        zipf = np.array(get_word_frequencies(dataset.list_source_words(), dataset.language, zipf=True))
        zipf -= zipf[dataset.gold.labelled_mask].mean()

        def predict(weights: FloatArray, splits: Splits) -> Scores:
            def refit(permutations: IntArray) -> FloatArray:
                # Of shape (4, targets, permutations, sources).
                terms = _compute_covariance_terms(zipf[: len(weights)], weights.T[:, permutations])
                return np.asarray(
                    _compute_covariance_sign(splits.sum_training_rows(terms)) * zipf[splits.test_rows]
                )

            return build_refittable_scores(refit, splits)

        return np.ones(len(zipf), bool), Predictor(predict)


def _compute_covariance_terms(x: FloatArray, y: FloatArray) -> FloatArray:
    """Return each row's term of the four sums in the covariance of `x` and `y`, or 0 where `y` is NaN."""
    valid_mask = ~np.isnan(y)
    y = np.where(valid_mask, y - np.fmin.reduce(y, axis=-1, keepdims=True), 0)
    return np.stack([valid_mask, valid_mask * x, y, x * y])


def _compute_covariance_sign(sums: FloatArray) -> FloatArray:
    count, x, y, xy = sums
    covariance = count * xy - x * y
    return np.asarray(np.where(np.abs(covariance) > 1e-9 * count * y, np.sign(covariance), 0))
