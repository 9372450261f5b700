"""Nearest neighbours by Euclidean distance, as scikit-learn's `KNeighborsClassifier`."""

import math

import numpy as np

from ..core.errors import ObjectloreError
from ..core.types import FloatArray, IntArray
from .splits import Splits

_CHUNK_ROWS = 512


def find_neighbours(vectors: FloatArray, splits: Splits, neighbour_count: int) -> IntArray:
    """Return the indices of each test row's nearest training rows, of shape (test rows, neighbour_count)."""
    if neighbour_count > (training_count := splits.training_counts[splits.test_rows].min()):
        reason = f"only {training_count} sources are left to train on"
        raise ObjectloreError(f"measure.neighbours={neighbour_count}, but {reason}.")
    x, test_x = (
        vectors[rows].astype(np.float64) for rows in (slice(splits.labelled_count), splits.test_rows)
    )
    squared_norms = (x * x).sum(axis=1)
    nearest = np.empty((len(test_x), neighbour_count), np.int64)
    for start in range(0, len(test_x), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        # Of shape (chunk, labelled rows). The test row's own norm changes no order.
        distances = squared_norms - 2 * test_x[rows] @ x.T
        distances[~splits.training_masks[splits.indices[splits.test_rows][rows]]] = np.inf
        nearest[rows] = np.argsort(distances, axis=1, kind="stable")[:, :neighbour_count]
    return nearest


def count_knn_votes(nearest: IntArray, labels: IntArray, class_count: int) -> FloatArray:
    """Return how many of each row's `nearest` rows are in each class.

    `labels` has the shape (..., labelled rows), and the result (..., test rows, class_count).
    """
    neighbour_labels = labels[..., nearest]  # (..., test rows, neighbours)
    shape = neighbour_labels.shape[:-1]
    cells = np.arange(math.prod(shape)).reshape(*shape, 1) * class_count + neighbour_labels
    counts = np.bincount(cells.ravel(), minlength=math.prod(shape) * class_count)
    return counts.reshape(*shape, class_count).astype(np.float64)
