"""Every pair of runs on the same data, compared on what both have."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from ..stats.holm import adjust_holm
from ..stats.paired_tests import Difference
from ..stats.permutation import SIGNIFICANCE_LEVEL
from .report_run import ReportRun
from .section import UNTESTED, PairedResult, Section, UnitSet
from .tables import Cell, Row, Table


@dataclass(frozen=True)
class Comparison:
    """`a` is the run with the higher value on the shared units, so the difference is never negative."""

    a: ReportRun
    b: ReportRun
    outcome: PairedResult
    p_holm: float

    @property
    def values(self) -> tuple[float, float]:
        """The metrics of `a` and `b` on their shared units."""
        return self.outcome.first, self.outcome.first - self.outcome.difference.value

    @property
    def verdict(self) -> str:
        """The key of the sentence that the page shows. "uncorrected" is significant only before Holm."""
        if math.isnan(self.p_holm):
            return "untested"
        if math.isnan(self.outcome.difference.low):
            return "alike"
        if self.p_holm <= SIGNIFICANCE_LEVEL:
            return "better"
        return "uncorrected" if self.outcome.difference.p <= SIGNIFICANCE_LEVEL else "unclear"


def compare_runs(section: Section) -> list[Comparison]:
    """Return the paired test of each pair of the runs of `section`, with Holm's correction over all pairs."""
    # Most runs have scores for the same units. Equal sets are interned, so that a lookup compares identity.
    interned: dict[UnitSet, UnitSet] = {}
    units = {run: interned.setdefault(key := section.get_scored_units(run), key) for run in section.runs}
    build_test = cache(section.build_paired_test)
    get_test = cache(lambda first, second: build_test(first & second))
    pairs = []
    for a, b in combinations(section.runs, 2):
        test = get_test(units[a], units[b])
        outcome = test(a, b) if test else UNTESTED
        pairs.append((b, a, _swap_runs(outcome)) if outcome.difference.value < 0 else (a, b, outcome))
    adjusted = adjust_holm(np.array([outcome.difference.p for *_, outcome in pairs]))
    return [Comparison(*pair, float(p)) for pair, p in zip(pairs, adjusted, strict=True)]


def _swap_runs(outcome: PairedResult) -> PairedResult:
    value, low, high, p = outcome.difference
    return PairedResult(outcome.first - value, Difference(-value, -high, -low, p), outcome.unit_count)


def rank_runs(section: Section, comparisons: list[Comparison]) -> list[ReportRun]:
    """Return the runs, best first, by their wins on shared units. Some may have had easier units."""
    wins = dict.fromkeys(section.runs, 0)
    for pair in comparisons:
        wins[pair.a] += pair.outcome.difference.value > 0

    def get_value(run: ReportRun) -> float:
        return float(np.nan_to_num(run.metrics.get(section.metric, math.nan), nan=-math.inf))

    return sorted(section.runs, key=lambda run: (-wins[run], -get_value(run)))


def build_best_run_table(section: Section, comparisons: list[Comparison]) -> Table:
    """Return the table of the best run's comparisons with each of the others."""
    best, *others = rank_runs(section, comparisons)
    pairs = {pair.b if pair.a is best else pair.a: pair for pair in comparisons if best in (pair.a, pair.b)}
    rows: list[Row] = []
    for other in others:
        pair = pairs[other]
        if pair.verdict == "untested":
            continue
        value, low, high, p = (pair.outcome if pair.a is best else _swap_runs(pair.outcome)).difference
        direction = "worse" if pair.a is best else "better"
        difference = Cell(value, "+.3f", None if math.isnan(low) else (low, high))
        cells = difference, Cell(p, "p"), Cell(pair.p_holm, "p"), Cell(pair.outcome.unit_count, "d")
        row: Row = dict(zip(("difference", "p", "Holm's p", "n"), cells, strict=True))
        verdict = direction if pair.verdict == "better" else "unclear"
        rows.append({"other run": other.title, **row, "verdict": verdict})
    note = (
        f"The difference is in “{section.metric}”, the best's minus the other's, with its 95% interval. p is "
        f"from {section.describe_paired_test()}, and n is their number. The verdict on the other run follows "
        f"Holm's p, which allows for the {count_tests(comparisons):,} pairs of runs on this dataset."
    )
    return Table("best", f"the best run, {best.title}, against the others", rows, note, collapsed=True)


def count_tests(comparisons: list[Comparison]) -> int:
    """Return how many of `comparisons` have a p-value."""
    return sum(pair.verdict != "untested" for pair in comparisons)


def build_comparison_frame(by_section: dict[Section, list[Comparison]]) -> pd.DataFrame:
    """Return comparisons.csv, with a row for each pair of runs."""
    rows = []
    for section, comparisons in by_section.items():
        titles = {run: run.title for run in section.runs}
        for pair in comparisons:
            test = [*pair.outcome.difference, pair.p_holm]
            details = [section.metric, *pair.values, pair.outcome.unit_count]
            rows.append([section.name, titles[pair.a], titles[pair.b], *test, *details])
    columns = ["dataset", "a", "b", "difference", "low", "high", "p", "p_holm"]
    return pd.DataFrame(rows, columns=[*columns, "metric", "a_value", "b_value", "n"])
