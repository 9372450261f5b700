"""The optimism of the best of several estimates that come from the same units, such as a model's layers."""

import math
import re
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from ..core.types import FloatArray, Metrics
from .dependence import Dependence
from .permutation import SIGNIFICANCE_LEVEL, TRAINED_VARIANCE_FACTOR

_DRAW_COUNT = 50_000
# The choice is made with this multiple of the sampling noise added, as if on 80% of the units.
_NOISE_SCALE = 0.5
_P_VALUE_KEY = re.compile(r"(group/.+/)?(p(_[a-z]+)?(/|$)|ratings/.+/p_)")
_BOUND_SUFFIX = re.compile(r"_(low|high)(?=/|$)")


class Selection(NamedTuple):
    """The best candidate's index, the bias of its estimate, and the count of independent candidates."""

    best: int
    bias: float
    effective_count: float

    def correct_metrics(self, metrics: Metrics, metric: str) -> Metrics:
        """Return the best candidate's `metrics`, allowing for its choice by `metric`.

        The bias is subtracted from `metric`. Every p-value gets Šidák's correction, and every interval is
        widened to match.
        """
        corrected = metrics | {metric: metrics[metric] - self.bias, "selection_bias": self.bias}
        widening = ndtri(0.975 ** (1 / self.effective_count)) / ndtri(0.975)
        for key, value in metrics.items():
            if _P_VALUE_KEY.match(key):
                corrected[key] = 1 - (1 - value) ** self.effective_count
            elif (estimate_key := _BOUND_SUFFIX.sub("", key)) != key and estimate_key in metrics:
                corrected[key] = bound = metrics[estimate_key] + widening * (value - metrics[estimate_key])
                if 0 <= value <= 1 and not re.search("effect_|spearman_", key):  # it cannot be negative
                    corrected[key] = min(max(bound, 0.0), 1.0)
                elif key.startswith("spearman_"):
                    corrected[key] = min(max(bound, -1.0), 1.0)
        if f"{metric}_low" in metrics:
            corrected[f"{metric}_low"] = min(corrected[f"{metric}_low"], corrected[metric])
        return corrected


def analyse_selection(
    estimates: FloatArray, units: FloatArray, dependence: Dependence, trained: bool
) -> Selection:
    """Return the selection of the largest of `estimates`, of shape (candidates,).

    `units` has the shape (units, candidates), and gives the covariance of the estimates. For noise e with
    that covariance, estimates + c·e and estimates − e/c are independent. So the second is an unbiased
    evaluation of the candidate that is best by the first, and it is averaged over many draws of e.
    """
    residuals = units - units.mean(axis=0)
    factor = dependence.correct_design_effect(float(dependence.compute_design_effects(residuals).mean()))
    factor *= TRAINED_VARIANCE_FACTOR if trained else 1
    covariance = factor * residuals.T @ residuals / (len(units) * (len(units) - 1))
    noise = np.random.default_rng(0).multivariate_normal(0 * estimates, covariance, _DRAW_COUNT, "ignore")
    noise = np.vstack([noise, -noise])  # (draws, candidates), with a mean of exactly 0
    chosen = (estimates + _NOISE_SCALE * noise).argmax(axis=1)
    unbiased = np.mean(estimates[chosen] - noise[np.arange(len(noise)), chosen] / _NOISE_SCALE)

    largest_z = (noise / np.sqrt(covariance.diagonal()).clip(min=1e-12)).max(axis=1)
    level_of_one = ndtr(np.quantile(largest_z, 1 - SIGNIFICANCE_LEVEL))
    effective_count = np.clip(math.log(1 - SIGNIFICANCE_LEVEL) / math.log(level_of_one), 1, len(estimates))
    return Selection(
        int(estimates.argmax()), max(0.0, float(estimates.max() - unbiased)), float(effective_count)
    )
