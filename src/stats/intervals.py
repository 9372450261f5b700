"""95% confidence intervals over the rows of a table."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..core.types import FloatArray
from .auc import (
    compute_column_aucs,
    compute_jackknife_aucs,
    compute_null_variance,
    compute_rank_weights,
    find_varying_columns,
    rank_labelled_scores,
)
from .dependence import INDEPENDENT, Dependence
from .distance import compute_dcor
from .permutation import TRAINED_VARIANCE_FACTOR

_Z_95 = 1.959964
_MAX_JACKKNIFE_GROUPS = 100
# Above `LARGE_TABLE_CELLS`, `dcor` varies so little between samples that `LARGE_TABLE_SAMPLES` suffice.
LARGE_TABLE_CELLS, LARGE_TABLE_SAMPLES = 10_000, 30


class Influence(NamedTuple):
    """An AUC and each row's jackknife influence on it."""

    auc: float
    # Of shape (rows,). The squares sum to the jackknife variance of `auc`.
    rows: FloatArray

    def compute_pseudovalues(self) -> FloatArray:
        """Return each row's jackknife pseudo-value, of shape (rows,). Their mean is `auc`."""
        return self.auc - self.rows * math.sqrt(len(self.rows) * (len(self.rows) - 1))


def compute_wilson_interval(proportion: float, trial_count: float) -> tuple[float, float]:
    """Return Wilson's interval for `proportion` in `trial_count` trials. It has a width at 0 and 1 too.

    `trial_count` may be fractional, which SciPy's `binomtest` does not support.
    """
    centre = (proportion + _Z_95**2 / (2 * trial_count)) / (1 + _Z_95**2 / trial_count)
    variance = proportion * (1 - proportion) / trial_count + _Z_95**2 / (4 * trial_count**2)
    half_width = _Z_95 * math.sqrt(variance) / (1 + _Z_95**2 / trial_count)
    return max(0.0, min(proportion, centre - half_width)), min(1.0, max(proportion, centre + half_width))


def compute_auc_interval(
    gold: FloatArray, scores: FloatArray, trained: bool, dependence: Dependence = INDEPENDENT
) -> tuple[float, float]:
    """Return Wilson's interval for the AUC, with the trial count at which a proportion has its variance.

    The jackknife estimates that variance. It estimates 0 for a perfect score and too little for a rare class,
    so the trial count is capped at the one that the null variance implies. `trained` marks the scores of a
    cross-validated probe, whose variance is multiplied by `TRAINED_VARIANCE_FACTOR`.
    """
    auc, influence = compute_auc_influence(gold, scores)
    trial_count = 1 / (4 * compute_null_variance(gold, scores))
    if (variance := float(influence @ influence)) > 1e-20:
        trial_count = min(trial_count, auc * (1 - auc) / variance)
    trial_count /= compute_auc_variance_factor(gold, scores, influence, dependence)
    if not trained:
        return compute_wilson_interval(auc, trial_count)
    low, high = compute_wilson_interval(auc, trial_count / TRAINED_VARIANCE_FACTOR)
    # Holding a row out makes its class rarer in training. That can put a probe below chance on its own
    # table, but not on new rows.
    return low, max(high, 0.5)


def compute_auc_variance_factor(
    gold: FloatArray, scores: FloatArray, influence: FloatArray, dependence: Dependence
) -> float:
    """Return the factor by which related rows raise the variance behind an interval of the AUC.

    A nearly perfect score has too few errors to show their correlation in `influence`. So the factor is at
    least Moulton's, from how much related rows agree in `gold` and how much in `scores`.
    """
    if not dependence.has_links:
        return 1.0
    varying_mask = find_varying_columns(gold)
    parts = compute_rank_weights(gold), rank_labelled_scores(gold, scores)
    in_gold, in_scores = (dependence.compute_design_effects(part[:, varying_mask]) - 1 for part in parts)
    moulton = 1 + np.mean(in_gold * in_scores) / (len(gold) / dependence.count_independent() - 1)
    design_effect = max(
        moulton, dependence.compute_design_effects(influence) if influence @ influence > 1e-20 else 1
    )
    return dependence.correct_design_effect(float(design_effect)) * dependence.quantile_factor


def compute_proportion_interval(
    values: FloatArray,
    dependence: Dependence = INDEPENDENT,
    estimate: float | None = None,
    weights: FloatArray | None = None,
) -> tuple[float, float]:
    """Return Wilson's interval for `estimate` or else the mean of the units' `values`, from 0 to 1.

    `weights` have a mean of 1. They raise the variance by the larger of Kish's factor and the observed one.
    """
    weights = np.ones(len(values)) if weights is None else weights
    mean = float(np.average(values, weights=weights))
    squares = np.square(values - mean)
    weight_factor = max(np.mean(weights**2), (weights**2 * squares).sum() / max(squares.sum(), 1e-20))
    residuals = weights * (values - mean)
    factor = dependence.estimate_variance_factor(residuals)
    if dependence.has_links and residuals @ residuals > 1e-20:
        # A large cluster pulls the mean towards itself, so its residuals understate its variance.
        roots = np.sqrt(weights)
        jackknife_variance = dependence.estimate_coefficient_variance(roots[:, None], residuals / roots)
        factor = max(factor, jackknife_variance * len(values) * (len(values) - 1) / (residuals @ residuals))
    trial_count = float(len(values) / (factor * dependence.quantile_factor * weight_factor))
    return compute_wilson_interval(mean if estimate is None else estimate, trial_count)


def compute_mean_interval(
    estimates: FloatArray, intervals: FloatArray, units: FloatArray
) -> tuple[float, float]:
    """Return the interval for the mean of `estimates`, from their `intervals` of shape (estimates, 2).

    Each side of an interval is treated as a multiple of a standard error. Estimates from the same units have
    correlated errors, which `units` measures. It has the shape (units, estimates), with NaN for a unit that
    an estimate lacks. An estimate whose units do not vary is treated as fully correlated with the others.
    """
    unit_counts = np.count_nonzero(~np.isnan(units), axis=0)
    centred = np.nan_to_num(units - np.nansum(units, axis=0) / np.maximum(unit_counts, 1))
    norms = np.linalg.norm(centred, axis=0)
    varying_mask = norms > 1e-9
    directions = centred / np.where(varying_mask, norms, 1)
    correlations = np.where(np.outer(varying_mask, varying_mask), (directions.T @ directions).clip(min=0), 1)
    half_widths = np.abs(intervals.T - estimates)  # (2, estimates)
    lower, upper = (math.sqrt(side @ correlations @ side) / len(estimates) for side in half_widths)
    return float(estimates.mean() - lower), float(estimates.mean() + upper)


def compute_auc_pseudovalues(gold: FloatArray, scores: FloatArray) -> FloatArray:
    """Return each row's jackknife pseudo-value, of shape (rows,). Their mean is the AUC."""
    return compute_auc_influence(gold, scores).compute_pseudovalues()


def compute_auc_influence(gold: FloatArray, scores: FloatArray) -> Influence:
    """Return the AUC of `scores` against `gold`, with each row's jackknife influence."""
    column_aucs = compute_column_aucs(gold, scores)
    varying_mask = ~np.isnan(column_aucs)
    shifts = np.nan_to_num(compute_jackknife_aucs(gold, scores) - column_aucs)[:, varying_mask].mean(axis=1)
    influences = (shifts - shifts.mean()) * math.sqrt(1 - 1 / len(gold))
    return Influence(float(column_aucs[varying_mask].mean()), influences)


def compute_dcor_interval(
    gold: FloatArray, scores: FloatArray, dependence: Dependence = INDEPENDENT
) -> tuple[float, float]:
    """Return the jackknife interval of the distance correlation. Fisher's z scale keeps it below 1.

    Each row is left out in turn or, above 100 rows, each of 100 groups of rows; a large table has fewer
    groups. A bootstrap would duplicate rows, which itself raises a distance correlation. Related rows widen
    the interval as much as that of the AUC.
    """
    max_group_count = LARGE_TABLE_SAMPLES if gold.size > LARGE_TABLE_CELLS else _MAX_JACKKNIFE_GROUPS
    group_count = min(len(gold), max_group_count)
    groups = np.random.default_rng(0).permutation(len(gold)) % group_count
    dcor = compute_dcor(gold, scores)
    jackknife_sd = np.std([compute_dcor(gold[groups != i], scores[groups != i]) for i in range(group_count)])
    standard_error = max(float(jackknife_sd) * math.sqrt(group_count - 1), 1e-9)
    if dependence.has_links:
        influence = compute_auc_influence(gold, scores).rows
        standard_error *= math.sqrt(compute_auc_variance_factor(gold, scores, influence, dependence))
    capped = min(dcor, 1 - 1e-12)
    centre = math.atanh(capped)
    half_width = float(stdtrit(group_count - 1, 0.975)) * standard_error / (1 - capped**2)
    return min(dcor, max(0.0, math.tanh(centre - half_width))), max(dcor, math.tanh(centre + half_width))
