"""Made-up properties, scored by the real measures with the made-up models of the relations."""

from pathlib import Path

import numpy as np

from benchmarks.simulated_relations import build_gold, evaluate_models
from objectlore.core.types import FloatArray
from objectlore.properties.dataset import Properties
from objectlore.stats.auc import find_varying_columns

MEASURES = ("cosine", "phrase", "ridge", "combined", "frequency")
# The values, and the share of them that is unknown.
GOLDS = {"yes or no": 0.2, "skewed": 0.0, "skewed, with gaps": 0.4}
# Sources, properties and folds. None is leave-one-out.
SIZES = ((20, 1, None), (50, 5, None), (200, 8, 5))


def draw(
    kind: str, sources: int, targets: int, generator: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """The true values, whose columns correlate, and the gold."""
    while True:
        truth = 0.7 * generator.normal(size=(sources, 1)) + 0.7 * generator.normal(size=(sources, targets))
        gold = (truth > 0.6).astype(float) if kind == "yes or no" else np.exp(truth)
        unknown = generator.random(gold.shape) < GOLDS[kind]
        # A source with nothing known is not in a table, so it keeps its first value.
        unknown[unknown.all(axis=1), 0] = False
        gold[unknown] = np.nan
        if find_varying_columns(gold).any():
            return truth, gold


def simulate(measure: str, kind: str, size: tuple[int, int, int | None], seed: int) -> dict[str, float]:
    sources, targets, folds = size
    generator = np.random.default_rng([seed, sources, list(GOLDS).index(kind), MEASURES.index(measure)])
    truth, gold = draw(kind, sources, targets, generator)
    dataset = Properties(cache_dir=Path(), template="{source} is {target}.", neutral=[f"t{targets}"])
    dataset.gold = build_gold(gold, measure, generator)
    with_neutral = np.column_stack([truth, np.zeros(sources)])
    return evaluate_models(measure, dataset, with_neutral, folds, seed, generator)
