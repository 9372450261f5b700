"""Figures like those of Jones et al."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import stdtrit

from ..core.types import Figures, Metrics
from ..figures.style import COLUMN_WIDTH, PAGE_WIDTH, truncate_label

# Of more items, an even sample is drawn.
_MAX_LINES = 300


def _plot_conditions(axes: Axes, data: pd.DataFrame, column: str, conditions: list[str]) -> None:
    """Plot each item as a faint line, and each condition's mean over the items with its 95% interval."""
    items = data.pivot_table(index="item", columns="condition", values=column).reindex(columns=conditions)
    positions = np.arange(len(conditions))
    sample = items[:: 1 + len(items) // _MAX_LINES]
    alpha = min(0.3, 6 / max(1, len(sample)))
    axes.plot(positions, sample.T.to_numpy(), color="0.5", alpha=alpha, linewidth=0.8)
    for position, (_, values) in zip(positions, items.items(), strict=True):
        half_width = stdtrit(values.count() - 1, 0.975) * values.sem()
        axes.errorbar(position, values.mean(), half_width, fmt="o", capsize=4, linewidth=2, zorder=3)
    _label_conditions(axes, conditions)
    axes.set_xlim(-0.5, len(conditions) - 0.5)
    axes.set_ylabel(column)


def get_scenario_figures(scores: pd.DataFrame, metrics: Metrics, conditions: list[str]) -> Figures:
    """Return the figures for `scores`, which may have a mean `rating`. The reference leads `conditions`."""
    figures: Figures = {"conditions.png": partial(draw_scores, scores, conditions)}
    if "rating" in scores:
        figures["ratings.png"] = partial(draw_ratings, scores.dropna(subset="rating"), conditions)
    if "ratings/trials" in metrics:
        figures["variance.png"] = partial(draw_explained_variance, metrics, conditions)
    return figures


def _create_figure(condition_count: int, panel_count: int = 1) -> Figure:
    width = COLUMN_WIDTH if panel_count == 1 and condition_count <= 5 else PAGE_WIDTH
    return Figure(figsize=(width, 2.5), layout="constrained")


def _label_conditions(axes: Axes, conditions: list[str]) -> None:
    labels = [truncate_label(name, 18) for name in conditions]
    axes.set_xticks(np.arange(len(labels)), labels, rotation=45 if len(labels) > 3 else 0)


def draw_scores(scores: pd.DataFrame, conditions: list[str]) -> Figure:
    """Return a plot of `scores` by condition."""
    figure = _create_figure(len(conditions))
    axes = figure.subplots()
    _plot_conditions(axes, scores, "score", conditions)
    axes.set_title("Items, and means with 95% intervals")
    return figure


def draw_ratings(rated: pd.DataFrame, conditions: list[str]) -> Figure:
    """Return a plot of the `rated` scenarios' mean ratings by condition, beside their scores."""
    figure = _create_figure(len(conditions), panel_count=2)
    rating_axes, score_axes = figure.subplots(1, 2)
    _plot_conditions(rating_axes, rated, "rating", conditions)
    _plot_conditions(score_axes, rated, "score", conditions)
    rating_axes.set_title("People")
    score_axes.set_title("The model, axis inverted")
    score_axes.invert_yaxis()
    return figure


def draw_explained_variance(metrics: Metrics, conditions: list[str]) -> Figure:
    """Return a bar chart of the ratings' R² for the score and for the condition."""
    reference, *others = conditions
    figure = _create_figure(len(conditions))
    axes, positions = figure.subplots(), np.arange(len(others))
    for shift, name, label in (-0.2, "measure", "the model's score"), (0.2, "condition", "the condition"):
        axes.bar(positions + shift, [metrics[f"ratings/{c}/r2_{name}"] for c in others], 0.4, label=label)
    _label_conditions(axes, others)
    axes.set_xlabel(f"against {truncate_label(reference)}")
    axes.set_ylabel("share of the ratings' variance")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
