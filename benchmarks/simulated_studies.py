"""Made-up scores and ratings with no effect, put to the tests of both studies."""

from functools import cache

import numpy as np
import pandas as pd

from benchmarks.common import SHARED
from objectlore.affordances.metrics import Design, compute_accuracy, compute_item_accuracies
from objectlore.affordances.significance import SignificanceTests
from objectlore.affordances.study1 import run_study1
from objectlore.affordances.study2 import run_study2
from objectlore.stats.dependence import Dependence
from objectlore.stats.paired_tests import compare_paired_means
from objectlore.stats.permutation import SIGNIFICANCE_LEVEL

REAL = SHARED / "user-data"


def _draw_scenarios(items: int, generator: np.random.Generator) -> pd.DataFrame:
    rows = pd.DataFrame({"item": np.arange(items).repeat(2).astype(str), "condition": ["a", "b"] * items})
    return rows.assign(frequency=generator.normal(4, 0.7, 2 * items))


def _find_rejections(result: dict[str, float], *keys: str) -> dict[str, float]:
    return {key: result[key] <= SIGNIFICANCE_LEVEL for key in keys} | {
        "no fit": np.isnan([result[k] for k in keys]).any()
    }


def simulate_study1(items: int, skewed: bool, seed: int) -> dict[str, float]:
    """Scores depend on the item and on frequency, and not on the condition."""
    generator = np.random.default_rng([seed, items, skewed])
    rows = _draw_scenarios(items, generator)
    noise = (generator.exponential if skewed else generator.normal)(size=2 * items)
    score = generator.normal(0, 3, items).repeat(2) - 2 * rows["frequency"] + 3 * noise
    result = run_study1(rows.assign(score=score), "a", "b", False)
    return _find_rejections(result, "p") | {"covers 0": result["effect_low"] <= 0 <= result["effect_high"]}


def draw_ratings(items: int, people: int, seed: int) -> pd.DataFrame:
    """From 1 to 7, with one version of each item for a person. An item's two versions differ by chance."""
    generator = np.random.default_rng([seed, items, people])
    scenarios = _draw_scenarios(items, generator).assign(score=generator.normal(size=2 * items))
    appeal = generator.normal(0, 0.7, items).repeat(2) + generator.normal(0, 0.5, 2 * items)
    person, item = np.divmod(np.arange(people * items), items)
    side = (person + item) % 2
    intercept, slope = generator.normal(0, 0.5, people), generator.normal(0, 0.3, people)
    rating = 4.5 + appeal[2 * item + side] + intercept[person] + side * slope[person]
    rating = (rating + generator.normal(size=len(rating))).round().clip(1, 7)
    trials = scenarios.iloc[2 * item + side].reset_index(drop=True)
    return trials.assign(participant=person.astype(str), rating=rating)


def simulate_study2(items: int, people: int, tests: SignificanceTests, seed: int) -> dict[str, float]:
    return _find_rejections(
        run_study2(draw_ratings(items, people, seed), "a", "b", tests), "p_measure", "p_condition"
    )


@cache
def _read_real_table(name: str) -> pd.DataFrame:
    return pd.read_csv(REAL / f"shades-of-zero-{name}.csv", dtype={"item": str, "participant": str})


def simulate_real_ratings(tests: SignificanceTests, seed: int) -> dict[str, float]:
    """A column of noise as the score of the "Shades of Zero" sentences, against people's ratings."""
    scenarios = _read_real_table("scenarios")
    noise = np.random.default_rng(seed).normal(size=len(scenarios))
    trials = _read_real_table("ratings").merge(scenarios.assign(score=noise))
    condition = ("impossible", "inconceivable", "probable")[seed % 3]
    return _find_rejections(run_study2(trials, "improbable", condition, tests), "p_measure")


def _draw_templated_items(
    pair_count: int, generator: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each pair of concepts stands in 2 to 6 frames. Return the scenarios, and the table of related items."""
    pairs = np.arange(pair_count).repeat(generator.integers(2, 7, pair_count))
    rows = _draw_scenarios(len(pairs), generator).assign(concept=(2 * pairs[:, None] + [0, 1]).ravel())
    rows["frequency"] = generator.normal(4, 0.7, 2 * pair_count)[rows["concept"]]
    related = {"unit": rows["item"], "key": rows["concept"], "sign": [1, -1] * len(pairs)}
    return rows, pd.DataFrame(related)


def _draw_concept_scores(rows: pd.DataFrame, generator: np.random.Generator) -> pd.Series[float]:
    concept_effects = generator.normal(size=rows["concept"].max() + 1)[rows["concept"]]
    return pd.Series(concept_effects + 0.5 * generator.normal(size=len(rows)))


def simulate_templated_items(pair_count: int, seed: int) -> dict[str, float]:
    """Scores depend on the concept. `plain` treats the items as independent, and the power is for 1.5 SD."""
    generator = np.random.default_rng([seed, pair_count])
    rows, related = _draw_templated_items(pair_count, generator)
    first, second = (rows.assign(score=_draw_concept_scores(rows, generator)) for _ in range(2))
    with_effect = first.assign(score=first["score"] + 1.5 * (first["condition"] == "b"))
    design = Design("a", ["b"], [], related=related)
    noise, signal = (run_study1(scores, "a", "b", False, related=related) for scores in (first, with_effect))
    accuracy = compute_accuracy(first, design)
    by_item = [compute_item_accuracies(scores, design) for scores in (first, second)]
    difference = compare_paired_means(*map(np.array, by_item), Dependence(related, list(by_item[0].index)))
    return _find_rejections(noise, "p") | {
        "paired test": difference.p <= SIGNIFICANCE_LEVEL,
        "covers 0": noise["effect_low"] <= 0 <= noise["effect_high"],
        "covers 0.5": accuracy["accuracy_low"] <= 0.5 <= accuracy["accuracy_high"],
        "power": signal["p"] <= SIGNIFICANCE_LEVEL,
        "plain p": run_study1(first, "a", "b", False)["p"] <= SIGNIFICANCE_LEVEL,
        "plain power": run_study1(with_effect, "a", "b", False)["p"] <= SIGNIFICANCE_LEVEL,
    }


def simulate_templated_ratings(pair_count: int, seed: int) -> dict[str, float]:
    """Ten people rate one version of each item. Ratings and scores depend on the concept, independently."""
    generator = np.random.default_rng([seed, pair_count, 2])
    rows, related = _draw_templated_items(pair_count, generator)
    rows = rows.assign(
        score=_draw_concept_scores(rows, generator), appeal=_draw_concept_scores(rows, generator)
    )
    person, item = np.divmod(np.arange(10 * len(rows) // 2), len(rows) // 2)
    trials = rows.iloc[2 * item + (person + item) % 2].assign(participant=person.astype(str))
    trials["rating"] = (
        4 + trials["appeal"] + generator.normal(0, 0.5, 10)[person] + generator.normal(size=len(trials))
    )
    return _find_rejections(run_study2(trials, "a", "b", related=related), "p_measure", "p_condition")
