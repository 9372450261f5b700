"""Gold and scores side by side."""

from typing import TYPE_CHECKING

import numpy as np

from ..core.types import FloatArray
from .gold import Gold

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Above these limits, rows are averaged by class, and only the largest classes are drawn.
_MAX_ROWS = 100
_MAX_COLUMNS = 40


def draw_relation_heatmap(gold: Gold, scores: FloatArray) -> Figure:
    """Return the weights of `gold` and the `scores`, of shape (sources, targets), as two heatmaps."""
    from ..figures.heatmaps import draw_heatmaps

    classes = gold.weights.argmax(axis=1)
    class_sizes = np.bincount(classes, minlength=len(gold.targets))
    columns = np.sort(np.argsort(-class_sizes, kind="stable")[:_MAX_COLUMNS])
    targets = [gold.targets[column] for column in columns]
    panels = {"Gold": gold.weights[:, columns], "Score": scores[:, columns]}
    note = f", {len(columns)} of {len(class_sizes)} targets" if len(columns) < len(class_sizes) else ""
    if len(gold.sources) <= _MAX_ROWS:
        rows = np.lexsort((-gold.weights.max(axis=1), classes))
        breaks = np.flatnonzero(np.diff(classes[rows])) + 1
        by_source = {title + note: values[rows] for title, values in panels.items()}
        return draw_heatmaps(by_source, [gold.sources[row] for row in rows], targets, breaks.tolist())
    shown_classes = [column for column in columns if class_sizes[column]]
    means = {}
    for title, values in panels.items():
        class_means = [values[classes == index].mean(axis=0) for index in shown_classes]
        means[f"{title}, mean by class{note}"] = np.array(class_means)
    return draw_heatmaps(means, [f"{gold.targets[c]} ({class_sizes[c]})" for c in shown_classes], targets)
