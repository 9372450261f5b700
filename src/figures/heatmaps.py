"""Matrices of gold and scores, drawn as heatmaps."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from ..core.types import FloatArray
from .style import COLUMN_WIDTH, PAGE_WIDTH, add_axes_in_inches, truncate_label


def draw_heatmaps(
    panels: Mapping[str, FloatArray], rows: Sequence[str], columns: Sequence[str], breaks: Sequence[int] = ()
) -> Figure:
    """Return a figure with a heatmap for each of `panels`, which maps titles to (rows, columns) matrices.

    The panels stand side by side, or are stacked if their labels would overlap. A horizontal line is drawn
    above each row index in `breaks`.
    """
    rows = [truncate_label(row, 26) for row in rows]
    columns = [truncate_label(column, 26) for column in columns]
    # In inches.
    character_width, line_height, colorbar_width = 0.056, 0.095, 0.62
    left, bottom = 0.2 + character_width * max(map(len, rows)), 0.2 + character_width * max(map(len, columns))
    required_width = left + len(panels) * (max(1.2, line_height * len(columns)) + colorbar_width)
    panel_columns = len(panels) if required_width <= PAGE_WIDTH else 1
    figure_width = COLUMN_WIDTH if required_width <= COLUMN_WIDTH else PAGE_WIDTH
    width, height = (figure_width - left) / panel_columns - colorbar_width, max(1.0, line_height * len(rows))
    panel_rows, panel_height = len(panels) // panel_columns, bottom + height + 0.25
    figure = Figure(figsize=(figure_width, panel_rows * panel_height))
    for i, (title, values) in enumerate(panels.items()):
        x = left + i % panel_columns * (width + colorbar_width)
        y = bottom + (panel_rows - 1 - i // panel_columns) * panel_height
        axes = add_axes_in_inches(figure, x, y, width, height)
        # The scale of proportions starts at 0. Otherwise nearly equal values would span all of it.
        are_proportions = values.min() >= 0 and abs(values.sum(axis=1) - 1).max() < 1e-6
        image = axes.pcolormesh(values, cmap="Blues", vmin=0 if are_proportions else None)
        axes.invert_yaxis()
        axes.set_title(title, y=1)
        axes.set_xticks([n + 0.5 for n in range(len(columns))], columns, rotation=90)
        row_labels = [] if i % panel_columns else rows
        axes.set_yticks([n + 0.5 for n in range(len(row_labels))], row_labels)
        axes.tick_params(length=0, labelsize=6)
        axes.hlines(breaks, 0, len(columns), color="0.3", linewidth=0.6)
        colorbar_axes = add_axes_in_inches(figure, x + width + 0.06, y, 0.08, min(height, 1.5))
        figure.colorbar(image, cax=colorbar_axes)
        colorbar_axes.tick_params(labelsize=6)
    return figure
