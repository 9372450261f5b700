"""Each property's scores against its gold."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..core.types import FloatArray
from ..relations.gold import Gold
from ..stats.auc import find_varying_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_PANELS, _MAX_GRID_COLUMNS = 20, 4
# In each direction.
_OUTLIER_COUNT = 2


def draw_scatter_plots(gold: Gold, scores: FloatArray) -> Figure:
    """Return a panel for each property of `gold` that varies, with its `scores` against its weights."""
    from matplotlib.figure import Figure

    from ..figures.style import COLUMN_WIDTH, PAGE_WIDTH, add_axes_in_inches, truncate_label

    columns = np.flatnonzero(find_varying_columns(gold.weights))
    shown = columns[:_MAX_PANELS]
    grid_columns = min(len(shown), 3 if len(shown) in (5, 6, 9) else _MAX_GRID_COLUMNS)
    grid_rows = math.ceil(len(shown) / grid_columns)
    figure_width = COLUMN_WIDTH if grid_columns == 1 else PAGE_WIDTH
    # In inches: the space for the figure's labels, and for each panel's ticks and title.
    margin, ticks, title = 0.22, 0.36, 0.22
    width = (figure_width - margin - 0.08) / grid_columns
    height = min(width, 2.4)
    figure = Figure(figsize=(figure_width, grid_rows * height + margin))
    for index, column in enumerate(shown):
        left = margin + index % grid_columns * width
        bottom = margin + (grid_rows - 1 - index // grid_columns) * height
        axes = add_axes_in_inches(figure, left + ticks, bottom + title, width - ticks, height - 2 * title)
        rows = ~np.isnan(gold.weights[:, column])
        _draw_panel(axes, gold.weights[rows, column], scores[rows, column], np.compress(rows, gold.sources))
        axes.set_title(truncate_label(gold.targets[column], 26), y=1)
    suffix = f" (the first {len(shown)} of {len(columns)} properties)" if len(shown) < len(columns) else ""
    figure.supxlabel(f"Gold{suffix}", fontsize=7, y=0.04 / figure.get_figheight())
    figure.supylabel("Score", fontsize=7, x=0.04 / figure_width)
    return figure


def _draw_panel(axes: Axes, gold: FloatArray, scores: FloatArray, names: NDArray[np.str_]) -> None:
    """Plot `scores` against `gold`, and label the sources with the largest standardised residuals."""
    from ..figures.style import COLOURS, truncate_label

    axes.locator_params(nbins=4)
    x, levels = gold, np.unique(gold)
    if len(levels) == 2:  # yes or no: two bands
        x = gold + np.ptp(levels) * np.random.default_rng(0).uniform(-0.15, 0.15, len(gold))
        axes.set_xticks(levels)
    is_dense = len(gold) > 200
    axes.scatter(x, scores, s=6, alpha=0.8 if len(gold) < 200 else 0.35, linewidths=0, rasterized=is_dense)
    residuals = (scores - scores.mean()) / (scores.std() or 1) - (gold - gold.mean()) / gold.std()
    for sign in (1, -1):
        largest = np.argsort(-sign * residuals, kind="stable")[:_OUTLIER_COUNT]
        outliers = largest[sign * residuals[largest] > 0]
        axes.scatter(x[outliers], scores[outliers], s=8, color=COLOURS[1], linewidths=0)
        # One above the other, so that neighbours' names do not collide.
        for step, i in enumerate(sorted(outliers, key=lambda i: scores[i])):
            side = 1 if x[i] < (x.min() + x.max()) / 2 else -1
            offset, align = (4 * side, 7 * step - 5), "left" if side > 0 else "right"
            label, point = truncate_label(str(names[i]), 14), (x[i], scores[i])
            axes.annotate(label, point, offset, textcoords="offset points", ha=align, fontsize=6)
