"""The metrics of a set of items: all of a dataset's, or one group's."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.progress import track_progress
from ..core.types import FloatArray, Metrics
from ..stats.dependence import Dependence
from ..stats.intervals import compute_proportion_interval
from .significance import DEFAULT_TESTS, SignificanceTests
from .study1 import MIN_ITEMS, run_study1
from .study2 import run_study2

ACCURACY_KEYS = ("accuracy", "accuracy_low", "accuracy_high", "accuracy_chance")


class Design(NamedTuple):
    """The conditions of a dataset, and how they are compared."""

    reference: str
    others: list[str]
    # Those of the others that should score below the reference.
    expect_lower: Collection[str]
    tests: SignificanceTests = DEFAULT_TESTS
    # The items that are not independent. See `RELATED_TABLE`.
    related: pd.DataFrame | None = None
    # Each item's group, if an accuracy is the mean of the groups' accuracies and not of the items'.
    strata: Mapping[str, str] | None = None


def compute_item_metrics(scores: pd.DataFrame, trials: pd.DataFrame | None, design: Design) -> Metrics:
    """Return the metrics of Study 1, the accuracy and, if there are rated `trials`, those of Study 2."""
    # A frequency that does not vary is left out of every model.
    default_columns = {} if "frequency" in scores else {"frequency": 0.0}
    scores = scores.assign(**default_columns)
    metrics: dict[str, float] = {}
    for name in design.others:
        result = run_study1(
            scores, design.reference, name, name in design.expect_lower, design.tests, design.related
        )
        metrics |= {f"{key}/{name}": value for key, value in result.items()}
    metrics["expected"] = compute_expected(compute_margins(scores, design))
    metrics |= compute_accuracy(scores, design)
    if trials is not None:
        with track_progress(len(design.others), "Fitting the ratings") as advance:
            for name in design.others:
                result = run_study2(
                    trials.assign(**default_columns), design.reference, name, design.tests, design.related
                )
                metrics |= {f"ratings/{name}/{key}": value for key, value in result.items()}
                advance(1)
    return metrics


def _compute_differences(scores: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Return each score minus the reference's, of shape (items, other conditions). A missing one is NaN."""
    wide = scores.pivot(index="item", columns="condition", values="score")
    wide = wide.reindex(columns=[design.reference, *design.others])
    return wide[design.others].sub(wide[design.reference], axis=0)


def _compute_distractor_differences(scores: pd.DataFrame, design: Design) -> pd.DataFrame:
    return _compute_differences(scores, design).drop(columns=list(design.expect_lower)).dropna(how="all")


def compute_item_accuracies(scores: pd.DataFrame, design: Design) -> pd.Series[float]:
    """Return 1 for each item whose reference scores below all conditions that should score above it, else 0.

    A tie of k conditions counts 1/k.
    """
    differences = _compute_distractor_differences(scores, design)
    return ~(differences < 0).any(axis=1) / (1 + (differences == 0).sum(axis=1))


def compute_item_chances(scores: pd.DataFrame, design: Design) -> pd.Series[float]:
    """Return the expected accuracy of a random choice in each item."""
    return 1 / (1 + _compute_distractor_differences(scores, design).count(axis=1))


def compute_accuracy(scores: pd.DataFrame, design: Design) -> dict[str, float]:
    """Return the mean of `compute_item_accuracies`, with its interval and its chance level."""
    if (accuracies := compute_item_accuracies(scores, design)).empty:
        return dict.fromkeys(ACCURACY_KEYS, math.nan)
    weights = compute_item_weights(accuracies.index, design.strata)
    dependence = Dependence(design.related, list(accuracies.index))
    low, high = compute_proportion_interval(accuracies.to_numpy(), dependence, weights=weights)
    accuracy, chance = (
        float(np.average(values, weights=weights))
        for values in (accuracies, compute_item_chances(scores, design))
    )
    return dict(zip(ACCURACY_KEYS, (accuracy, low, high, chance), strict=True))


def compute_normalized_accuracy(scores: pd.DataFrame, design: Design) -> Metrics:
    """Return `accuracy_normalized` with its interval, from `scores` that are surprisals per character."""
    metrics = compute_accuracy(scores, design)
    return {f"accuracy_normalized{end}": metrics[f"accuracy{end}"] for end in ("", "_low", "_high")}


def compute_item_weights(items: pd.Index[str], strata: Mapping[str, str] | None) -> FloatArray:
    """Return a weight for each of `items`, with a mean of 1 and the same sum in each group of `strata`."""
    if strata is None:
        return np.ones(len(items))
    _, indices, sizes = np.unique([strata[item] for item in items], return_inverse=True, return_counts=True)
    return np.asarray(len(items) / (len(sizes) * sizes[indices]))


def compute_pseudovalues(values: pd.Series[float], strata: Mapping[str, str] | None) -> pd.Series[float]:
    """Return values whose plain mean equals the weighted mean of `values`, and has its variance."""
    if strata is None:
        return values
    weights = compute_item_weights(values.index, strata)
    mean = float(np.average(values, weights=weights))
    return mean + (values - mean) * weights


def compute_margins(scores: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Return each score's difference from the reference's, positive if it has the expected direction."""
    signs = [-1 if name in design.expect_lower else 1 for name in design.others]
    return _compute_differences(scores, design) * signs


def compute_expected(margins: pd.DataFrame) -> float:
    """Return the mean, over the conditions, of the proportion of `margins` that are positive."""
    return float(_count_positive(margins.dropna(axis=1, thresh=MIN_ITEMS)).mean().mean())


def compute_expected_by_item(margins: pd.DataFrame) -> pd.Series[float]:
    """Return the proportion of each item's `margins` that are positive."""
    return _count_positive(margins).mean(axis=1).rename("expected")


def _count_positive(margins: pd.DataFrame) -> pd.DataFrame:
    """Return 1 for a positive margin, 0 for a negative one and 0.5 for a tie."""
    return (margins.apply(np.sign) + 1) / 2
