"""Made-up similarity judgements, for their tests and intervals."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from objectlore.core.types import Ability, Extractor, Scores
from objectlore.relations.controls import Controls
from objectlore.similarity.dataset import Similarity
from objectlore.similarity.gold import Judgements
from objectlore.similarity.measures import Ridge
from objectlore.similarity.pair_evaluation import PairEvaluator
from objectlore.similarity.score_table import select_row_scores
from objectlore.similarity.trial_evaluation import TrialEvaluator
from objectlore.stats.permutation import SIGNIFICANCE_LEVEL
from objectlore.stats.source_jackknife import SourceJackknife


class Design(NamedTuple):
    source_count: int
    # None is all pairs.
    row_count: int | None = None
    row_size: int = 2
    # The size of the sets of sources whose names share a word, and whose vectors are nearly equal.
    copy_count: int = 1
    # With a positive count, the first source of each row is among so many.
    anchor_count: int = 0
    repeat_count: int = 1


DESIGNS = {
    "full, 10 sources": Design(10),
    "full, 40 sources": Design(40),
    "full, 12 sets of 4 related": Design(48, copy_count=4),
    "30 pairs of 40 sources": Design(40, 30),
    "400 pairs of 100 sources": Design(100, 400),
    "300 pairs of 30 sets of 3 related": Design(90, 300, copy_count=3),
    "200 pairs with 8 anchors": Design(100, 200, anchor_count=8),
    "600 trials of 15 sources": Design(15, 600, 3),
    "300 trials of 200 sources": Design(200, 300, 3),
    "40 triples, 10 times each": Design(30, 40, 3, repeat_count=10),
    "600 trials of 12 sets of 4 related": Design(48, 600, 3, copy_count=4),
}
CONFOUNDS = ("groups", "covariates", "ridge")
CONFOUND_DESIGNS = ("full, 40 sources", "400 pairs of 100 sources", "600 trials of 15 sources")
CONTROL_TESTS = ("p_within", "p_beyond", "p_partial", "p_frequency")
_WIDTH, _PERMUTATION_COUNT, _POOLED_DATASETS = 5, 199, 1000


def _draw_members(design, generator):
    count = design.source_count
    if design.row_count is None:
        return np.array(list(combinations(range(count), 2)))
    members = generator.integers(count, size=(4 * design.row_count, design.row_size))
    if design.anchor_count:
        members[:, 0] %= design.anchor_count
    members.sort(axis=1)
    members = members[np.diff(members, axis=1).all(axis=1)]
    if design.row_size == 2:
        members = pd.DataFrame(members).drop_duplicates().to_numpy()
    return np.repeat(members[: design.row_count], design.repeat_count, axis=0)


def _draw_vectors(design, generator):
    shared = generator.normal(size=(design.source_count // design.copy_count, _WIDTH))
    return np.repeat(shared, design.copy_count, axis=0) + 0.3 * generator.normal(
        size=(design.source_count, _WIDTH)
    )


def _compute_similarities(vectors):
    """The first dimension makes a source similar to all others, which correlates its pairs."""
    return vectors[:, 1:] @ vectors[:, 1:].T + vectors[:, :1] + vectors[:, :1].T


def _build_gold(matrix, members, generator):
    """Return skewed and noisy ratings of `matrix`, or noisy choices by it."""
    sources = [f"s{index:03}" for index in range(len(matrix))]
    if members.shape[1] == 2:
        values = np.exp(0.5 * (matrix[tuple(members.T)] + generator.normal(size=len(members)))).round(1)
        return Judgements(sources, members, values)
    values = select_row_scores(Judgements(sources, members), matrix) + generator.gumbel(size=members.shape)
    return Judgements(sources, np.take_along_axis(members, values.argsort(axis=1), axis=1))


def _draw_dataset(design, signal, generator):
    """Return the gold, and the matrices of two equally good models."""
    vectors = _draw_vectors(design, generator)
    gold = _build_gold(_compute_similarities(vectors), _draw_members(design, generator), generator)
    return gold, [
        _compute_similarities(signal * vectors + _draw_vectors(design, generator)) for _ in range(2)
    ]


def _evaluate(gold, matrix, design, seed, groups=None, covariates=None):
    keys = {source: {f"w{index // design.copy_count}"} for index, source in enumerate(gold.sources)}
    controls = Controls(keys, groups, pd.DataFrame(covariates, gold.sources))
    evaluator = (
        TrialEvaluator(controls) if gold.has_trials else PairEvaluator(controls, _PERMUTATION_COUNT, seed)
    )
    return evaluator, evaluator.evaluate(gold, Scores(matrix))


@cache
def _compute_truth(design, signal):
    """Return the metric over the pooled rows of many datasets."""
    generator, golds, values = np.random.default_rng(0), [], []
    for _ in range(_POOLED_DATASETS):
        gold, (matrix, _) = _draw_dataset(design, signal, generator)
        golds.append(gold.similarities)
        values.append(select_row_scores(gold, matrix))
    if design.row_size == 3:
        return np.mean(np.concatenate(values).argmax(axis=1) == 2)
    return spearmanr(np.concatenate(golds), np.concatenate(values)).statistic


def simulate_design(name: str, seed: int) -> dict[str, float]:
    """Return the decisions for a model that knows only the names' words, and for two that know the gold."""
    design, generator, results = DESIGNS[name], np.random.default_rng([seed, 1]), {}
    for signal, p_key, coverage_key in (0.0, "p", "covers noise"), (1.5, "power", "covers signal"):
        gold, matrices = _draw_dataset(design, signal, generator)
        evaluator, evaluation = _evaluate(gold, matrices[0], design, seed)
        metrics, metric = evaluation.metrics, evaluator.metric
        results[p_key] = metrics["p"] <= SIGNIFICANCE_LEVEL
        results[coverage_key] = (
            metrics[f"{metric}_low"] <= _compute_truth(design, signal) <= metrics[f"{metric}_high"]
        )
        rows = [select_row_scores(gold, matrix) for matrix in matrices]
        if not signal and not gold.has_trials:
            p = spearmanr(gold.similarities, rows[0], alternative="greater").pvalue
            results["p over pairs"] = p <= SIGNIFICANCE_LEVEL
    first, second = (evaluator.estimate(gold, values) for values in rows)
    jackknife = SourceJackknife(gold.members, gold.sources, evaluation.tables.get("related"))
    return results | {
        "paired test": jackknife.test_difference(first.subtract(second)).p <= SIGNIFICANCE_LEVEL
    }


class _RandomVectors(Extractor):
    def __init__(self, seed):
        self._seed = seed

    def abilities(self):
        return frozenset({Ability.VECTORS})

    def identity(self):
        return {"revision": str(self._seed)}

    def embed(self, spans, layer=-1):
        return np.array(
            [np.random.default_rng([self._seed, *span.text.encode()]).normal(size=100) for span in spans]
        )


def simulate_confound(confound: str, name: str, seed: int) -> dict[str, float]:
    """Return the decisions for a model that knows only the `confound`. For `ridge`, it knows nothing."""
    design, generator = DESIGNS[name], np.random.default_rng([seed, 2])
    members, count = _draw_members(design, generator), design.source_count
    if confound == "ridge":
        vectors = np.exp(_draw_vectors(design, generator))
        gold = _build_gold(np.log(vectors @ vectors.T), members, generator)
        dataset = Similarity(train=pd.DataFrame(vectors, gold.sources, list("vwxyz")).rename_axis("source"))
        dataset.gold, dataset.permutations, dataset.covariates = gold, _PERMUTATION_COUNT, []
        metrics = dataset.evaluate(Ridge().score(_RandomVectors(seed), dataset)).metrics
        return {"p": metrics["p"] <= SIGNIFICANCE_LEVEL}
    noises = [_compute_similarities(_draw_vectors(design, generator)) for _ in range(2)]
    if confound == "groups":
        groups = generator.choice(5, count, p=[0.4, 0.3, 0.15, 0.1, 0.05])
        shared = 3 * _compute_similarities(generator.normal(size=(5, _WIDTH)))[np.ix_(groups, groups)]
        gold = _build_gold(shared + noises[0], members, generator)
        _, evaluation = _evaluate(gold, shared + noises[1], design, seed, pd.Series(groups, gold.sources))
        keys = ["p_within"] if gold.has_trials else ["p_within", "p_beyond"]
    else:
        frequencies = generator.gamma(3, size=count)
        shared = 3 * np.log(np.add.outer(frequencies, frequencies)) - 2 * abs(
            np.subtract.outer(frequencies, frequencies)
        )
        gold = _build_gold(shared + noises[0], members, generator)
        _, evaluation = _evaluate(
            gold, shared + noises[1], design, seed, None, {"word frequency": frequencies}
        )
        keys = ["p_frequency" if gold.has_trials else "p_partial"]
    return {key: evaluation.metrics[key] <= SIGNIFICANCE_LEVEL for key in keys}
