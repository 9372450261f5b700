"""Made-up multiple-choice items and ratings of typicality, for their tests and intervals."""

from functools import cache

import numpy as np
import pandas as pd

from objectlore.affordances.metrics import compute_item_weights, compute_pseudovalues
from objectlore.stats.dependence import Dependence, build_related_table
from objectlore.stats.intervals import compute_proportion_interval
from objectlore.stats.paired_tests import compute_superiority_p
from objectlore.stats.permutation import SIGNIFICANCE_LEVEL
from objectlore.stats.spearman import compute_spearman, compute_spearman_interval

# For each design, the item counts of the clusters in each group. Several groups have equal weights.
DESIGNS = {
    "12 items": [[1] * 12],
    "200 items": [[1] * 200],
    "8 clusters": [[25] * 8],
    "skewed clusters": [[80, 40, 20, 10, 10, 5, 5, *[2] * 10, *[1] * 20]],
    "a small group": [[1] * 150, [1] * 6],
    "as prost": [*[[15] * 8] * 6, *[[18] * 4] * 3, [12, 1, 1, 1, 1]],
}
RATING_KINDS = ("normal", "skewed", "three levels")
_TRUE_ACCURACY, _SIGNAL = 0.8, 0.7
# The sum of the parameters of the beta distribution of a cluster's accuracy: its items correlate at 0.25.
_CONCENTRATION = 3


@cache
def _build_items(name: str) -> tuple[np.ndarray, dict[str, str], Dependence]:
    """Return each item's cluster, each item's group by its name, and their dependence."""
    groups = [str(group) for group, sizes in enumerate(DESIGNS[name]) for _ in sizes]
    clusters = np.repeat(range(len(groups)), np.concatenate(DESIGNS[name]))
    strata = {str(item): groups[cluster] for item, cluster in enumerate(clusters)}
    related = build_related_table(zip(strata, map(str, clusters), strict=True))
    return clusters, strata, Dependence(related, list(strata))


def simulate_choices(name: str, seed: int) -> dict[str, float]:
    """Return whether runs at and above chance are significant, and whether their intervals cover."""
    generator, chance = np.random.default_rng(seed), 1 / (2 + seed % 4)
    clusters, strata, dependence = _build_items(name)

    def test_run(accuracy: float) -> tuple[bool, bool]:
        rates = generator.beta(_CONCENTRATION * accuracy, _CONCENTRATION * (1 - accuracy), clusters.max() + 1)
        values = pd.Series(generator.random(len(clusters)) < rates[clusters], list(strata), float)
        weights, units = compute_item_weights(values.index, strata), compute_pseudovalues(values, strata)
        low, high = compute_proportion_interval(values.to_numpy(), dependence, weights=weights)
        p = compute_superiority_p(units.to_numpy(), np.full(len(units), chance), dependence)
        return p <= SIGNIFICANCE_LEVEL, low <= accuracy <= high

    results = *test_run(chance), *test_run(_TRUE_ACCURACY)
    return dict(zip(("p", "covers chance", "power", "covers accuracy"), results, strict=True))


def simulate_typicality(kind: str, member_count: int, seed: int) -> dict[str, float]:
    """Return whether the interval of `spearman` covers 0 for noise, and its population value for a signal."""

    generator, results = np.random.default_rng(seed), {}
    for key, signal in ("covers 0", 0.0), ("covers spearman", _SIGNAL):
        gold, scores = _draw_ratings(kind, member_count, signal, generator)
        low, high = compute_spearman_interval(gold, scores, trained=False)
        results[key] = float(low <= (_compute_true_spearman(kind) if signal else 0) <= high)
    return results


@cache
def _compute_true_spearman(kind: str) -> float:
    return compute_spearman(*_draw_ratings(kind, 5000, _SIGNAL, np.random.default_rng(0)))


def _draw_ratings(
    kind: str, member_count: int, signal: float, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the gold and the scores for five categories. A source has a rating for only its own."""
    truth = generator.normal(size=(5 * member_count, 5))
    ratings = {"normal": truth, "skewed": np.exp(2 * truth), "three levels": np.digitize(truth, [0, 1])}[kind]
    member_mask = np.arange(len(truth))[:, None] % 5 == np.arange(5)
    return np.where(member_mask, ratings, np.nan), signal * truth + generator.normal(size=truth.shape)
