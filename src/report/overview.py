"""Models × datasets in one table, with each model's mean. It ends a sweep and starts a report."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..runs.identity import LAYER_KEY
from ..stats.intervals import compute_mean_interval
from .labels import Labels, build_overview_labels, make_label_sort_key
from .report_run import Label, ReportRun, list_headline_metrics
from .section import Section
from .sections import MEAN
from .tables import Cell, Row, Table, floor_coverage

_MEAN_NOTE = "A row has a mean only if it has every dataset, and if no dataset is a sample of another."
_BASELINES = ("length baseline", "frequency baseline")
_BASELINE_NOTE = "The baselines prefer the shortest text or the commonest words, and are means over the runs."
_COVERAGE_NOTE = "Coverage is the lowest share of a dataset that the model knows, and is judged on."


class _RowKey(NamedTuple):
    uses_model: bool
    measure: str
    model: str

    @property
    def sort_key(self) -> tuple[bool, str, str]:
        return self.uses_model, make_label_sort_key(self.measure), make_label_sort_key(self.model)


class OverviewRow(NamedTuple):
    """One model's results with one measure."""

    measure: str
    model: str
    # Whether the measure uses no model.
    is_baseline: bool
    # By dataset, and then the mean if every dataset has a result. A remark marks a value that is misleading.
    cells: dict[str, Cell]
    # By dataset, the proportion of the rows that the model knows.
    coverage: dict[str, float]

    @property
    def min_coverage(self) -> float:
        return floor_coverage(min(self.coverage.values()))


@dataclass(frozen=True)
class Overview:
    """One metric of each model and measure, on each of `datasets`."""

    # By dataset, for those that have runs.
    metrics: dict[str, str]
    definition: str
    datasets: list[str]
    rows: list[OverviewRow]
    # Chance, the ceiling and the baselines, by dataset, and their means where every dataset has one.
    bounds: dict[str, dict[str, float]]

    @property
    def metric(self) -> str:
        """The name of the metric, or the names of all if the datasets differ in theirs."""
        return " or ".join(dict.fromkeys(self.metrics.values()))

    @property
    def is_mixed(self) -> bool:
        """Whether the datasets differ in their metric, and so have no mean."""
        return len(set(self.metrics.values())) > 1

    @property
    def columns(self) -> list[str]:
        """The datasets and, if there are several, their mean."""
        return [*self.datasets, MEAN] if len(self.datasets) > 1 and not self.is_mixed else self.datasets

    @property
    def _has_partial_coverage(self) -> bool:
        return any(row.min_coverage < 1 for row in self.rows)

    def to_table(self) -> Table:
        """Return the rounded table, with a last row for each bound."""
        rows: list[Row] = []
        for result in self.rows:
            row: dict[str, Cell | str] = {"measure": result.measure, "model": result.model}
            row |= {name: result.cells.get(name, "") for name in self.columns}
            if self._has_partial_coverage:
                row["coverage"] = Cell(result.min_coverage)
            rows.append(row)
        for name, levels in self.bounds.items():
            if levels:
                rows.append({"measure": name} | {key: Cell(level, ".3f") for key, level in levels.items()})
        if self.is_mixed:
            rows.append({"measure": "metric"} | self.metrics)
        return Table("overview", f"{self.metric} on each dataset", rows, self._build_note())

    def _build_note(self) -> str:
        sentences = [self.definition, "Larger is better."]
        if any(cell.interval for row in self.rows for cell in row.cells.values()):
            sentences.append("Brackets hold 95% intervals.")
        if MEAN in self.columns:
            sentences.append(_MEAN_NOTE)
        if baselines := dict.fromkeys(row.measure for row in self.rows if row.is_baseline):
            sentences.append(f"As a baseline, {' and '.join(baselines)} uses no model.")
        if any(self.bounds[name] for name in _BASELINES):
            sentences.append(_BASELINE_NOTE)
        if self.bounds["ceiling"]:
            sentences.append("The ceiling is the most that the raters' own disagreement allows.")
        if self._has_partial_coverage:
            sentences.append(_COVERAGE_NOTE)
        return " ".join(filter(None, sentences))

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each result and each mean, at full precision."""
        rows = []
        for row in self.rows:
            for name, cell in row.cells.items():
                low, high = cell.interval or (math.nan, math.nan)
                labels = {"model": row.model, "measure": row.measure, "dataset": name}
                metric = self.metrics.get(name, self.metric)
                values = {metric: cell.value, f"{metric}_low": low, f"{metric}_high": high}
                bounds = {
                    _get_bound_key(metric, bound): levels.get(name)
                    for bound, levels in self.bounds.items()
                    if levels or bound not in _BASELINES
                }
                rows.append({**labels, **values, **bounds, "coverage": row.coverage.get(name)})
        return pd.DataFrame(rows)


def build_overviews(sections: list[Section], absent: Sequence[str] = ()) -> list[Overview]:
    """Return an overview for each metric that heads or compares some runs, the most common headline first.

    If one measure's datasets differ in their headline, an overview with each dataset's own comes first.
    `absent` names datasets that should have runs and have none.
    """
    metrics = {section: [*list_headline_metrics(section.runs), section.metric] for section in sections}
    runs = [run for section in sections for run in section.runs]
    labels, overviews = build_overview_labels(runs), []
    for metric in dict.fromkeys([*list_headline_metrics(runs), *(section.metric for section in sections)]):
        selected = {section: metric for section in sections if metric in metrics[section]}
        overviews.append(_build_overview(selected, labels, absent))
    headlines = {section: metrics[section][0] for section in sections}
    # A paper's own tests have another headline, but those runs are other rows.
    pairs = {
        ((run.names["measure"], run.statistics), metric)
        for section, metric in headlines.items()
        for run in section.runs
    }
    if len(pairs) > len(dict(pairs)):
        overviews.insert(0, _build_overview(headlines, labels, absent))
    return [overview for overview in overviews if overview.rows]


def build_overview_frame(overviews: list[Overview]) -> pd.DataFrame:
    """Return overview.csv. A run that is in several `overviews` has one row."""
    rows = pd.concat([overview.to_frame() for overview in overviews])
    return rows.groupby(["model", "measure", "dataset"], sort=False, as_index=False).first()


def _build_overview(metrics: dict[Section, str], labels: Labels, absent: Sequence[str]) -> Overview:
    sections = list(metrics)
    examples = {section.name: section.best_covered_run for section in sections}
    # A sample and its full table are two columns, and would count twice.
    counts = {len({run.settings[key] for run in examples.values()}) for key in ("dataset", "dataset.content")}
    has_one_metric = len(set(metrics.values())) == 1
    has_mean = len(sections) > 1 and counts == {len(sections)} and has_one_metric and not absent
    rows = []
    for key, runs in sorted(_assign_rows(metrics, labels).items(), key=lambda item: item[0].sort_key):
        cells = {section.name: section.build_cell(run, metrics[section]) for section, run in runs.items()}
        coverage = {section.name: run.coverage for section, run in runs.items()}
        if has_mean and len(runs) == len(sections) and not any(cell.remarks for cell in cells.values()):
            cells[MEAN] = _compute_mean_cell(runs, list(cells.values()), metrics[sections[0]])
            coverage[MEAN] = min(coverage.values())
        rows.append(OverviewRow(key.measure, key.model, not key.uses_model, cells, coverage))
    levels = {section.name: _get_bounds(section, metric) for section, metric in metrics.items()}
    bounds = {
        bound: _add_mean_level({name: levels[name][bound] for name in levels}, has_mean)
        for bound in ("chance", "ceiling", *_BASELINES)
    }
    # Two kinds of dataset may define one name differently.
    definitions = dict.fromkeys(section.describe_metric(metric) for section, metric in metrics.items())
    definition = " ".join(definitions) if len(definitions) == len(set(metrics.values())) else ""
    names = {section.name: metric for section, metric in metrics.items()}
    return Overview(names, definition, [*examples, *absent], rows, bounds)


def _get_bounds(section: Section, metric: str) -> dict[str, float | None]:
    bounds = {
        "chance": section.get_chance(metric),
        "ceiling": section.best_covered_run.metrics.get(f"{metric}_ceiling"),
    }
    return bounds | {name: section.average_metric(_get_bound_key(metric, name)) for name in _BASELINES}


def _get_bound_key(metric: str, bound: str) -> str:
    return f"{metric}_{bound.replace(' ', '_')}"


def _add_mean_level(by_dataset: dict[str, float | None], has_mean: bool) -> dict[str, float]:
    levels = {name: level for name, level in by_dataset.items() if level is not None}
    if has_mean and len(levels) == len(by_dataset):
        levels[MEAN] = float(np.mean(list(levels.values())))
    return levels


def _assign_rows(metrics: dict[Section, str], labels: Labels) -> dict[_RowKey, dict[Section, ReportRun]]:
    runs = [
        (section, run) for section, metric in metrics.items() for run in section.runs if metric in run.metrics
    ]
    choices = {run: _list_row_keys(run, labels[run]) for _, run in runs}
    counts = Counter(key for keys in choices.values() for key in keys)
    rows: dict[_RowKey, dict[Section, ReportRun]] = defaultdict(dict)
    for section, run in sorted(runs, key=lambda pair: len(choices[pair[1]])):
        free = [key for key in choices[run] if section not in rows.get(key, ())]
        rows[max(free, key=counts.__getitem__)][section] = run
    return rows


def _list_row_keys(run: ReportRun, labels: dict[str, Label]) -> list[_RowKey]:
    """Return the candidate row keys. With `has_default_layer`, they include the key without a layer."""
    key = _RowKey(bool(run.record["model"]), labels["measure"].format(), labels["model"].format())
    return [key, key._replace(model=labels["model"].format([LAYER_KEY]))] if run.has_default_layer else [key]


def _compute_mean_cell(runs: dict[Section, ReportRun], cells: list[Cell], metric: str) -> Cell:
    values = np.array([cell.value for cell in cells])
    if not all(cell.interval for cell in cells):
        return Cell(float(values.mean()), ".3f")
    empty = pd.Series(dtype=float)
    units = [section.get_units(run) if section.metric == metric else empty for section, run in runs.items()]
    aligned = pd.concat(units, axis=1, ignore_index=True).to_numpy(float)
    interval = compute_mean_interval(values, np.array([cell.interval for cell in cells]), aligned)
    return Cell(float(values.mean()), ".3f", interval)
