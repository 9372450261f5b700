"""The runs' main metric against the layer, or against any other number that was swept."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..figures.style import COLOURS, COLUMN_WIDTH, MARKERS
from ..runs.identity import LAYER_KEY
from .report_run import ReportRun, list_headline_metrics
from .section import Section

_MAX_LINES = 12


def iter_curves(section: Section) -> Iterator[tuple[str, Callable[[], Figure]]]:
    """Yield a description and a drawing function for each numeric setting that varies in `section`."""
    metric = list_headline_metrics(section.runs)[0]
    runs = [run for run in section.runs if metric in run.metrics]
    for key in sorted({key for run in runs for key in run.settings} - {"seed", "model.seed"}):
        numeric_runs = [run for run in runs if type(run.settings.get(key)) in (int, float)]
        # A line joins runs that differ in this setting alone. A search varies several, and gives points.
        lines, points = defaultdict(list), defaultdict(list)
        for run in numeric_runs:
            lines[json.dumps(run.settings | {key: None}, sort_keys=True)].append(run)
            points[run.settings["model"], run.settings["model.content"], run.settings["measure"]].append(run)
        joined = [line for line in lines.values() if len(line) > 1]
        scattered = [group for group in points.values() if len({run.settings[key] for run in group}) > 1]
        if scattered:
            as_lines = sum(map(len, joined)) >= sum(map(len, scattered)) and len(joined) <= _MAX_LINES
            series = joined if as_lines else scattered
            yield f"{metric} by {key}", partial(_draw_curves, section, metric, key, series, as_lines)


def _draw_curves(
    section: Section, metric: str, key: str, series: list[list[ReportRun]], as_lines: bool
) -> Figure:
    labels = [textwrap.fill(_get_shared_title(runs), 50, max_lines=3, placeholder="…") for runs in series]
    height = 2.5 + 0.14 * sum(label.count("\n") + 1 for label in labels)
    figure = Figure(figsize=(COLUMN_WIDTH, height), layout="constrained")
    axes = figure.subplots()
    runs = [run for line in series for run in line]
    positions = (
        _configure_layer_axis(axes, runs) if key == LAYER_KEY else _configure_number_axis(axes, runs, key)
    )
    handles = []
    for index, runs in enumerate(series):
        runs = sorted(runs, key=positions.__getitem__)
        x, cells = [positions[run] for run in runs], [section.build_cell(run, metric) for run in runs]
        colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
        y, style = [cell.value for cell in cells], f"{marker}-" if as_lines else marker
        handles += axes.plot(x, y, style, color=colour, markersize=3, linewidth=1)
        if as_lines:
            low, high = zip(*(cell.interval or (cell.value, cell.value) for cell in cells), strict=True)
            axes.fill_between(x, low, high, alpha=0.1, color=colour, linewidth=0)
    if (chance := section.get_chance(metric)) is not None:
        handles.append(axes.axhline(chance, color="0.15", linestyle=":", linewidth=0.8))
        labels.append("chance")
    axes.set(xlabel=key, ylabel=f"{metric}, with 95% intervals" if as_lines else metric)
    figure.legend(handles, labels, loc="outside lower center", frameon=False)
    return figure


def _get_shared_title(runs: list[ReportRun]) -> str:
    first = runs[0]
    varied = {key for run in runs for key, value in first.settings.items() if run.settings.get(key) != value}
    return first.format_title(varied)


def _configure_number_axis(axes: Axes, runs: list[ReportRun], key: str) -> dict[ReportRun, float]:
    positions = {run: run.settings[key] for run in runs}
    values = positions.values()
    if min(values) > 0 and max(values) / min(values) > 50:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(which="minor", labelbottom=False)
    elif all(isinstance(value, int) for value in values):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return positions


def _configure_layer_axis(axes: Axes, runs: list[ReportRun]) -> dict[ReportRun, float]:
    """Return each run's x. A negative layer of a model of unknown depth comes after the others."""
    layers = {run: run.identity.layer or 0 for run in runs}
    numbered = sorted({layer for layer in layers.values() if layer >= 0})
    from_end = sorted({layer for layer in layers.values() if layer < 0})
    top = max(numbered, default=0)
    step = max(1, top / max(len(numbered) - 1, 1))
    positions = {layer: top + step * count for count, layer in enumerate(from_end, 1)}
    ticks = {float(layer): str(layer) for layer in numbered[:: 1 + len(numbered) // 14]}
    ticks |= {position: "last" if layer == -1 else str(layer) for layer, position in positions.items()}
    axes.set_xticks(list(ticks), list(ticks.values()))
    return {run: positions.get(layer, layer) for run, layer in layers.items()}
