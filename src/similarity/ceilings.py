"""Noise ceilings: what a perfect model would get, given how far people disagree."""

import math

import numpy as np
import pandas as pd

from ..core.types import IntArray
from ..stats.pair_correlation import estimate_spearman
from ..stats.source_jackknife import index_distinct_rows
from .score_table import compute_choice_weights

_SPLIT_COUNT = 50
# With fewer repeated pairs or trials, people's agreement cannot be estimated.
_MIN_REPEATED_ROWS = 10


def compute_rating_ceiling(ratings: pd.Series[float]) -> float | None:
    """Return the correlation of the true similarities with the means of `ratings`, or None without repeats.

    `ratings` is indexed by pair and rater. The raters are split into random halves, whose correlation gives
    the ratio of noise to signal. That is scaled to the pairs' own rating counts, as by Spearman and Brown.
    """
    pairs = ratings.index.get_level_values(0).to_numpy()
    raters, names = pd.factorize(ratings.index.get_level_values(1), sort=True)
    generator, correlations, half_noises = np.random.default_rng(0), [], []
    for _ in range(_SPLIT_COUNT):
        cells = 2 * pairs + generator.permutation(len(names))[raters] % 2
        size = 2 * (pairs.max() + 1)
        counts = np.bincount(cells, minlength=size).reshape(-1, 2)  # (pairs, halves)
        if (has_both := counts.all(axis=1)).sum() < _MIN_REPEATED_ROWS:
            continue
        means = np.bincount(cells, ratings, size).reshape(-1, 2)[has_both] / counts[has_both]
        correlations.append(estimate_spearman(*means.T).value)
        half_noises.append(np.mean(1 / counts[has_both]))
    if not correlations:
        return None
    correlation = max(float(np.mean(correlations)), 0.0)
    noise_ratio = float(np.mean(1 / np.bincount(pairs)) / np.mean(half_noises))
    return math.sqrt(correlation / (correlation + (1 - correlation) * noise_ratio))


def compute_trial_ceilings(members: IntArray) -> tuple[float, float] | None:
    """Return the two bounds on a perfect model's accuracy, or None unless most trials are repeats.

    The first is how often a trial has the commonest answer of its triple's other trials. The second counts
    the trial itself too, so that no model can exceed it.
    """
    triples, rows = index_distinct_rows(members), np.arange(len(members))
    answers = (members[:, :2] < members[:, 2:]).sum(axis=1)  # the odd one's position in the sorted triple
    counts = np.bincount(3 * triples + answers, minlength=3 * (triples.max() + 1)).reshape(-1, 3)
    is_repeated = counts.sum(axis=1) > 1
    if is_repeated.sum() < _MIN_REPEATED_ROWS or is_repeated[triples].mean() < 0.5:
        return None
    agreements = compute_choice_weights(counts[triples] - np.eye(3)[answers])[rows, answers]
    return float(agreements[is_repeated[triples]].mean()), float(counts.max(axis=1).sum() / len(members))
