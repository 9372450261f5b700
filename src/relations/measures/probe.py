"""Measures that train a probe on some sources' gold, and score the sources that it has not seen."""

from abc import abstractmethod
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from ...compute.memory import require_memory
from ...core import limits
from ...core.errors import Incompatible, ObjectloreError, format_names
from ...core.progress import track_progress
from ...core.settings import Folds, Seed, configurable
from ...core.types import Ability, BoolArray, Extractor, FloatArray, Refit, Scores
from ...probes.splits import validate_fold_count
from ..dataset import RelationMeasure, Relations
from ..predictor import Predictor
from ..related import merge_keys
from .probe_task import ProbeTask

# Smaller folds leave too few permutations that keep each source in its fold.
_MIN_BLOCK_SIZE = 3
# A mask of the sources that the model can encode, and the predictor for those.
PreparedProbe = tuple[BoolArray, Predictor]


@configurable
class Probe(RelationMeasure):
    """The base class of a trained measure. A subclass implements `prepare`.

    `folds=None` selects leave-one-out. With `control`, the probe is also trained on `shuffles` permutations
    of the gold. With `exclude_related`, it never trains on a source that shares a content word with the one
    that it predicts.
    """

    needs = frozenset({Ability.VECTORS})
    learns = True

    folds: Folds | None = None
    exclude_related: bool = True
    control: bool = False
    shuffles: Annotated[int, Field(ge=1, le=1000)] = 20
    seed: Seed = 0

    def check(self, dataset: Relations) -> None:
        source_count = len(dataset.gold.sources)
        if self.uses_model and source_count > limits.MAX_PROBE_SOURCES:
            raise Incompatible(
                f"a probe takes at most {limits.MAX_PROBE_SOURCES:,} sources, not {source_count:,}; "
                "dataset.sample takes a part of them"
            )
        byte_count = 8 * self.count_square_matrices(dataset) * source_count**2
        hint = "Take a part of them with dataset.sample."
        require_memory(byte_count, f"This measure on {source_count:,} sources", hint)
        dataset.output.validate_training_weights(dataset.training.gold.weights)
        validate_fold_count(self.folds, source_count)

    def count_square_matrices(self, dataset: Relations) -> float:
        """Return the peak memory on `dataset`, in matrices of shape (sources, sources)."""
        return 0

    @abstractmethod
    def prepare(self, model: Extractor, dataset: Relations, vectors: FloatArray) -> PreparedProbe:
        """Do the work that needs no labels. Return a mask of the encodable sources, and their predictor.

        `vectors` holds each source's mean over its templates. It has no columns if `model` has no vectors.
        """

    def score(self, model: Extractor, dataset: Relations) -> Scores:
        task = ProbeTask(self, model, dataset)
        scores = task.predict(task.weights)
        shuffled = self._shuffle(task.weights)
        controls = [(gold, task.predict(gold).values[task.valid_mask]) for gold in shuffled]
        scores = replace(scores, refit=self._select_refit(scores.refit), controls=controls)
        return replace(scores, duplicates=task.first_duplicates).with_notes(*task.notes)

    def score_new(self, model: Extractor, dataset: Relations, words: list[str]) -> FloatArray:
        """A new word is not evaluated, so its related sources are trained on too."""
        task = ProbeTask(self, model, dataset.with_new_sources(words))
        scores = task.predict(task.weights, new=True)
        return scores.values if scores.predicted_gold is None else scores.predicted_gold

    def transfer(self, model: Extractor, training: Relations, dataset: Relations) -> Scores:
        """Return the scores of `dataset`. A source that is also in `training` gets its held-out score."""
        self.check(training)
        merged = training.with_new_sources(dataset.gold.sources)
        merged.source_keys = merge_keys(training.source_keys, dataset.source_keys)
        task, training_count = ProbeTask(self, model, merged, evaluates_new=True), len(training.gold.sources)
        duplicates, valid_mask = task.first_duplicates[training_count:], task.valid_mask[training_count:]
        shared_mask = (duplicates < training_count) & task.valid_mask[duplicates] & valid_mask

        def predict(weights: FloatArray) -> Scores:
            scores = task.predict(weights, new=True)
            if shared_mask.any():
                held_out, rows = task.predict(weights), duplicates[shared_mask]
                scores.values[shared_mask] = held_out.values[rows]
                if scores.predicted_gold is not None and held_out.predicted_gold is not None:
                    scores.predicted_gold[shared_mask] = held_out.predicted_gold[rows]
            # With no shared or related source, the scores are independent of this gold.
            trained = bool(shared_mask.any()) or task.has_related_new_sources
            return Scores(scores.values, trained=trained, predicted_gold=scores.predicted_gold)

        test_weights, shuffled = dataset.gold.weights[valid_mask], self._shuffle(task.weights)
        controls = [(test_weights, predict(weights).values[valid_mask]) for weights in shuffled]
        note = f"trained on the {len(task.weights)} sources of dataset.train"
        if shared_mask.any():
            note += f"; those in both tables ({shared_mask.sum()}) are held out when they are judged"
        return replace(predict(task.weights), controls=controls, duplicates=duplicates).with_notes(
            *task.notes, note
        )

    def copy_for_template(self) -> Probe:
        probe = copy(self)
        probe.control = False
        return probe

    def _shuffle(self, weights: FloatArray) -> Iterator[FloatArray]:
        """Yield the row permutations of `weights` for the control, or nothing if that is off."""
        if self.control:
            generator = np.random.default_rng([self.seed, 1])
            with track_progress(self.shuffles, "Training on shuffled labels") as advance:
                for _ in range(self.shuffles):
                    yield generator.permutation(weights)
                    advance(1)

    def _select_refit(self, refit: Refit | None) -> Refit | None:
        """Stratified folds depend on the gold, so a permutation must stay within each fold."""
        if refit is None:
            return None
        if self.folds is None:
            return Refit(refit.scores, np.zeros_like(refit.blocks))
        return refit if np.bincount(refit.blocks).min() >= _MIN_BLOCK_SIZE else None


def find_valid_rows(features: FloatArray, dataset: Relations) -> BoolArray:
    """Return a mask of the rows of `features` without NaN. Three or more of them must be labelled."""
    valid_mask = ~np.isnan(features).any(axis=1)
    if (count := np.count_nonzero(valid_mask & dataset.gold.labelled_mask)) < 3:
        names = format_names(dataset.gold.sources)
        raise ObjectloreError(f"A probe needs three or more sources, and the model knows {count} of {names}.")
    return np.asarray(valid_mask)
