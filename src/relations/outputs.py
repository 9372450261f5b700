"""The last step of a measure, which depends on whether the targets compete for a source."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ..core.text import replace_underscores
from ..core.types import BoolArray, FloatArray, IntArray, Scores
from ..probes.ridge import HeldOutRidge
from ..probes.splits import Splits
from ..stats.accuracy import find_row_maxima
from ..stats.calibration import calibrate_scores, standardise_scores
from .predictor import Predictor, build_refittable_scores

# The weight of the ridge's predicted proportions, relative to the zero-shot scores.
_RIDGE_WEIGHT = 8.0
# A longer list of targets would take up too much of a model's context.
_MAX_PRIMER_CHARACTERS = 400
_MAX_PRINTED_PREDICTIONS = 20


@dataclass(frozen=True)
class OutputStep(ABC):
    """Everything in a measure that differs between a choice among `targets` and independent `targets`.

    `weights` and `scores` have the shape (sources, targets). `reference_mask` selects the sources from which
    a scale may be estimated.
    """

    targets: list[str]

    @abstractmethod
    def standardise(self, scores: FloatArray, reference_mask: BoolArray) -> FloatArray:
        """Return `scores` on a scale that is the same for all measures."""

    @abstractmethod
    def calibrate(self, scores: FloatArray, reference_mask: BoolArray) -> FloatArray:
        """Return the final scores of a zero-shot measure."""

    @abstractmethod
    def build_predictor(
        self, kernel: FloatArray | None, zero_shot_scores: FloatArray, notes: Sequence[str] = ()
    ) -> Predictor:
        """Return a predictor that adds a ridge regression on `kernel`, if given, to `zero_shot_scores`.

        `kernel` has the shape (sources, labelled sources). In both arrays the labelled sources come first.
        """

    @abstractmethod
    def get_strata(self, weights: FloatArray) -> IntArray:
        """Return each source's class, by which folds are stratified."""

    @abstractmethod
    def list_class_masks(self, weights: FloatArray) -> list[BoolArray]:
        """Return masks in the shape of `weights`. Each column is a class of which a probe needs examples."""

    @abstractmethod
    def find_training_sources(self, weights: FloatArray) -> BoolArray:
        """Return a mask of the sources that a probe can learn `targets` from."""

    def validate_training_weights(self, weights: FloatArray) -> None:  # noqa: B027  Overriding is optional.
        """Raise `Incompatible` if a probe cannot learn every target from `weights`."""

    def validate_words(self) -> None:  # noqa: B027  Overriding it is optional.
        """Raise `Incompatible` if a target cannot be put into a sentence."""

    def list_words(self, in_sentences: bool = True) -> list[str]:
        """Return the words for the target's slot: the targets, then any baselines for them."""
        return self.targets

    def subtract_baselines(self, values: FloatArray, in_sentences: bool = True) -> FloatArray:
        """Return a column for each target, from `values` with a column for each of `list_words`."""
        return values

    def build_primer(self) -> str:
        """Return a text that settles the sense of a source that follows it, or "" if there is none."""
        return ""

    def centre_target_vectors(self, vectors: FloatArray) -> FloatArray:
        """Return the `vectors` of `list_words` without the component that does not distinguish them."""
        return vectors

    def describe_predictions(self, words: list[str], scores: FloatArray) -> list[str]:
        """Return the notes that a run prints on the `scores` of the new `words`."""
        return []


class ChoiceOutput(OutputStep):
    """A relation's targets compete, so a source's scores are a distribution over them."""

    def standardise(self, scores: FloatArray, reference_mask: BoolArray) -> FloatArray:
        return standardise_scores(scores, reference_mask)

    def calibrate(self, scores: FloatArray, reference_mask: BoolArray) -> FloatArray:
        return calibrate_scores(scores, reference_mask)

    def build_predictor(
        self, kernel: FloatArray | None, zero_shot_scores: FloatArray, notes: Sequence[str] = ()
    ) -> Predictor:
        def predict(weights: FloatArray, splits: Splits) -> Scores:
            logits = zero_shot_scores[splits.test_rows]
            if kernel is None:
                return Scores(softmax(logits, axis=1))
            ridge = HeldOutRidge(kernel, splits)
            y = (weights / weights.sum(axis=1, keepdims=True)).T

            def refit(permutations: IntArray) -> FloatArray:
                predictions = ridge.predict_proportions(
                    y[:, permutations]
                )  # (targets, permutations, sources)
                return np.asarray(softmax(_RIDGE_WEIGHT * predictions + logits.T[:, None], axis=0))

            return build_refittable_scores(refit, splits)

        return Predictor(predict, notes)

    def get_strata(self, weights: FloatArray) -> IntArray:
        order = np.argsort([target.casefold() for target in self.targets], kind="stable")
        return np.asarray(weights[:, order].argmax(axis=1))

    def list_class_masks(self, weights: FloatArray) -> list[BoolArray]:
        return [find_row_maxima(weights)]

    def find_training_sources(self, weights: FloatArray) -> BoolArray:
        return np.asarray(weights.sum(axis=1) > 0)

    def build_primer(self) -> str:
        primer = ", ".join(map(replace_underscores, self.targets)) + ". "
        return primer if len(primer) <= _MAX_PRIMER_CHARACTERS else ""

    def centre_target_vectors(self, vectors: FloatArray) -> FloatArray:
        valid_vectors = vectors[~np.isnan(vectors).any(axis=1)].astype(np.float64)
        return vectors - valid_vectors.mean(axis=0) if len(valid_vectors) > 1 else vectors

    def describe_predictions(self, words: list[str], scores: FloatArray) -> list[str]:
        indices = np.flatnonzero(~np.isnan(scores).any(axis=1))
        parts = []
        for i in indices[:_MAX_PRINTED_PREDICTIONS]:
            best_targets = np.compress(scores[i] == scores[i].max(), self.targets)
            parts.append(f"{words[i]}: {' or '.join(best_targets)}")
        if len(indices) > len(parts):
            parts.append("…")
        return [f"best targets in predictions.csv: {'; '.join(parts)}"] if parts else []
