"""The overview as a figure: a panel for each dataset, a row for each model, a mark for each measure."""

import math
import textwrap
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..figures.style import COLOURS, COLUMN_WIDTH, MARKERS, PAGE_WIDTH, render_figure, truncate_label
from .overview import Overview, OverviewRow
from .sections import MEAN
from .tables import Cell

# Each bound's line style and colour.
_BOUNDS = {
    "chance": (":", "0.15"),
    "ceiling": ("-", "0.15"),
    "length baseline": ("--", "0.7"),
    "frequency baseline": ("-.", "0.7"),
}
_DASHES = ("--", "-.")
_MAX_GRID_COLUMNS = 4
# In inches.
_MAX_HEIGHT = 9.0


class _Mark(NamedTuple):
    result: OverviewRow
    row: str
    series: str

    @property
    def cells(self) -> dict[str, Cell]:
        """A mark could not carry a cell's remark, so such a cell is left out."""
        return {name: cell for name, cell in self.result.cells.items() if not cell.remarks}


def render_overview_png(overview: Overview) -> bytes:
    """Return `draw_overview(overview)` as a PNG image."""
    return render_figure(partial(draw_overview, overview))["png"]


def draw_overview(overview: Overview) -> Figure:
    """Return `overview` with a panel for each dataset. Rows that exceed `_MAX_HEIGHT` are left out."""
    has_mean = any(MEAN in result.cells for result in overview.rows)
    names = [MEAN, *overview.datasets] if has_mean else overview.datasets
    grid_columns = min(len(names), _MAX_GRID_COLUMNS)
    grid_rows = math.ceil(len(names) / grid_columns)
    marks = _build_marks(overview)
    series = list(dict.fromkeys(mark.series for mark in marks))
    all_rows = list(dict.fromkeys(mark.row for mark in marks))
    labels = [_format_row_label(row, marks, 24 if grid_columns > 1 else 44) for row in all_rows]
    line_count = max((text.count("\n") + 1 for text in labels), default=1)
    row_height = max(0.1 + 0.05 * len(series), 0.13 * line_count)
    rows = all_rows[: max(3, int((_MAX_HEIGHT / grid_rows - 0.8) / row_height))]
    is_narrow = grid_columns == 1 and max(map(len, labels), default=0) <= 20
    size = COLUMN_WIDTH if is_narrow else PAGE_WIDTH, grid_rows * (0.5 + row_height * max(len(rows), 2)) + 0.5
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(
        grid_rows, grid_columns, sharex=not overview.is_mixed, sharey=True, squeeze=False
    ).ravel()
    points: dict[str, Artist] = {}
    lines: dict[str, Artist] = {}
    for axes, name in zip(panels, names, strict=False):
        points |= _draw_marks(axes, name, marks, rows, series)
        lines |= _draw_lines(axes, overview, name)
        weight = "bold" if name == MEAN else "normal"
        axes.set_title(_wrap_label(name, 22 if grid_columns > 1 else 36), fontweight=weight)
        axes.set_xlabel(overview.metrics.get(name, "") if overview.is_mixed else "")
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        axes.tick_params(labelbottom=True)
        axes.tick_params(axis="y", length=0)
        for row in range(0, len(rows), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)
    for axes in panels[len(names) :]:
        axes.set_axis_off()
    panels[0].set_yticks(range(len(rows)), labels[: len(rows)])
    panels[0].set_ylim(max(len(rows), 1) - 0.5, -0.5)
    suffix = f"; the best {len(rows)} of {len(all_rows)} rows" if len(rows) < len(all_rows) else ""
    shown = {truncate_label(label, 40): artist for label, artist in (points | lines).items() if label}
    title = f"{overview.metric}, with 95% intervals{suffix}"
    ncols = max(1, int(size[0] / (0.55 + 0.06 * max(map(len, shown), default=0))))
    figure.legend(shown.values(), shown, title=title, loc="outside lower center", ncols=ncols, frameon=False)
    return figure


def _build_marks(overview: Overview) -> list[_Mark]:
    """The best first. With more measures than colours, each result has its own row."""

    def get_sort_key(row: OverviewRow) -> tuple[int, float]:
        return -len(row.cells), -float(np.nan_to_num([cell.value for cell in row.cells.values()]).mean())

    results = sorted((row for row in overview.rows if not row.is_baseline), key=get_sort_key)
    if len({row.measure for row in results}) <= len(MARKERS):
        return [_Mark(row, row.model, row.measure) for row in results]
    return [_Mark(row, f"{row.model} / {row.measure}", "") for row in results]


def _wrap_label(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


def _format_row_label(row: str, marks: list[_Mark], width: int) -> str:
    coverage = min(mark.result.min_coverage for mark in marks if mark.row == row)
    return _wrap_label(row, width) + (f"\n(coverage {coverage:.0%})" if coverage < 1 else "")


def _draw_marks(
    axes: Axes, name: str, marks: list[_Mark], rows: list[str], series: list[str]
) -> dict[str, Artist]:
    drawn: dict[str, Artist] = {}
    visible_marks = [mark for mark in marks if mark.row in rows and name in mark.cells]
    for index, label in enumerate(series):
        series_marks = [mark for mark in visible_marks if mark.series == label]
        if not series_marks:
            continue
        heights = [rows.index(mark.row) + 0.8 * ((index + 0.5) / len(series) - 0.5) for mark in series_marks]
        cells = [mark.cells[name] for mark in series_marks]
        low, high = zip(*(cell.interval or (cell.value, cell.value) for cell in cells), strict=True)
        axes.hlines(heights, low, high, color=COLOURS[index], linewidth=0.8)
        values = [cell.value for cell in cells]
        (drawn[label],) = axes.plot(values, heights, MARKERS[index], color=COLOURS[index], markersize=2.8)
    return drawn


def _draw_lines(axes: Axes, overview: Overview, name: str) -> dict[str, Artist]:
    """Draw the baselines, chance and the ceiling as lines, and return them by label."""
    drawn: dict[str, Artist] = {}
    baselines = [row for row in overview.rows if row.is_baseline]
    for row, dashes in zip(baselines, cycle(_DASHES)):
        if cell := row.cells.get(name):
            label = row.measure if row.model == "none" else f"{row.measure} {row.model}"
            drawn[label] = axes.axvline(cell.value, color="0.45", linestyle=dashes, linewidth=0.8)
    for bound, levels in overview.bounds.items():
        if name in levels:
            style, colour = _BOUNDS[bound]
            drawn[bound] = axes.axvline(levels[name], color=colour, linestyle=style, linewidth=0.8)
    return drawn
