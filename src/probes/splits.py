"""Cross-validation splits: which rows are held out together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.errors import ObjectloreError
from ..core.types import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Splits:
    """Which labelled rows the prediction for each row is trained on. The labelled rows come first."""

    # Each row's split, of shape (rows,).
    indices: IntArray
    # Each split's training rows, of shape (splits, labelled rows).
    training_masks: BoolArray
    # The rows to predict: the labelled ones, or the new ones after them.
    test_rows: slice
    # A sparse mask of the pairs of labelled rows that are related, if those are excluded.
    related: Any = None

    @classmethod
    def from_folds(cls, folds: IntArray, new_count: int = 0) -> Splits:
        """Return splits that test each of `folds` or, if there are `new_count` new rows, only those."""
        training_masks = folds != np.arange(folds.max() + 2)[:, None]
        indices = np.append(folds, np.full(new_count, folds.max() + 1))
        return cls(indices, training_masks, slice(len(folds), None) if new_count else slice(len(folds)))

    def exclude_related(self, related: Any) -> Splits:
        """Return splits that train on no row which is `related` to one of their test rows.

        `related` is a sparse mask of rows × labelled rows. New rows are grouped by their related rows.
        """
        count, masks = self.labelled_count, self.training_masks.copy()
        rows, columns = related[:count].nonzero()
        masks[self.indices[rows], columns] = False
        excluded, new_indices = np.unique(related[count:].toarray(), axis=0, return_inverse=True)
        indices = np.append(self.indices[:count], len(masks) + new_indices)
        return Splits(indices, np.vstack([masks, ~excluded]), self.test_rows, related[:count])

    @property
    def labelled_count(self) -> int:
        return int(self.training_masks.shape[1])

    @property
    def tests_new_rows(self) -> bool:
        """Whether the test rows are the unlabelled ones."""
        return bool(self.test_rows.start == self.labelled_count)

    @cached_property
    def training_counts(self) -> IntArray:
        """The size of each row's training set."""
        return np.asarray(self.training_masks.sum(axis=1)[self.indices])

    def select(self, split_mask: BoolArray | bool = True) -> Iterator[tuple[IntArray, BoolArray]]:
        """Yield the indices of the test rows and the training mask, for each split in `split_mask`."""
        rows = np.arange(len(self.indices))[self.test_rows]
        has_test_rows = np.bincount(self.indices[rows], minlength=len(self.training_masks)) > 0
        for index in np.flatnonzero(has_test_rows & split_mask):
            yield rows[self.indices[rows] == index], self.training_masks[index]

    def sum_training_rows(self, values: FloatArray) -> FloatArray:
        """Return each test row's sum of `values` over its training rows, along the last axis."""
        excluded_sums = self._excluded_rows @ values.reshape(-1, self.labelled_count).T  # (test rows, ...)
        return np.asarray(
            values.sum(axis=-1, keepdims=True) - excluded_sums.T.reshape(*values.shape[:-1], -1)
        )

    @cached_property
    def _excluded_rows(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array(~self.training_masks)[self.indices[self.test_rows]]


def validate_fold_count(fold_count: int | None, row_count: int) -> None:
    """Raise `ObjectloreError` if `fold_count` exceeds `row_count`. None means leave-one-out."""
    if fold_count is not None and fold_count > row_count:
        raise ObjectloreError(f"measure.folds={fold_count}, but there are only {row_count} sources.")


def assign_folds(labels: IntArray, fold_count: int | None, seed: int) -> IntArray:
    """Return a fold index for each row, stratified by `labels`. `fold_count=None` selects leave-one-out."""
    if fold_count is None:
        return np.arange(len(labels))
    validate_fold_count(fold_count, len(labels))
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    folds = np.empty(len(labels), np.int64)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % fold_count
    return folds


def merge_small_components(groups: IntArray, related: Any, max_size: float) -> IntArray:
    """Return `groups`, with one index for each connected set of at most `max_size` `related` rows.

    Such a set then falls into one fold, where it costs the other folds no training rows.
    """
    from scipy.sparse.csgraph import connected_components

    _, components = connected_components(related, directed=False)
    first_groups = np.full(components.max() + 1, groups.max())
    np.minimum.at(first_groups, components, groups)
    return np.where(np.bincount(components)[components] <= max_size, first_groups[components], groups)


def iter_balanced_splits(labels: IntArray, splits: Splits, seed: int) -> Iterator[tuple[IntArray, BoolArray]]:
    """Yield `splits` with their training sets reduced to the same class counts.

    Otherwise a held-out row's class would be rarer in its training rows, which lowers a classifier's
    probability for it. A strongly regularised classifier would then have an AUC near 0.
    """
    generator = np.random.default_rng(seed)
    class_masks = [labels == label for label in np.unique(labels)]
    class_counts = []
    for class_mask in class_masks:
        # Only a split that tests a member of the class can bias its probability.
        member_splits = np.isin(
            np.arange(len(splits.training_masks)), splits.indices[: len(labels)][class_mask]
        )
        counts = [(class_mask & mask).sum() for _, mask in splits.select(member_splits)]
        class_counts.append(min(counts, default=len(labels)))
    for test_rows, training_mask in splits.select():
        balanced_mask = np.zeros(len(labels), bool)
        for class_mask, class_count in zip(class_masks, class_counts, strict=True):
            candidates = np.flatnonzero(class_mask & training_mask)
            balanced_mask[generator.choice(candidates, min(class_count, len(candidates)), replace=False)] = (
                True
            )
        yield test_rows, balanced_mask
