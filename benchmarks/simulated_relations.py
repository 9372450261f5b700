"""Made-up relations and models, scored by the real measures."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import wordfreq

from objectlore.core.types import Ability, Extractor, FloatArray, Measure, Metrics, Request, Span, Tokens
from objectlore.relations.dataset import Relations
from objectlore.relations.gold import Gold
from objectlore.relations.measures.classifiers import Ffn, Knn, Svm
from objectlore.relations.measures.combined import Combined, Ridge
from objectlore.relations.measures.frequency import Frequency
from objectlore.relations.measures.phrase import Phrase
from objectlore.relations.measures.similarity import Cosine
from objectlore.relations.metrics import run_auc_test
from objectlore.stats.auc import compute_auc
from objectlore.stats.intervals import compute_auc_influence
from objectlore.stats.paired_tests import AucTest, Difference
from objectlore.stats.permutation import SIGNIFICANCE_LEVEL

MEASURES = ("cosine", "phrase", "knn", "svm", "ridge", "combined", "ffn", "frequency")
GOLDS = ("one-hot", "skewed", "graded", "multi-label")
# Sources, targets and folds. None is leave-one-out.
SIZES = ((12, 3, None), (20, 2, None), (50, 5, None), (300, 8, 5))
_PERMUTATIONS = 199
# Unequal, as in real vectors.
_SPREADS = np.linspace(2, 0.3, 30)


def compare_aucs(gold: FloatArray, first: FloatArray, second: FloatArray, trained: bool) -> Difference:
    """Return the report's paired test of the scores `first` and `second`."""
    influences = compute_auc_influence(gold, first), compute_auc_influence(gold, second)
    return AucTest(gold).compare(*influences, trained)


def draw_gold(kind: str, sources: int, targets: int, generator: np.random.Generator) -> FloatArray:
    while True:
        if kind == "graded":
            gold = generator.dirichlet(np.full(targets, 0.3), sources)
        else:
            odds = (0.3 if kind == "skewed" else 1.0) ** np.arange(targets)
            gold = np.eye(targets)[generator.choice(targets, sources, p=odds / odds.sum())]
        if kind == "multi-label":
            gold = np.maximum(gold, generator.random(gold.shape) < 0.25)
        if np.ptp(gold, axis=0).any():
            return gold


class Model(Extractor):
    """Its vectors and log-probabilities are noise, plus `signal` times the gold."""

    def __init__(self, gold: FloatArray, signal: float, generator: np.random.Generator) -> None:
        sources, targets = gold.shape
        centres = np.random.default_rng(0).normal(size=(targets, len(_SPREADS)))
        noise = generator.normal(size=(sources, len(_SPREADS))) * _SPREADS
        self._vectors = {"s": noise + 0.5 * signal * gold @ centres, "t": centres}
        biases = generator.normal(size=(sources, 1)) + generator.normal(size=targets)
        self._log_probs = 1.5 * signal * gold + generator.normal(size=gold.shape) + biases - 20

    def identity(self) -> dict[str, str]:
        return {"revision": "simulated"}

    def abilities(self) -> frozenset[Ability]:
        return frozenset({Ability.VECTORS, Ability.CAUSAL})

    def embed(self, spans: Sequence[Span], layer: int = -1) -> FloatArray:
        return np.array([self._vectors[span.text[0]][int(span.text[1:])] for span in spans])

    def log_probs(self, requests: Sequence[Request]) -> list[Tokens]:
        pairs = (tuple(map(int, re.findall(r"\d+", request.span.text))) for request in requests)
        return [Tokens(np.zeros(1, int), self._log_probs[pair][None]) for pair in pairs]


def build_measure(name: str, folds: int | None, seed: int) -> Measure:
    if name == "ffn":
        return Ffn(hidden=16, epochs=20, lr=0.05, repeats=3, folds=folds, seed=seed, device="cpu")
    if name == "frequency":
        return Frequency(seed=seed)
    probes = {"knn": Knn, "svm": Svm, "ridge": Ridge, "combined": Combined}
    if name in probes:
        return probes[name](folds=folds, seed=seed)
    return {"cosine": Cosine, "phrase": Phrase}[name]()


def simulate(measure: str, kind: str, size: tuple[int, int, int | None], seed: int) -> dict[str, float]:
    """One table, scored with a model that knows nothing and with two that know equally much."""
    sources, targets, folds = size
    generator = np.random.default_rng([seed, sources, GOLDS.index(kind), MEASURES.index(measure)])
    weights = draw_gold(kind, sources, targets, generator)
    dataset = Relations(cache_dir=Path(), template="{source} is {target}.")
    dataset.gold = build_gold(weights, measure, generator)
    return evaluate_models(measure, dataset, weights, folds, seed, generator)


def build_gold(weights: FloatArray, measure: str, generator: np.random.Generator) -> Gold:
    sources = [f"s{i:03}" for i in range(len(weights))]
    if measure == "frequency":
        words = wordfreq.top_n_list("en", 20_000)
        sources = [words[i] for i in generator.choice(len(words), len(weights), replace=False)]
    return Gold(sources, [f"t{j}" for j in range(weights.shape[1])], weights)


def evaluate_models(
    measure: str,
    dataset: Relations,
    truth: FloatArray,
    folds: int | None,
    seed: int,
    generator: np.random.Generator,
) -> dict[str, float]:
    """`truth` is what a model with signal knows."""
    gold, weights = dataset.gold, dataset.gold.weights
    # Enough to be found, and too little for a perfect score. A classifier's votes need more.
    strength = 1.0 if measure in ("knn", "svm", "ffn") else 0.5
    ignorant, first, second = (
        build_measure(measure, folds, seed).score(Model(truth, signal, generator), dataset)
        for signal in (0, strength, strength)
    )
    noise, signal = (run_auc_test(gold, scores, _PERMUTATIONS, seed) for scores in (ignorant, first))
    by_target = np.array([noise[f"p/{target}"] for target in gold.targets])
    return summarise_trial(noise, signal) | {
        "p/target": float(np.mean(by_target[~np.isnan(by_target)] <= SIGNIFICANCE_LEVEL)),
        "paired test": compare_aucs(weights, first.values, second.values, first.trained).p
        <= SIGNIFICANCE_LEVEL,
        "auc": compute_auc(weights, second.values),
    }


def summarise_trial(noise: Metrics, signal: Metrics) -> dict[str, float]:
    """Return the outcomes of the tests and intervals of a model that knows nothing, and one with signal."""
    return {
        "noise auc": noise["auc"],
        "p": noise["p"] <= SIGNIFICANCE_LEVEL,
        "covers 0.5": noise["auc_low"] <= 0.5 <= noise["auc_high"],
        "power": signal["p"] <= SIGNIFICANCE_LEVEL,
        "low": signal["auc_low"],
        "high": signal["auc_high"],
    }


def compute_rates(trials: list[dict[str, float]]) -> dict[str, float]:
    """The true `auc` of a model with signal is its mean over the tables."""
    table = pd.DataFrame(trials).astype(float)
    truth = table["auc"].mean()
    table["covers auc"] = (table.pop("low") <= truth) & (truth <= table.pop("high"))
    return dict(table.mean())
