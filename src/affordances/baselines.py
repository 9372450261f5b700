"""The accuracy of choosing a condition by its length or its word frequency, with no knowledge."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..core.formatting import format_baseline_verdict, format_p_value
from ..core.types import FloatArray, Metrics
from ..stats.dependence import Dependence
from ..stats.paired_tests import compute_superiority_p
from ..stats.permutation import SIGNIFICANCE_LEVEL
from ..word_frequency import get_word_frequencies, split_words
from .metrics import Design, compute_item_accuracies, compute_pseudovalues

# For each baseline, what it chooses, and what its reverse does.
_CHOICES = {
    "length": ("the text with the fewest tokens", "the text with the most tokens"),
    "frequency": ("the commonest words", "the rarest words"),
    "majority": ("the answer that is most often correct", "the one that is least often correct"),
}


def compute_mean_frequencies(texts: Sequence[str], language: str) -> list[float]:
    """Return the mean Zipf frequency of the words of each of `texts`."""
    means = {}
    for text in set(texts):
        frequencies = get_word_frequencies(split_words(text, language), language, zipf=True)
        means[text] = round(math.fsum(frequencies) / max(len(frequencies), 1), 9)
    return [means[text] for text in texts]


def compute_baseline_metrics(
    scores: pd.DataFrame, baselines: Mapping[str, pd.Series[float]], design: Design
) -> Metrics:
    """Return the accuracy of each of `baselines`, which has a score for each row of `scores`, and its test.

    A model may as well prefer the longer text. So the test is against the baseline or its reverse, whichever
    is more accurate.
    """

    def compute_units(values: pd.Series[float]) -> FloatArray:
        accuracies = compute_item_accuracies(scores.assign(score=values), design)
        return compute_pseudovalues(accuracies, design.strata).to_numpy()

    items, metrics = list(compute_item_accuracies(scores, design).index), dict[str, float]()
    if len(items) < 2:
        return metrics
    units, dependence = compute_units(scores["score"]), Dependence(design.related, items)
    for name, values in baselines.items():
        forward, reverse = compute_units(values), compute_units(-values)
        metrics[f"accuracy_{name}_baseline"] = float(forward.mean())
        metrics[f"accuracy_{name}_reversed"] = float(reverse.mean())
        metrics[f"p_{name}"] = compute_superiority_p(units, max(forward, reverse, key=np.mean), dependence)
    return metrics


def describe_baselines(metrics: Metrics) -> list[str]:
    """Return the verdict's line on each baseline in `metrics`."""
    lines = []
    for name, choices in _CHOICES.items():
        if f"p_{name}" in metrics:
            accuracies = metrics[f"accuracy_{name}_baseline"], metrics[f"accuracy_{name}_reversed"]
            verdict = format_baseline_verdict(name, metrics[f"p_{name}"] <= SIGNIFICANCE_LEVEL)
            line = f"{verdict}: p {format_p_value(metrics[f'p_{name}'])}"
            line += f". Always choosing {choices[0]} gets {accuracies[0]:.3f}"
            if accuracies[1] > accuracies[0]:
                line += f", and {choices[1]} {accuracies[1]:.3f}"
            lines.append(line)
    return lines
