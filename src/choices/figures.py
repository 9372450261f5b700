"""The figure of a run on choices."""

from functools import partial

from matplotlib.figure import Figure

from ..core.types import Figures, Metrics
from ..figures.style import COLUMN_WIDTH, truncate_label

_MAX_GROUPS = 40


def get_choice_figures(metrics: Metrics, groups: list[str]) -> Figures:
    """Return the figures for `metrics`, which have the accuracy of each of `groups`."""
    return {"accuracy.png": partial(draw_accuracies, metrics, groups)}


def draw_accuracies(metrics: Metrics, groups: list[str]) -> Figure:
    """Return a plot of the accuracy with its interval and chance level, overall and in each of `groups`."""
    prefixes = {"": "(all)"} | {f"group/{name}/": truncate_label(name, 20) for name in groups[:_MAX_GROUPS]}
    figure = Figure(figsize=(COLUMN_WIDTH, 1.0 + 0.18 * len(prefixes)), layout="constrained")
    axes, positions = figure.subplots(), range(len(prefixes))
    values, lows, highs, chances = (
        [metrics[f"{prefix}accuracy{suffix}"] for prefix in prefixes]
        for suffix in ("", "_low", "_high", "_chance")
    )
    axes.hlines(positions, lows, highs, linewidth=1)
    axes.plot(values, positions, "o", markersize=4, label="accuracy, with its 95% interval")
    axes.plot(chances, positions, "|", color="0.15", markersize=9, label="chance")
    axes.set_yticks(positions, prefixes.values())
    axes.set(xlim=(-0.02, 1.02), ylim=(len(prefixes) - 0.5, -0.5))
    if len(groups) > _MAX_GROUPS:
        axes.set_title(f"The first {_MAX_GROUPS} of {len(groups):,} groups")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
