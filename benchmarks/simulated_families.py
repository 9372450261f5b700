"""Several equally good runs on one made-up dataset, of which every pair is compared."""

from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks import simulated_relations as relations
from objectlore.relations.dataset import Relations
from objectlore.stats.holm import adjust_holm
from objectlore.stats.intervals import compute_auc_influence
from objectlore.stats.paired_tests import AucTest, compare_paired_means
from objectlore.stats.permutation import SIGNIFICANCE_LEVEL

# Measures on a relation, and each item's share of conditions that score as expected.
CASES = ("cosine", "phrase", "ridge", "knn", "shares")
SIZES = (12, 50, 300)
RUNS = 8


def simulate(case: str, skewed: bool, size: int, seed: int) -> dict[str, float]:
    generator = np.random.default_rng([seed, size, skewed, CASES.index(case)])
    results = (
        _compare_proportions(skewed, size, generator)
        if case == "shares"
        else _compare_aucs(case, skewed, size, generator)
    )
    p_values = np.array(results)
    return {
        "any pair": adjust_holm(p_values).min() <= SIGNIFICANCE_LEVEL,
        "any pair, uncorrected": p_values.min() <= SIGNIFICANCE_LEVEL,
    }


def _compare_aucs(measure: str, skewed: bool, sources: int, generator: np.random.Generator) -> list[float]:
    gold = relations.draw_gold("skewed" if skewed else "one-hot", sources, 4, generator)
    dataset = Relations(cache_dir=Path(), template="{source} is {target}.")
    dataset.gold = relations.build_gold(gold, measure, generator)
    scorer = relations.build_measure(measure, 5 if sources > 100 else None, 0)
    runs = [scorer.score(relations.Model(gold, 0.7, generator), dataset) for _ in range(RUNS)]
    test, influences = AucTest(gold), [compute_auc_influence(gold, scores.values) for scores in runs]
    return [test.compare(first, second, runs[0].trained).p for first, second in combinations(influences, 2)]


def _compare_proportions(skewed: bool, items: int, generator: np.random.Generator) -> list[float]:
    ease = generator.beta(4, 0.6, items) if skewed else generator.beta(2, 2, items)
    runs = generator.binomial(2, ease, (RUNS, items)) / 2
    return [compare_paired_means(first, second).p for first, second in combinations(runs, 2)]
