"""The dataset of people's similarity judgements."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from ..choices.questions import ChoiceQuestions
from ..compute.memory import require_memory
from ..core import limits
from ..core.errors import ObjectloreError, format_names
from ..core.hashing import data_digest
from ..core.settings import Columns, Language, Seed, configurable
from ..core.types import Dataset, Evaluation, Extractor, Measure, Scores
from ..data.sources import resolve_table_source
from ..definitions import Definitions, DefinitionSource
from ..lemmas import find_content_lemmas
from ..properties.gold import read_properties
from ..relations.annotations import read_covariates, read_groups
from ..relations.controls import Controls
from ..relations.gold import Gold, Selection
from ..relations.spans import View, build_word_spans
from ..templates.files import read_templates, validate_uses
from ..templates.sets import TemplateSet, is_english
from ..word_frequency import detect_non_english_language
from .direction import Scale
from .gold import Judgements
from .pair_evaluation import PairEvaluator
from .reading import Column, read_judgements, validate_size
from .trial_evaluation import TrialEvaluator

_DEFAULT_QUESTION = (
    "Which of these three objects is the odd one out?\n\n{choices}\n\nAnswer with its letter only."
)
_SOURCE_COVARIATES = ("frequency", "length")
# The peak memory of scoring and of the test, in float64 matrices of shape (sources, sources).
_PEAK_MATRICES = 6


@configurable
class Similarity(Dataset):
    """Rated pairs of sources, or odd-one-out trials.

    A measure's values are a similarity matrix of shape (sources, sources), in the order of `gold.sources`.
    For trials they may instead be a flat array, like `gold.members.ravel()`, that is highest for the odd one.
    """

    kind: ClassVar[str] = "similarity"

    path: Path | pd.DataFrame | None = None
    bundled: str | None = None
    columns: Columns[Column] = Field(default_factory=dict)
    # Whether the values are similarities or distances. None takes it from the table.
    scale: Scale | None = None
    definitions: DefinitionSource = None
    # An embedding for `measure=ridge` to learn.
    train: Path | pd.DataFrame | None = None
    template_file: Path | None = None
    templates: dict[str, Any] = Field(default_factory=dict)
    # The number of pairs or trials to use. None uses all.
    sample: Annotated[int, Field(ge=3, le=limits.MAX_TABLE_ROWS)] | None = None
    # A table of source and group, or a bundled relation.
    groups: str | Path | pd.DataFrame | None = None
    # `frequency`, `length` or columns of a list of pairs. None selects the first two.
    covariates: list[str] | None = None
    language: Language = "en"
    agreement: bool = True
    permutations: Annotated[int, Field(ge=1, le=100_000)] = 1000
    seed: Seed = 0
    objective: str | None = None

    @cached_property
    def gold(self) -> Judgements:
        """The pairs or the trials."""
        source = resolve_table_source(self.path, self.bundled)
        gold = read_judgements(source, self.columns, self.scale, self.covariates or ()).draw_sample(
            self.sample
        )
        validate_size(f"dataset.sample={self.sample}", gold)
        return gold

    @cached_property
    def embedding(self) -> Gold | None:
        """The table of `train`, with weights of shape (sources, dimensions)."""
        if self.train is None:
            return None
        embedding = read_properties(self.train, {}, Selection())
        if incomplete := list(np.compress(np.isnan(embedding.weights).any(axis=1), embedding.sources)):
            raise ObjectloreError(
                f"dataset.train lacks a dimension for {format_names(incomplete)}. Fill in every cell."
            )
        return embedding

    @cached_property
    def dictionary(self) -> Definitions:
        """The table of `definitions`."""
        return Definitions(self.definitions)

    @cached_property
    def _texts(self) -> dict[str, Any]:
        validate_uses(texts := self.templates | read_templates(self.template_file), ["source", "ask"])
        return texts

    @cached_property
    def _sentences(self) -> TemplateSet:
        texts = {"source": self._texts.get("source")}
        return TemplateSet(texts, None, None, self.language, agreement=self.agreement)

    @cached_property
    def questions(self) -> ChoiceQuestions:
        """The questions of `measure=ask`."""
        return ChoiceQuestions(self._texts, _DEFAULT_QUESTION, ["choices"])

    @cached_property
    def _non_english_language(self) -> str | None:
        if self.path is None or not is_english(self.language):
            return None
        return detect_non_english_language(list(map(self.dictionary.get_word, self.gold.sources)))

    @property
    def _source_language(self) -> str:
        return self._non_english_language or self.language

    def build_spans(self, model: Extractor, sources: Sequence[str]) -> View:
        """Return the spans of the word and of the definition of each of `sources`."""
        words = list(map(self.dictionary.get_word, sources))
        view = build_word_spans(
            model, self._sentences, "source", words, self._non_english_language, self.path
        )
        return self.dictionary.extend_spans(model, sources, view)

    def find_lemmas(self, source: str) -> set[str]:
        """Return the lemmas of the word of `source`. Sources that share one are related."""
        return find_content_lemmas(self.dictionary.get_word(source), self._source_language)

    @cached_property
    def controls(self) -> Controls:
        """What the evaluation controls for in each source. The pairs' own covariates are in `gold`."""
        sources, names = self.gold.sources, self.covariates
        if names is not None:
            names = [name for name in names if name not in self.gold.covariates]
            if unknown := [name for name in names if name not in _SOURCE_COVARIATES]:
                raise ObjectloreError(
                    f"dataset.covariates names {format_names(unknown)}. Give frequency, length or a column "
                    "of a list of pairs."
                )
        return Controls(
            {source: self.find_lemmas(source) for source in sources},
            None if self.groups is None else read_groups(self.groups, sources, None),
            read_covariates(names, sources, None, self._source_language, self.dictionary),
        )

    def _list_all_sources(self) -> list[str]:
        return list(dict.fromkeys([*self.gold.sources, *(self.embedding.sources if self.embedding else ())]))

    def digest(self) -> str:
        return self.gold.compute_digest()

    def side_inputs(self) -> dict[str, str]:
        gold, groups, embedding = self.gold, self.controls.groups, self.embedding
        inputs = {
            "groups": None if groups is None else groups.to_dict(),
            "covariates": {name: values.tolist() for name, values in gold.covariates.items()},
            "ratings": None if gold.ratings is None else gold.ratings.reset_index().to_numpy().tolist(),
            "train": embedding and [embedding.sources, embedding.weights.tolist()],
        }
        digests = {name: data_digest(value) for name, value in inputs.items() if value}
        return digests | self.dictionary.compute_digests(self._list_all_sources())

    def describe_input(self) -> list[str]:
        return [self.gold.reading, *([f"dataset.train: {self.embedding.reading}"] if self.embedding else [])]

    def wording(self) -> dict[str, list[str]]:
        return {"source": self._sentences.get_texts()["source"]} | self.questions.given

    def wording_used(self) -> dict[str, list[str]]:
        return self._sentences.get_used_texts() | self.questions.used

    def scored_by(self, measure: Measure, model: Extractor) -> Scores:
        count = len(self.gold.sources) + (len(self.embedding.sources) if self.embedding else 0)
        byte_count = 8 * count * (_PEAK_MATRICES * count + self.permutations)
        require_memory(byte_count, f"Similarity among {count:,} sources", "Use fewer, with dataset.sample.")
        scores = measure.score(model, self)
        if self._non_english_language:
            scores = scores.with_notes(
                f"the words look like {self._source_language!r}, so the controls use that language"
            )
        if getattr(measure, "learns", False):
            return scores.with_notes(*self.dictionary.describe_use(self._list_all_sources()))
        if self.embedding:
            scores = scores.with_notes("this measure learns nothing, so dataset.train is unused")
        return scores.with_notes(*self.dictionary.describe_use(self.gold.sources))

    def evaluate(self, scores: Scores) -> Evaluation:
        if self.gold.has_trials:
            return TrialEvaluator(self.controls).evaluate(self.gold, scores)
        return PairEvaluator(
            self.controls, self.permutations, self.seed, list(self.gold.covariates)
        ).evaluate(self.gold, scores)
