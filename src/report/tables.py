"""The tables that any kind of dataset has. Their cells are values, which each format lays out."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ..core.formatting import format_p_value
from ..runs.identity import to_json
from .report_run import ReportRun

# In characters.
_PAGE_WIDTH = 92


@dataclass(frozen=True)
class Cell:
    """A number in a table, with its interval and remarks."""

    value: float
    # A format specification, or "p" for a p-value.
    format_spec: str = ".2f"
    interval: tuple[float, float] | None = None
    remarks: Sequence[str] = ()

    @classmethod
    def from_metrics(
        cls, metrics: Mapping[str, float], key: str, format_spec: str = ".2f", remarks: Sequence[str] = ()
    ) -> Cell:
        """Return the metric `key` with any interval: `effect/x` has `effect_low/x` and `effect_high/x`."""
        low, high = _get_interval_keys(key)
        interval = (metrics[low], metrics[high]) if low in metrics and high in metrics else None
        return cls(metrics.get(key, math.nan), format_spec, interval, remarks)

    def format_lines(self) -> list[str]:
        """Return the text of the value, then that of the interval and of the remarks."""
        interval = ["[{}, {}]".format(*map(self._format_number, self.interval))] if self.interval else []
        remarks = [f"({', '.join(self.remarks)})"] if self.remarks else []
        return [self._format_number(self.value), *interval, *remarks]

    def _format_number(self, number: float) -> str:
        if math.isnan(number):
            return "n/a"
        return format_p_value(number) if self.format_spec == "p" else format(number, self.format_spec)


Row = Mapping[str, Cell | str]


@dataclass(frozen=True)
class Table:
    """A table whose `rows` map column names to cells. `note` is its explanation, and ends its caption."""

    # Its files are named <dataset>-<name>.
    name: str
    title: str
    rows: Sequence[Row]
    note: str = ""
    # Whether the page shows it only on demand.
    collapsed: bool = False

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    @cached_property
    def label_column_count(self) -> int:
        """The number of leading columns that hold only text, and so label a row."""
        is_text = [all(isinstance(row.get(key, ""), str) for row in self.rows) for key in self.columns[:-1]]
        return [*is_text, False].index(False)

    @property
    def header(self) -> list[list[str]]:
        """The column names, in the shape of a row of `format_lines`."""
        return [[name] for name in self.columns]

    def split(self, widths: Sequence[int]) -> Iterator[tuple[list[int], list[int]]]:
        """Yield the row and column indices of each part that fits a printed page. `widths` are in characters.

        Each part repeats the label columns, and omits the rows whose values are all in other parts.
        """
        count, padded = self.label_column_count, [width + 1 for width in widths]
        filled_columns = [
            {i for i, name in enumerate(self.columns[count:]) if row.get(name)} for row in self.rows
        ]
        for group in partition_evenly(padded[count:], _PAGE_WIDTH - sum(padded[:count])):
            rows = [i for i, filled in enumerate(filled_columns) if not filled or filled.intersection(group)]
            yield rows, [*range(count), *(count + i for i in group)]

    def format_lines(self) -> list[list[list[str]]]:
        """Return the lines of the cell in each row and column."""
        rows = ([row.get(column, "") for column in self.columns] for row in self.rows)
        return [[[cell] if isinstance(cell, str) else cell.format_lines() for cell in row] for row in rows]


def partition_evenly(sizes: Sequence[float], capacity: float) -> list[list[int]]:
    """Return consecutive indices of `sizes` in the fewest groups within `capacity`, of similar totals.

    A group exceeds `capacity` only if it has one member.
    """

    def partition_greedily(limit: float) -> list[list[int]]:
        groups: list[list[int]] = []
        total = math.inf
        for index, size in enumerate(sizes):
            if total + size > limit:
                groups.append([])
                total = 0
            groups[-1].append(index)
            total += size
        return groups

    min_count = len(partition_greedily(capacity))
    # The limits run from 50% to 100% of the capacity.
    candidates = (partition_greedily(capacity * step / 20) for step in range(10, 21))
    return next(groups for groups in candidates if len(groups) <= min_count)


def _get_interval_keys(key: str) -> tuple[str, str]:
    name, slash, rest = key.partition("/")
    return f"{name}_low{slash}{rest}", f"{name}_high{slash}{rest}"


def _choose_format(key: str) -> str:
    return "p" if key.partition("/")[0] == "p" else ".3g"


def build_run_frame(runs: list[ReportRun]) -> pd.DataFrame:
    """Return runs.csv: a row for each run, with its labels, settings and metrics at full precision."""
    settings = []
    for run in runs:
        row = {
            key: to_json(value) if isinstance(value, list) else value for key, value in run.columns.items()
        }
        settings.append(row | run.labels | {"statistics": run.statistics})
    metrics = [run.metrics | {"published_dcor": run.record["published_dcor"]} for run in runs]
    # `dtype=object` keeps an integer column with missing values from becoming float.
    return pd.concat([pd.DataFrame(settings, dtype=object), pd.DataFrame(metrics)], axis=1)


def get_name_cells(run: ReportRun) -> dict[str, Cell | str]:
    """Return the cells that identify `run` in a row."""
    return {"model": run.labels["model"], "measure": run.labels["measure"]}


def build_headline_table(runs: list[ReportRun]) -> Table:
    """Return the headline metrics of each of `runs`."""
    rows = []
    for run in runs:
        values = run.get_headline()
        bounds = {bound for key in values for bound in _get_interval_keys(key)}
        metrics = run.metrics | values
        keys = [key for key in values if key not in bounds]
        cells = {key: Cell.from_metrics(metrics, key, _choose_format(key)) for key in keys}
        rows.append(get_name_cells(run) | cells)
    note = "Larger is better for the first number of a row. Any brackets hold 95% intervals."
    return Table("headline", "results", rows, note)


def has_custom_summary(run: ReportRun) -> bool:
    """Return False if the evaluation of `run` had no summary, so that the run stored its headline as one."""
    return [list(row) for row in run.record["summary"]] not in ([], [run.record["headline"]])


def build_summary_table(runs: list[ReportRun], include_labels: bool = True) -> Table:
    """Return the rows of each run's stored `Evaluation.summary`. `include_labels` adds model and measure."""
    rows = []
    for run in runs:
        for values in run.record["summary"]:
            row = get_name_cells(run) if include_labels else {}
            for key, value in values.items():
                row[f"{key} (summary)" if key in row else key] = _build_summary_cell(key, value)
            rows.append(row)
    return Table("summary", "results in detail", rows, "Each run's rows are the table that it printed.")


def _build_summary_cell(key: str, value: object) -> Cell | str:
    if isinstance(value, float):
        return Cell(value, ".0f" if abs(value) >= 1000 else _choose_format(key))
    return "" if value is None else str(value)


def floor_coverage(coverage: float) -> float:
    """Return `coverage` rounded down to two decimals, so that it is 1 only if nothing is missing."""
    return math.floor(round(100 * coverage, 9)) / 100
