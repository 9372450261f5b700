"""A probe's predictor and splits for one model and dataset."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, ClassVar, Protocol

import numpy as np

from ...core.errors import ObjectloreError
from ...core.types import Ability, BoolArray, Extractor, FloatArray, IntArray, Scores
from ...probes.splits import Splits, assign_folds, merge_small_components
from ..dataset import Relations
from ..predictor import Predictor
from ..related import find_related_pairs
from .shared_vectors import find_first_duplicates, validate_distinct_vectors

_MIN_TRAINING_PROPORTION = 0.1


class ProbeSettings(Protocol):
    """The members of a `Probe` that a task uses."""

    uses_model: ClassVar[bool]
    folds: int | None
    exclude_related: bool
    seed: int

    def prepare(
        self, model: Extractor, dataset: Relations, vectors: FloatArray
    ) -> tuple[BoolArray, Predictor]: ...


class ProbeTask:
    """Trains `probe` on the labelled sources of `dataset`, or on a permutation of their `weights`.

    With `evaluates_new`, the unlabelled sources are a test set, whose related sources are excluded too.
    """

    def __init__(
        self, probe: ProbeSettings, model: Extractor, dataset: Relations, evaluates_new: bool = False
    ) -> None:
        self._probe, self._dataset, gold = probe, dataset, dataset.gold
        vectors: FloatArray = np.empty((len(gold.sources), 0))
        if probe.uses_model and Ability.VECTORS in model.abilities():
            vectors = dataset.vectors(model, "source").mean(axis=1)
        self.valid_mask, self._predictor = probe.prepare(model, dataset, vectors)
        self.first_duplicates = find_first_duplicates(gold.sources, vectors)
        training_mask = self.valid_mask & gold.labelled_mask
        # Duplicates share a fold, or each would train on its own copy.
        self.weights, self._groups = gold.weights[training_mask], self.first_duplicates[training_mask]
        validate_distinct_vectors(gold.select_sources(training_mask), self._groups, dataset.output)
        if len(np.unique(self._groups)) < 3:
            raise ObjectloreError("A probe needs three or more sources that the model can tell apart.")
        self._related = self._find_related(evaluates_new) if probe.exclude_related else None
        if probe.folds is not None:
            self._groups = self._build_fold_groups(probe.folds)
        self.notes = [*self._predictor.notes, *self._describe_exclusions()]

    @property
    def has_related_new_sources(self) -> bool:
        """Whether training sources are excluded for some unlabelled source."""
        return self._related is not None and self._related[len(self.weights) :].nnz > 0

    def predict(self, weights: FloatArray, new: bool = False) -> Scores:
        """Return the held-out scores of the labelled sources or, with `new`, those of the other sources.

        A source that the model cannot encode gets NaN.
        """
        valid_mask = self.valid_mask[self._dataset.gold.labelled_mask != new]
        scores = Scores(weights[:0])
        if valid_mask.any():
            test_rows = slice(len(weights), None) if new else slice(len(weights))
            scores = self._predictor.predict(
                weights, replace(self._build_splits(weights), test_rows=test_rows)
            )
        predicted = None if scores.predicted_gold is None else _expand_rows(scores.predicted_gold, valid_mask)
        return replace(scores, values=_expand_rows(scores.values, valid_mask), predicted_gold=predicted)

    def _build_splits(self, weights: FloatArray) -> Splits:
        _, first_rows, groups = np.unique(self._groups, return_index=True, return_inverse=True)
        strata = self._dataset.output.get_strata(weights[first_rows])
        folds = assign_folds(strata, self._probe.folds, self._probe.seed)[groups]
        splits = Splits.from_folds(folds, int(self.valid_mask.sum()) - len(weights))
        if self._related is None:
            return splits
        splits = splits.exclude_related(self._related)
        if (count := splits.training_counts.min()) < _MIN_TRAINING_PROPORTION * len(weights):
            raise ObjectloreError(
                f"Without a fold and its related sources, only {count} of {len(weights)} sources are left to "
                "train on. Use more measure.folds or none, or set measure.exclude_related=false."
            )
        return splits

    def _find_related(self, evaluates_new: bool) -> Any:
        """Return a sparse mask of the valid sources × the valid labelled sources."""
        gold, keys = self._dataset.gold, list[Collection[str]]()
        labelled_mask = gold.labelled_mask
        # A new source that is a duplicate of a labelled one gets that one's held-out score.
        is_evaluated = labelled_mask | (evaluates_new & ~labelled_mask[self.first_duplicates])
        for row in np.flatnonzero(self.valid_mask):
            keys.append(self._dataset.source_keys[gold.sources[row]] if is_evaluated[row] else ())
        return find_related_pairs(keys, len(self.weights))

    def _build_fold_groups(self, fold_count: int) -> IntArray:
        """Return an index for each set of sources that share a fold. Their names' case does not affect it."""
        sources = self._dataset.gold.sources
        _, groups = np.unique([sources[row].casefold() for row in self._groups], return_inverse=True)
        if self._related is None:
            return groups
        count = len(groups)
        return merge_small_components(groups, self._related[:count], count / fold_count)

    def _describe_exclusions(self) -> list[str]:
        if self._related is None:
            return ["measure.exclude_related=false: the probe also trains on sources that share a word"]
        count = len(self.weights)
        related_count = np.count_nonzero(self._related[:count].sum(axis=1) > 1)
        note = f"{related_count:,} of {count:,} sources have related ones, which their probes do not train on"
        return [note] if related_count else []


def _expand_rows(values: FloatArray, valid_mask: BoolArray) -> FloatArray:
    """Return `values` with a row of NaN inserted wherever `valid_mask` is False."""
    expanded = np.full((len(valid_mask), values.shape[1]), np.nan)
    expanded[valid_mask] = values
    return expanded
