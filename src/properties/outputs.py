"""The last step of a measure on properties, each of which is scored independently of the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import Incompatible, ObjectloreError, format_names
from ..core.setting_syntax import format_mapping_setting
from ..core.types import BoolArray, FloatArray, IntArray, Scores
from ..relations.outputs import OutputStep
from ..relations.predictor import Predictor
from ..stats.calibration import standardise_columns
from ..templates.sets import is_english
from .ridge import build_rank_predictor

# They apply to any object. Chosen on half of the sources of Forbes et al.'s and THINGSplus's tables.
_DEFAULT_NEUTRAL_WORDS = ["good", "different", "common"]


@dataclass(frozen=True)
class PropertyOutput(OutputStep):
    """A rare source makes every sentence unlikely, so a property's score is taken relative to a baseline.

    The baseline is the property's entry in `opposites` or, in sentences, the mean over `neutral_words`.
    """

    opposites: dict[str, str]
    neutral_words: list[str] | None
    language: str
    # The targets that are headers such as `Q1` or `Conc.M`, and no words.
    codes: Sequence[str] = ()

    def standardise(self, scores: FloatArray, reference_mask: BoolArray) -> FloatArray:
        return standardise_columns(scores, reference_mask)

    calibrate = standardise

    def build_predictor(
        self, kernel: FloatArray | None, zero_shot_scores: FloatArray, notes: Sequence[str] = ()
    ) -> Predictor:
        if kernel is not None:
            return build_rank_predictor(kernel, zero_shot_scores, notes)
        return Predictor(lambda _, splits: Scores(zero_shot_scores[splits.test_rows]), notes)

    def get_strata(self, weights: FloatArray) -> IntArray:
        return np.zeros(len(weights), int)

    def list_class_masks(self, weights: FloatArray) -> list[BoolArray]:
        """A class is the sources that differ from one end of a property's scale."""
        return [weights > np.fmin.reduce(weights, axis=0), weights < np.fmax.reduce(weights, axis=0)]

    def find_training_sources(self, weights: FloatArray) -> BoolArray:
        return np.asarray(~np.isnan(weights).all(axis=1))

    def validate_training_weights(self, weights: FloatArray) -> None:
        if sparse_targets := list(np.compress(np.isfinite(weights).sum(axis=0) < 3, self.targets)):
            raise Incompatible(
                f"a probe cannot learn {format_names(sparse_targets)} from fewer than three values; "
                "dataset.targets names the properties to keep"
            )

    def validate_words(self) -> None:
        if self.codes:
            setting = format_mapping_setting("dataset.targets", dict.fromkeys(self.codes[:3], "WORDS"))
            reason = f"{format_names(self.codes)} is no word that can be put into a sentence"
            raise Incompatible(f"{reason}. Give the words for each property to read, as in {setting}")

    def list_words(self, in_sentences: bool = True) -> list[str]:
        if in_sentences:
            self.validate_words()
        baselines = [word for target in self.targets for word in self._list_baselines(target, in_sentences)]
        return list(dict.fromkeys([*self.targets, *baselines]))

    def subtract_baselines(self, values: FloatArray, in_sentences: bool = True) -> FloatArray:
        words, result = self.list_words(in_sentences), values[:, : len(self.targets)].copy()
        for column, target in enumerate(self.targets):
            if baselines := self._list_baselines(target, in_sentences):
                result[:, column] -= values[:, [words.index(word) for word in baselines]].mean(axis=1)
                if np.isnan(result[:, column]).all() and not np.isnan(values[:, column]).all():
                    raise ObjectloreError(
                        f"The model does not know all of {format_names(baselines)}, with which {target!r} is "
                        "compared. Give other words in dataset.opposites or dataset.neutral."
                    )
        return result

    def _list_baselines(self, target: str, in_sentences: bool) -> list[str]:
        if target in self.opposites:
            return [self.opposites[target]]
        if not in_sentences:
            return []
        if self.neutral_words is None and not is_english(self.language):
            raise Incompatible(
                f"{target!r} has nothing to be compared with in this language. Give its opposite in "
                f"dataset.opposites, or words such as {format_names(_DEFAULT_NEUTRAL_WORDS)} as "
                "dataset.neutral"
            )
        if baselines := [word for word in self.neutral_words or _DEFAULT_NEUTRAL_WORDS if word != target]:
            return baselines
        raise Incompatible(f"dataset.neutral must hold another word than the property {target!r}")
