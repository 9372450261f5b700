"""How often the tests reject with no effect, and how often the intervals cover: `make simulate`.

`make simulate CASES="knn study1"` chooses among the measures, `properties`, `mean`, `holm`, `study1`,
`study2`, `real`, `related`, `shortcuts`, `layers`, `templated`, `templated_ratings`, `choices`,
`typicality`, `similarity` and `similarity_controls`.
"""

import math
import sys
from collections.abc import Callable
from functools import partial
from itertools import product

import pandas as pd
from joblib import Parallel, delayed

from benchmarks import simulated_choices as choices
from benchmarks import simulated_confounds as confounds
from benchmarks import simulated_families as families
from benchmarks import simulated_means as overall
from benchmarks import simulated_properties as properties
from benchmarks import simulated_relations as relations
from benchmarks import simulated_similarity as similarity
from benchmarks import simulated_studies as studies
from objectlore.affordances.significance import DEFAULT_TESTS, Jones2022Tests
from objectlore.core.formatting import format_table
from objectlore.stats.permutation import SIGNIFICANCE_LEVEL

# Of so many rows, some would miss a bound by chance. One that does is run on, under a tighter bound.
DATASETS = (200, 1200, 12_000)
MIN_COVERAGE = 0.93
CONFOUND_CASES = ("related", "shortcuts", "layers", "templated", "templated_ratings")
_TESTS = ("p", "p/target", "paired test", "any pair", "p_measure", "p_condition", *similarity.CONTROL_TESTS)
# The item count, the participant count and the tests.
STUDY2_DESIGNS = [
    (8, 10, DEFAULT_TESTS),
    (18, 24, DEFAULT_TESTS),
    (60, 12, DEFAULT_TESTS),
    (18, 24, Jones2022Tests()),
]

Simulation = Callable[[int], dict[str, float]]
Rates = Callable[[list[dict[str, float]]], dict[str, float]]


def average_results(trials: list[dict[str, float]]) -> dict[str, float]:
    return dict(pd.DataFrame(trials).astype(float).mean())


def is_within_bounds(rates: dict[str, float], datasets: int) -> bool:
    most = SIGNIFICANCE_LEVEL + 2 * math.sqrt(SIGNIFICANCE_LEVEL * (1 - SIGNIFICANCE_LEVEL) / datasets)
    rejections = [rate for key, rate in rates.items() if key in _TESTS]
    coverages = [rate for key, rate in rates.items() if key.startswith("covers")]
    return bool(max(rejections, default=0) <= most and min(coverages, default=1) >= MIN_COVERAGE)


def simulate_row(
    simulate: Simulation, rates: Rates = average_results, is_ours: bool = True
) -> dict[str, object]:
    trials: list[dict[str, float]] = []
    for count in DATASETS:
        trials += Parallel(-1)(delayed(simulate)(seed) for seed in range(len(trials), count))
        if (passed := is_within_bounds(rates(trials), count)) or not is_ours:
            break
    return {"datasets": len(trials), **rates(trials), "holds": passed if is_ours else "the paper's test"}


def simulate_confound_case(case: str) -> list[dict[str, object]]:
    if case == "related":
        return [
            {"sources": structure, "measure": measure}
            | simulate_row(partial(confounds.simulate_related, measure, structure), relations.compute_rates)
            for structure, measure in product(confounds.STRUCTURES, confounds.RELATED_MEASURES)
        ]
    if case == "shortcuts":
        return [
            {"gold": shortcut, "measure": measure, "sources": count}
            | simulate_row(partial(confounds.simulate_shortcut, measure, shortcut, count))
            for shortcut, (measure, count) in product(confounds.SHORTCUTS, confounds.SHORTCUT_DESIGNS)
        ]
    if case == "layers":
        return [
            {"measure": measure}
            | simulate_row(partial(confounds.simulate_layers, measure), relations.compute_rates)
            for measure in ("cosine", "ridge")
        ]
    if case == "templated":
        return [
            {"pairs": count} | simulate_row(partial(studies.simulate_templated_items, count))
            for count in (4, 8, 20)
        ]
    return [{"pairs": 8} | simulate_row(partial(studies.simulate_templated_ratings, 8))]


def simulate_case(case: str) -> list[dict[str, object]]:
    if case in CONFOUND_CASES:
        return simulate_confound_case(case)
    if case == "choices":
        return [
            {"design": name} | simulate_row(partial(choices.simulate_choices, name))
            for name in choices.DESIGNS
        ]
    if case == "typicality":
        return [
            {"ratings": kind, "members": count}
            | simulate_row(partial(choices.simulate_typicality, kind, count))
            for kind, count in product(choices.RATING_KINDS, (10, 55))
        ]
    if case == "similarity":
        return [
            {"design": name} | simulate_row(partial(similarity.simulate_design, name))
            for name in similarity.DESIGNS
        ]
    if case == "similarity_controls":
        return [
            {"the model knows": confound, "design": name}
            | simulate_row(partial(similarity.simulate_confound, confound, name))
            for confound, name in product(similarity.CONFOUNDS, similarity.CONFOUND_DESIGNS)
        ]
    if case == "study1":
        return [
            {"items": items, "skewed": skewed} | simulate_row(partial(studies.simulate_study1, items, skewed))
            for items, skewed in product((6, 18, 60), (False, True))
        ]
    if case == "study2":
        return [
            {"items": items, "people": people}
            | simulate_row(
                partial(studies.simulate_study2, items, people, tests), is_ours=tests is DEFAULT_TESTS
            )
            for items, people, tests in STUDY2_DESIGNS
        ]
    if case == "properties":
        return [
            {"measure": measure, "gold": kind, "sources": size[0], "properties": size[1]}
            | simulate_row(partial(properties.simulate, measure, kind, size), relations.compute_rates)
            for measure, kind, size in product(properties.MEASURES, properties.GOLDS, properties.SIZES)
        ]
    if case == "mean":
        return [
            {"gold": kind, "sources": str(sizes), "shared": shared}
            | simulate_row(partial(overall.simulate, kind, sizes, shared), relations.compute_rates)
            for kind, sizes, shared in product(properties.GOLDS, overall.SIZES, (False, True))
        ]
    if case == "holm":
        return [
            {"runs": name, "skewed": skewed, "size": size}
            | simulate_row(partial(families.simulate, name, skewed, size))
            for name, skewed, size in product(families.CASES, (False, True), families.SIZES)
        ]
    if case == "real":
        if not studies.REAL.is_dir():
            return [{"skipped": f"the third-party data is not in {studies.REAL}"}]
        return [
            simulate_row(partial(studies.simulate_real_ratings, tests), is_ours=tests is DEFAULT_TESTS)
            for tests in (DEFAULT_TESTS, Jones2022Tests())
        ]
    return [
        {"gold": kind, "sources": size[0], "targets": size[1]}
        | simulate_row(partial(relations.simulate, case, kind, size), relations.compute_rates)
        for kind, size in product(relations.GOLDS, relations.SIZES)
    ]


def main() -> None:
    missed = []
    for case in sys.argv[1:] or [
        *relations.MEASURES,
        "properties",
        "mean",
        "holm",
        "study1",
        "study2",
        "real",
        *CONFOUND_CASES,
        "choices",
        "typicality",
        "similarity",
        "similarity_controls",
    ]:
        table = simulate_case(case)
        print(case, format_table(pd.DataFrame(table)), sep="\n", flush=True)
        if any(result.get("holds") is False for result in table):
            missed.append(case)
    if missed:
        raise SystemExit(f"A rate is out of bounds for {', '.join(missed)}.")


if __name__ == "__main__":
    main()
