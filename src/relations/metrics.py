"""A relation's metrics, from gold weights and scores of shape (sources, targets)."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from ..core.progress import track_progress
from ..core.types import FloatArray, Metrics, Scores
from ..stats.accuracy import compute_row_accuracies, find_row_maxima
from ..stats.auc import compute_auc, compute_centred_ranks, compute_column_aucs, estimate_auc_ceiling
from ..stats.auc_test import PermutationTest
from ..stats.calibration import calibrate_scores
from ..stats.dependence import INDEPENDENT, Dependence
from ..stats.distance import compute_dcor, compute_permuted_dcors
from ..stats.intervals import (
    LARGE_TABLE_CELLS,
    LARGE_TABLE_SAMPLES,
    compute_auc_interval,
    compute_dcor_interval,
)
from ..stats.permutation import SIGNIFICANCE_LEVEL, compute_p_value, draw_permutations
from ..word_frequency import get_word_frequencies
from .gold import Gold

# The permutation counts behind an interval, which do not follow `dataset.permutations`.
_INTERVAL_PERMUTATIONS, _SCREENING_PERMUTATIONS = 1000, 100


def index_by_target(key: str, gold: Gold, values: FloatArray | list[float]) -> Metrics:
    """Return `values`, one for each target, under the keys `<key>/<target>`."""
    return {f"{key}/{target}": float(value) for target, value in zip(gold.targets, values, strict=True)}


def compute_auc_metrics(
    gold: Gold, values: FloatArray, trained: bool, dependence: Dependence = INDEPENDENT
) -> Metrics:
    """Return `auc` with its interval, and for each target. `trained` widens the interval for a probe."""
    low, high = compute_auc_interval(gold.weights, values, trained, dependence)
    overall = {"auc": compute_auc(gold.weights, values), "auc_low": low, "auc_high": high}
    return overall | index_by_target("auc", gold, compute_column_aucs(gold.weights, values))


def compute_ceiling(gold: Gold) -> Metrics:
    """Return `auc_ceiling`, or no metric if `gold` has no standard errors."""
    return {} if gold.errors is None else {"auc_ceiling": estimate_auc_ceiling(gold.weights, gold.errors)}


def run_auc_test(
    gold: Gold, scores: Scores, permutation_count: int, seed: int, dependence: Dependence = INDEPENDENT
) -> Metrics:
    """Return `compute_auc_metrics`, and the one-sided p-values for `auc` being above chance."""

    @cache
    def test(count: int) -> Metrics:
        p, target_p_values = PermutationTest(count, seed, dependence).compute_p_values(gold.weights, scores)
        return {"p": p} | index_by_target("p", gold, target_p_values)

    metrics = compute_auc_metrics(gold, scores.values, scores.trained, dependence) | test(permutation_count)
    # Wilson's interval is approximate, so it excludes chance only if the permutation test agrees.
    if metrics["auc_low"] > 0.5 and not is_significant(lambda count: test(count)["p"], permutation_count):
        metrics["auc_low"] = 0.5
    return metrics


def is_significant(compute_p: Callable[[int], float], permutation_count: int) -> bool:
    """Return whether p is at most `SIGNIFICANCE_LEVEL` with a fixed number of permutations.

    `compute_p` takes that number. A run with a small `permutation_count` skips the full number if none of the
    first permutations reaches the observed value.
    """
    if permutation_count < _INTERVAL_PERMUTATIONS and compute_p(_SCREENING_PERMUTATIONS) < 0.01:
        return True
    return compute_p(_INTERVAL_PERMUTATIONS) <= SIGNIFICANCE_LEVEL


def compute_dcor_metrics(
    gold: Gold, values: FloatArray, permutation_count: int, seed: int, dependence: Dependence
) -> Metrics:
    """Return `dcor` with its interval, chance level and variants, and Spearman's correlation."""
    weights = gold.weights
    if weights.size > LARGE_TABLE_CELLS:  # only the permutations' mean is used
        permutation_count = min(permutation_count, LARGE_TABLE_SAMPLES)
    dcors = compute_permuted_dcors(weights, values, draw_permutations(len(values), permutation_count, seed))
    low, high = compute_dcor_interval(weights, values, dependence)
    ranks = np.array([compute_centred_ranks(weights.ravel()), compute_centred_ranks(values.ravel())])
    return {
        "dcor": float(dcors[0]),
        "dcor_low": low,
        "dcor_high": high,
        "dcor_chance": float(dcors[1:].mean()),
        "dcor_calibrated": compute_dcor(weights, calibrate_scores(values)),
        "spearman": float(np.corrcoef(ranks)[0, 1]) if ranks.any(axis=1).all() else 0.0,
    } | index_by_target("dcor", gold, list(map(compute_dcor, weights.T, values.T, strict=True)))


def run_dcor_test(gold: Gold, values: FloatArray, permutation_count: int, seed: int) -> tuple[Metrics, bool]:
    """Return the p-values of Henlein & Mehler's test of `dcor`, and whether it is significant overall."""
    target_p_values = []
    with track_progress(len(gold.targets), "Permutation tests") as advance:
        for weights, scores in zip(gold.weights.T, values.T, strict=True):
            target_p_values.append(_compute_dcor_p_value(weights, scores, seed, permutation_count))
            advance(1)
    test = cache(partial(_compute_dcor_p_value, gold.weights, values, seed))
    p_values = {"p": test(permutation_count)} | index_by_target("p", gold, target_p_values)
    return p_values, is_significant(test, permutation_count)


def _compute_dcor_p_value(gold: FloatArray, scores: FloatArray, seed: int, permutation_count: int) -> float:
    dcors = compute_permuted_dcors(gold, scores, draw_permutations(len(scores), permutation_count, seed))
    return compute_p_value(dcors[0], dcors[1:])


def compute_control_metrics(controls: list[tuple[FloatArray, FloatArray]], accuracy: float) -> Metrics:
    """Return the mean metrics of `Scores.controls`, and how far the real `accuracy` exceeds theirs."""
    if not controls:
        return {}
    shuffled_accuracy = float(np.mean([compute_row_accuracies(*control) for control in controls]))
    return {
        "auc_control": float(np.mean([compute_auc(*control) for control in controls])),
        "dcor_control": float(np.mean([compute_dcor(*control) for control in controls])),
        "accuracy_control": shuffled_accuracy,
        "selectivity": accuracy - shuffled_accuracy,
    }


def compute_frequency_correlations(gold: Gold, scores: FloatArray, language: str) -> Metrics:
    """Return each target's `dcor` of its sources' scores and word frequencies (Henlein & Mehler, A.1)."""
    frequencies = np.array(get_word_frequencies(gold.sources, language, zipf=False))
    class_mask = find_row_maxima(gold.weights) & ~np.isnan(scores)
    return {
        f"dcor_frequency/{target}": compute_dcor(frequencies[rows], column[rows])
        for target, rows, column in zip(gold.targets, class_mask.T, scores.T, strict=True)
        if rows.sum() > 2  # any two points correlate perfectly
    }
