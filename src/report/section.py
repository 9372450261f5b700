"""What the report says of the runs on one dataset. A kind of dataset may say more, in a subclass."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.types import Figures, FloatArray
from ..stats.dependence import RELATED_COLUMNS, RELATED_TABLE, Dependence
from ..stats.intervals import compute_proportion_interval
from ..stats.paired_tests import Difference, compare_paired_means
from .report_run import ReportRun, list_headline_metrics
from .tables import Cell, Table, build_headline_table, build_summary_table, has_custom_summary

MIN_UNITS = 3
# How many of the worst objects or items are listed for each target or condition.
MAX_MISTAKES = 5
UnitSet = frozenset[Hashable]


class PairedResult(NamedTuple):
    """A paired test on the units that two runs share. `first` is the first run's value on those."""

    first: float
    difference: Difference
    unit_count: int


UNTESTED = PairedResult(math.nan, Difference(math.nan, math.nan, math.nan, math.nan), 0)
PairedTest = Callable[[ReportRun, ReportRun], PairedResult]


class Lookup(NamedTuple):
    """What a reader sees on looking up an object or an item."""

    note: str
    # A table of text for the gold and for each run. They have the same columns, and the names as index.
    tables: list[tuple[str, pd.DataFrame]]
    # For each name, the lines that are shown above its tables. The search includes them.
    descriptions: dict[str, list[str]]


class Mistakes(NamedTuple):
    """The objects or items that each run gets most wrong."""

    note: str
    columns: list[str]
    # For each run, its rows: a target, and a list of names for each further column.
    by_run: dict[ReportRun, list[tuple[str, list[list[str]]]]]


@dataclass(eq=False)
class Section:
    """The `runs` on the dataset `name`. This class serves any kind of dataset, from what runs store."""

    name: str
    runs: list[ReportRun]
    # Starts the names of its files.
    stem: str

    @cached_property
    def metric(self) -> str:
        """The metric by which runs are compared."""
        named = Counter(str(run.units.name) for run in self.runs if run.units is not None)
        return named.most_common(1)[0][0] if named else list_headline_metrics(self.runs)[0]

    @cached_property
    def unit(self) -> str:
        """What the tests treat as independent."""
        return next((str(run.units.index.name) for run in self.runs if run.units is not None), "unit")

    @property
    def paired_unit(self) -> str:
        """What `PairedResult.unit_count` counts."""
        return self.unit

    @cached_property
    def best_covered_run(self) -> ReportRun:
        """The run with the highest coverage, from which facts about the dataset are read."""
        return max(self.runs, key=lambda run: run.coverage)

    @cached_property
    def related(self) -> pd.DataFrame | None:
        """The union of the runs' tables of related units, or None if none has one."""
        tables = [run.read_extra_table(RELATED_TABLE, set()) for run in self.runs]
        stored = [table for table in tables if table is not None and list(table) == RELATED_COLUMNS]
        return pd.concat(stored).drop_duplicates() if stored else None

    def get_dependence(self, units: Iterable[object]) -> Dependence:
        """Return the relation among `units` that any of the runs has stored."""
        return Dependence(self.related, list(units))

    def describe_related_units(self) -> str:
        """Return the methods' sentence on related units, or "" if there are none."""
        if self.related is None:
            return ""
        return (
            f"In {self.name}, some {self.unit}s share a word or a cluster. The variances behind tests and "
            "intervals were multiplied by their cluster-robust design effect, and the degrees of freedom "
            f"were limited to the effective number of independent {self.unit}s."
        )

    def describe_definitions(self) -> str:
        """Return the sentence on `dataset.definitions`, or "" if no run has any."""
        count = sum("definitions" in run.record["side_inputs"] for run in self.runs)
        if not count:
            return ""
        extent = "" if count == len(self.runs) else f"{count} of the {len(self.runs)} runs on "
        return (
            f"In {extent}{self.name}, the sources had definitions. Where a measure reads them, the result is "
            "partly the dictionary's."
        )

    def describe_metric(self, metric: str) -> str:
        """Return a sentence that defines `metric`, or "" if it is unknown."""
        return ""

    def describe(self) -> str:
        """Return the section's opening paragraph."""
        metric = list_headline_metrics(self.runs)[0]
        chance = self.get_chance(metric)
        scale = "The dataset states no chance level." if chance is None else f"Chance is {chance:.3g}."
        return " ".join(filter(None, [self.describe_metric(metric), f"A larger {metric} is better.", scale]))

    def describe_size(self) -> str:
        """Return the dataset's size, such as `18 items`."""
        count = len(self.get_units(self.best_covered_run))
        return f"{count:,} {self.unit}s" if count else f"{len(self.best_covered_run.scores):,} scores"

    def list_details(self) -> list[str]:
        """Return the facts that the methods give about this dataset."""
        return [self.describe_size()]

    def get_chance(self, metric: str) -> float | None:
        """Return the chance level of `metric`, averaged over the runs, or None if they store none."""
        return self.average_metric(f"{metric}_chance")

    def average_metric(self, key: str) -> float | None:
        """Return the mean of the metric `key` over the runs that have it, or None if none has."""
        values = [run.metrics.get(key, math.nan) for run in self.runs]
        levels = [value for value in values if not math.isnan(value)]
        return float(np.mean(levels)) if levels else None

    def build_cell(self, run: ReportRun, metric: str) -> Cell:
        """Return the `metric` of `run`, with its interval."""
        return Cell.from_metrics(run.metrics, metric, ".3f")

    def get_units(self, run: ReportRun) -> pd.Series[float]:
        """Return a value for each unit of `run`, whose mean is the section's metric."""
        units = run.units
        return units if units is not None and units.name == self.metric else pd.Series(dtype=float)

    def build_tables(self) -> list[Table]:
        """Return the tables of the runs' headlines, and of the summaries that their evaluations stored."""
        runs = [run for run in self.runs if has_custom_summary(run)]
        return [build_headline_table(self.runs), build_summary_table(runs)]

    def get_scored_units(self, run: ReportRun) -> UnitSet:
        """Return the units that `run` has scores for."""
        return frozenset(self.get_units(run).index)

    def build_paired_test(self, shared: UnitSet) -> PairedTest | None:
        """Return a test of two runs on the `shared` units, or None if those are too few."""
        names = sorted(map(str, shared))
        return build_mean_test(lambda run: self.get_units(run)[names].to_numpy(), self.get_dependence(names))

    def describe_paired_test(self) -> str:
        """Return the name of that test, for a table's note and the methods."""
        return (
            "a two-sided paired t test with an inflated variance (twice the largest squared difference was "
            f"added to the sum of squares), over the {self.unit}s that both have"
        )

    def describe_methods(self) -> list[str]:
        """Return the methods' sentences on this dataset's metric and tests."""
        return [self.describe_metric(self.metric)]

    def build_lookup(self) -> Lookup:
        """Return each run's results by unit, for the page's search."""
        texts = {run.title: self.get_units(run).map("{:.3g}".format) for run in self.runs}
        tables = [(title, values.to_frame(self.metric)) for title, values in texts.items()]
        return Lookup(f"Each run's {self.metric} for this {self.unit}.", tables, {})

    def find_mistakes(self) -> Mistakes | None:
        """Return each run's worst units, or None if this kind does not define them."""
        return None

    def get_figures(self, run: ReportRun) -> Figures:
        """Return the figures of `run` that can be drawn again from its stored tables."""
        return {}


class ProportionSection(Section):
    """For a metric that is a mean of values from 0 to 1, and whose runs store no interval for it."""

    def build_cell(self, run: ReportRun, metric: str) -> Cell:
        cell, units = super().build_cell(run, metric), self.get_units(run).dropna()
        if metric != self.metric or units.empty or math.isnan(cell.value):
            return cell
        interval = compute_proportion_interval(units.to_numpy(), self.get_dependence(units.index), cell.value)
        return Cell(cell.value, cell.format_spec, interval)

    def describe_methods(self) -> list[str]:
        interval = f"The 95% interval of “{self.metric}” is Wilson's, over the {self.unit}s."
        return [*super().describe_methods(), interval]


def build_mean_test(
    get_values: Callable[[ReportRun], FloatArray], dependence: Dependence
) -> PairedTest | None:
    """Return a paired test of the means of `get_values`, or None if `dependence` has too few units."""

    @cache
    def get_unbiased_values(run: ReportRun) -> FloatArray:
        return get_values(run) - run.selection_bias

    def test(first: ReportRun, second: ReportRun) -> PairedResult:
        values = get_unbiased_values(first)
        difference = compare_paired_means(values, get_unbiased_values(second), dependence)
        return PairedResult(float(values.mean()), difference, dependence.unit_count)

    return test if dependence.unit_count >= MIN_UNITS else None
