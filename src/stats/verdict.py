"""The sentence that says whether a metric is above chance, for choices and for similarity."""

import math

from ..core.formatting import format_estimate, format_p_value
from ..core.types import Metrics
from .permutation import SIGNIFICANCE_LEVEL


def describe_against_chance(metrics: Metrics, key: str) -> str:
    """Return a sentence on the metric `key`. "Above chance" needs both its interval and `p` to show that."""
    chance, has_small_p = metrics[f"{key}_chance"], metrics["p"] <= SIGNIFICANCE_LEVEL
    is_above_chance = metrics[f"{key}_low"] > chance and has_small_p
    verdict = "Above chance" if is_above_chance else "Not shown to be above chance"
    level = f"{chance:.3f}" if chance else "0"
    sentence = f"{format_estimate(metrics, key)}; chance is {level}. {verdict}"
    if not math.isnan(metrics["p"]):
        sentence += f": p {format_p_value(metrics['p'])}"
    if has_small_p and not is_above_chance:
        sentence += " is one-sided, and the interval includes chance"
    return sentence
