"""People's and the model's similarity matrices, and the model's map of the sources."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from ..core.types import BoolArray, Figures, FloatArray, IntArray
from ..figures.style import COLOURS, PAGE_WIDTH, add_axes_in_inches, truncate_label
from ..stats.auc import compute_centred_ranks
from .gold import Judgements
from .score_table import build_matrix, compute_choice_weights

_MAX_LABELLED_SOURCES = 40
# A sparser matrix is shown only for its best-connected sources, as its cells would be too small to see.
_MIN_DENSITY = 0.25
_MAX_MAP_LABELS = 150
# In inches, for labels of 5 points.
_CHARACTER_WIDTH, _LINE_HEIGHT = 0.045, 0.085


def get_similarity_figures(gold: Judgements, values: FloatArray, coordinates: pd.DataFrame | None) -> Figures:
    """Return the figures for the rows' `values`, and for a table of `build_map_table`."""
    figures: Figures = {"matrices.png": partial(draw_matrices, gold, values)}
    return figures if coordinates is None else figures | {"map.png": partial(draw_map, coordinates)}


def draw_matrices(gold: Judgements, values: FloatArray) -> Figure:
    """Return people's matrix beside the model's, both in the order of a clustering of people's."""
    if gold.has_trials:
        by_row = [np.tile([0.0, 0.0, 1.0], (len(values), 1)), compute_choice_weights(values)]
        scale = "proportion of trials in which the pair stays together"
    else:
        by_row = [100 * (compute_centred_ranks(x) / len(x) + 0.5) for x in (gold.get_similarities(), values)]
        scale = "percentile of similarity"
    people, model = (build_matrix(gold, row_values) for row_values in by_row)
    shown = _select_sources(~np.isnan(people))
    shown = shown[_order_by_clusters(people[np.ix_(shown, shown)])]
    labels = (
        [truncate_label(gold.sources[i], 20) for i in shown] if len(shown) <= _MAX_LABELLED_SOURCES else []
    )
    if len(shown) < len(gold.sources):
        scale += f"; the {len(shown)} best-connected of {len(gold.sources):,} sources"

    margin = 0.15 + _CHARACTER_WIDTH * max(map(len, labels), default=0)
    size = (PAGE_WIDTH - margin - 0.25) / 2
    figure = Figure(figsize=(PAGE_WIDTH, 0.5 + margin + size + 0.25))
    colours = colormaps["viridis"].with_extremes(bad="0.9")
    for index, (title, matrix) in enumerate({"people": people, "model": model}.items()):
        axes = add_axes_in_inches(figure, margin + index * (size + 0.15), 0.5 + margin, size, size)
        image = axes.imshow(matrix[np.ix_(shown, shown)], colours, vmin=0, vmax=1 if gold.has_trials else 100)
        axes.set_title(title, y=1)
        axes.set_xticks(range(len(labels)), labels, rotation=90)
        axes.set_yticks(range(0 if index else len(labels)), [] if index else labels)
        axes.tick_params(length=0, labelsize=5)
        axes.spines[:].set_visible(False)
    colorbar_axes = add_axes_in_inches(figure, margin + size / 2, 0.4, size + 0.15, 0.07)
    figure.colorbar(image, colorbar_axes, orientation="horizontal", label=f"{scale}; grey has no judgement")
    return figure


def _select_sources(known_mask: BoolArray) -> IntArray:
    """Return all sources of a dense matrix. From a sparse one, add the best-connected source in turn."""
    if len(known_mask) <= _MAX_LABELLED_SOURCES or known_mask.mean() >= _MIN_DENSITY:
        return np.arange(len(known_mask))
    # The fraction breaks ties between equal counts of links.
    links, selected = known_mask.mean(axis=1), list[int]()
    for _ in range(_MAX_LABELLED_SOURCES):
        selected.append(int(links.argmax()))
        links += known_mask[selected[-1]]
        links[selected] = -np.inf
    return np.array(selected)


def _order_by_clusters(similarities: FloatArray) -> IntArray:
    """Return the order of the leaves under average linkage. An unknown pair has the mean similarity."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    values = similarities[np.triu_indices(len(similarities), 1)]
    distances = np.nanmax(values) - np.where(np.isnan(values), np.nanmean(values), values)
    is_small = len(similarities) <= _MAX_LABELLED_SOURCES
    return np.asarray(leaves_list(linkage(distances.clip(min=0), "average", optimal_ordering=is_small)))


def draw_map(coordinates: pd.DataFrame) -> Figure:
    """Return a point for each source in `coordinates`, with a label wherever that covers no other label."""
    width, height, padding = PAGE_WIDTH, 5.0, np.array([0.55, 0.2])
    points = coordinates[["x", "y"]].to_numpy()
    # In inches, with one scale for both axes.
    available = np.array([width, height]) - 2 * padding
    points = (points - points.min(axis=0)) / max((np.ptp(points, axis=0) / available).max(), 1e-12)
    points += (np.array([width, height]) - points.max(axis=0)) / 2
    figure = Figure(figsize=(width, height + 0.2))
    axes = add_axes_in_inches(figure, 0, 0, width, height)
    axes.scatter(
        points[:, 0],
        points[:, 1],
        s=8 if len(points) <= _MAX_MAP_LABELS else 2,
        color=COLOURS[0],
        alpha=0.6,
        linewidths=0,
    )
    # Each label's centre and half its size.
    centres, extents = np.empty((0, 2)), np.empty((0, 2))
    for index in np.random.default_rng(0).permutation(len(points)):
        label = truncate_label(coordinates["source"].iloc[index], 20)
        extent = np.array([1.2 * _CHARACTER_WIDTH * len(label), 1.2 * _LINE_HEIGHT]) / 2
        for direction in (0, 1), (0, -1), (1, 0), (-1, 0):
            centre = points[index] + (extent + 0.02) * direction
            if (
                len(centres) < _MAX_MAP_LABELS
                and (np.abs(centres - centre) > extents + extent).any(axis=1).all()
            ):
                axes.text(centre[0], centre[1], label, fontsize=6, ha="center", va="center")
                centres, extents = np.vstack([centres, centre]), np.vstack([extents, extent])
                break
    count = "" if len(centres) == len(points) else f"; {len(centres)} of {len(points):,} are labelled"
    axes.set(xlim=(0, width), ylim=(0, height))
    axes.set_title(f"the model's map of the sources, by classical scaling{count}", y=0.99)
    axes.set_axis_off()
    return figure
