"""Made-up tables in which a shortcut explains the gold, scored by the real measures and controls."""

import itertools
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import wordfreq
from scipy.stats import zscore

from benchmarks.simulated_relations import build_measure, summarise_trial
from objectlore.core.types import Ability, Evaluation, Extractor, FloatArray, Request, Scores, Span, Tokens
from objectlore.properties.dataset import Properties
from objectlore.relations.dataset import Relations
from objectlore.relations.evaluation import compute_source_units
from objectlore.relations.gold import Gold
from objectlore.relations.metrics import run_auc_test
from objectlore.runs.selection import select_best
from objectlore.stats.auc import compute_auc, find_varying_columns
from objectlore.stats.dependence import Dependence
from objectlore.stats.intervals import compute_auc_influence
from objectlore.stats.paired_tests import AucTest
from objectlore.stats.permutation import SIGNIFICANCE_LEVEL

STRUCTURES = ("compounds", "plurals", "near-copies")
RELATED_MEASURES = ("cosine", "phrase", "knn", "svm", "ridge", "combined", "ffn")
SHORTCUTS = ("groups", "frequency", "frequency threshold", "length", "both", "both threshold")
# The measure and the source count.
SHORTCUT_DESIGNS = (("phrase", 40), ("phrase", 200), ("ridge", 60))
_PERMUTATIONS, _WIDTH, _TARGETS, _LAYERS = 199, 30, 3, 13
_NOUNS = (
    "anvil apron barrel basket blanket bottle bucket candle carpet chair curtain drum fence flute guitar "
    "hammer helmet jacket kettle ladder lamp mirror napkin pencil pillow ribbon saddle shovel spoon towel"
)

# Draws noise of shape (sources, columns) in which related sources correlate.
DrawNoise = Callable[[int], FloatArray]


class Model(Extractor):
    """Its vectors are `noise` plus a projection of `knowledge`, which has the shape (sources, targets)."""

    def __init__(self, sources: list[str], knowledge: FloatArray, draw_noise: DrawNoise) -> None:
        centres = np.random.default_rng(0).normal(size=(knowledge.shape[1], _WIDTH))
        self._vectors = dict(zip(sources, draw_noise(_WIDTH) + 0.5 * knowledge @ centres, strict=True))
        self._vectors |= {f"t{index}": centre for index, centre in enumerate(centres)}
        self._log_probs = dict(zip(sources, 1.5 * knowledge + draw_noise(len(centres)) - 20, strict=True))

    def identity(self) -> dict[str, str]:
        return {"revision": "simulated"}

    def abilities(self) -> frozenset[Ability]:
        return frozenset({Ability.VECTORS, Ability.CAUSAL})

    def embed(self, spans: Sequence[Span], layer: int = -1) -> FloatArray:
        return np.array([self._vectors[span.text] for span in spans])

    def log_probs(self, requests: Sequence[Request]) -> list[Tokens]:
        pairs = (re.findall(r"(.*) is t(\d+)", request.span.text)[0] for request in requests)
        return [Tokens(np.zeros(1, int), self._log_probs[name.lower()][[int(j)]]) for name, j in pairs]


def draw_names(structure: str, generator: np.random.Generator) -> tuple[list[str], DrawNoise]:
    """About 60 sources. A source's noise is the sum of its words', as a static model's vector is."""
    if structure == "plurals":
        parts = {noun + ending: [noun] for noun in _NOUNS.split() for ending in ("", "s")}
    elif structure == "near-copies":
        sizes = generator.choice([1, 2, 5, 8], 15)
        parts = {f"w{i} v{i}x{j}": [f"w{i}"] for i, size in enumerate(sizes) for j in range(size)}
    else:
        pairs = zip(generator.integers(40, size=60), generator.integers(40, 65, size=60), strict=True)
        parts = {f"w{first} w{second}": [f"w{first}", f"w{second}"] for first, second in pairs}
    names = sorted(parts)
    words = sorted(set(itertools.chain(*parts.values())))
    incidence = np.array([[word in parts[name] for word in words] for name in names], float)
    incidence /= np.linalg.norm(incidence, axis=1, keepdims=True)

    def draw_noise(width: int) -> FloatArray:
        shared = incidence @ generator.normal(size=(len(words), width))
        return np.asarray(shared + 0.15 * generator.normal(size=shared.shape))

    return names, draw_noise


def simulate_related(measure: str, structure: str, seed: int) -> dict[str, float]:
    """Related sources have similar gold and similar vectors. `plain` is without any allowance for that."""
    generator = np.random.default_rng([seed, STRUCTURES.index(structure), RELATED_MEASURES.index(measure)])
    names, draw_noise = draw_names(structure, generator)
    while not find_varying_columns(weights := np.eye(_TARGETS)[draw_noise(_TARGETS).argmax(axis=1)]).any():
        pass
    dataset = Relations(cache_dir=Path(), template="{source} is {target}.", agreement=False)
    dataset.gold = gold = Gold(names, [f"t{j}" for j in range(_TARGETS)], weights)
    strength = 0.75 if measure in ("knn", "svm", "ffn") else 0.5  # a classifier's votes need more
    models = [Model(names, signal * weights, draw_noise) for signal in (0, strength, strength)]
    scorer = build_measure(measure, None, seed)
    ignorant, first, second = (scorer.score(model, dataset) for model in models)
    dependence = Dependence(dataset.controls.list_related(gold, first), names)
    noise, signal = (
        run_auc_test(gold, scores, _PERMUTATIONS, seed, dependence) for scores in (ignorant, first)
    )
    influences = (compute_auc_influence(weights, scores.values) for scores in (first, second))
    scorer.exclude_related = False
    plain = [run_auc_test(gold, scorer.score(model, dataset), _PERMUTATIONS, seed) for model in models[:2]]
    return summarise_trial(noise, signal) | {
        "paired test": AucTest(weights, dependence).compare(*influences, first.trained).p
        <= SIGNIFICANCE_LEVEL,
        "auc": compute_auc(weights, second.values),
        "plain p": plain[0]["p"] <= SIGNIFICANCE_LEVEL,
        "plain power": plain[1]["p"] <= SIGNIFICANCE_LEVEL,
    }


@cache
def _list_words() -> list[str]:
    return [word for word in wordfreq.top_n_list("en", 20_000)[200:] if word.isascii() and word.isalpha()]


def simulate_shortcut(measure: str, shortcut: str, source_count: int, seed: int) -> dict[str, float]:
    """The gold follows `shortcut`, which alone the model knows. For the power, it knows the rest too."""
    generator = np.random.default_rng([seed, SHORTCUTS.index(shortcut), source_count])
    words = _list_words()
    names = sorted(words[index] for index in generator.choice(len(words), source_count, replace=False))
    groups = generator.choice(6, source_count, p=[0.4, 0.2, 0.15, 0.1, 0.1, 0.05])
    frequency, length = (
        zscore([wordfreq.zipf_frequency(name, "en") for name in names]),
        zscore(list(map(len, names))),
    )
    causes = {"groups": generator.normal(size=6)[groups], "frequency": frequency, "length": length}
    cause, rest = (
        zscore(causes.get(shortcut.split()[0], frequency - length)),
        generator.normal(size=source_count),
    )
    truth = cause + (0.1 if "threshold" in shortcut else 0.5) * rest
    weights = (truth > 0.5).astype(float) if "threshold" in shortcut else np.exp(truth)
    group_table = pd.DataFrame({"source": names, "group": groups})
    dataset = Properties(
        cache_dir=Path(),
        template="{source} is {target}.",
        agreement=False,
        neutral=["t1"],
        groups=group_table,
    )
    dataset.gold = gold = Gold(names, ["t0"], weights[:, None])
    results = {}
    for name, knowledge in ("p", cause), ("power", cause + 0.5 * rest):
        model = Model(
            names, np.outer(knowledge, [1, 0]), lambda width: generator.normal(size=(source_count, width))
        )
        scores = build_measure(measure, None, seed).score(model, dataset)
        related = dataset.controls.list_related(gold, scores)
        metrics = dataset.controls.compute_metrics(gold, scores, related, _PERMUTATIONS, seed)
        results[name] = metrics["p_within" if shortcut == "groups" else "p_partial"] <= SIGNIFICANCE_LEVEL
        results[f"plain {name}"] = run_auc_test(gold, scores, _PERMUTATIONS, seed)["p"] <= SIGNIFICANCE_LEVEL
    return results


def simulate_layers(measure: str, seed: int) -> dict[str, float]:
    """13 layers whose noise drifts from each to the next. With signal, all are equally good."""
    generator, names = np.random.default_rng([seed, 13]), [f"s{i}" for i in range(45)]
    weights = np.eye(_TARGETS)[np.arange(len(names)) % _TARGETS]
    dataset = Relations(cache_dir=Path(), template="{source} is {target}.", agreement=False)
    dataset.gold = gold = Gold(names, [f"t{j}" for j in range(_TARGETS)], weights)
    results = []
    for signal in 0, 0.5:
        noise, evaluations = generator.normal(size=(len(names), _WIDTH)), []
        for _ in range(_LAYERS):
            noise = 0.8 * noise + 0.6 * generator.normal(size=noise.shape)
            model = Model(names, signal * weights, lambda width, noise=noise: noise[:, :width])
            scores: Scores = build_measure(measure, None, seed).score(model, dataset)
            metrics, units = run_auc_test(gold, scores, 499, seed), compute_source_units(gold, scores.values)
            evaluations.append(Evaluation(pd.DataFrame(), metrics, units=units))
        index, corrected = select_best(evaluations, scores.trained)
        results.append((corrected, evaluations[index].metrics, evaluations[0].metrics["auc"]))
    (noise_metrics, plain_noise, _), (signal_metrics, plain_signal, first_auc) = results
    return summarise_trial(noise_metrics, signal_metrics) | {
        "auc": first_auc,
        "corrected auc": signal_metrics["auc"],
        "plain noise auc": plain_noise["auc"],
        "plain p": plain_noise["p"] <= SIGNIFICANCE_LEVEL,
        "plain power": plain_signal["p"] <= SIGNIFICANCE_LEVEL,
    }
