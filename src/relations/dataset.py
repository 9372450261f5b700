"""A relation between sources and targets. Its rows are all pairs, source by source."""

from collections.abc import Collection, Hashable
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args

import numpy as np
import pandas as pd
from pydantic import Field, StringConstraints

from ..compute.memory import require_memory
from ..core import limits
from ..core.errors import Incompatible, ObjectloreError, format_names
from ..core.hashing import data_digest
from ..core.progress import track_progress
from ..core.settings import Columns, Language, Seed, Statistics, configurable
from ..core.types import Ability, Dataset, Evaluation, Extractor, FloatArray, Measure, Scores
from ..data.downloads import Download
from ..data.sources import DATA_DIRECTORY, resolve_table_source
from ..definitions import Definitions, DefinitionSource
from ..lemmas import find_content_lemmas
from ..tables.table import NO_COLUMN
from ..templates.sets import TemplateSet, is_english
from ..templates.template import Template
from ..word_frequency import detect_non_english_language
from .annotations import read_covariates, read_groups, read_source_column
from .controls import Controls
from .evaluation import Henlein2022Evaluator, RelationEvaluator
from .gold import Column, Gold, Selection, read_gold, sample_sources, select_targets, with_released_weights
from .metrics import compute_frequency_correlations
from .outputs import ChoiceOutput, OutputStep
from .prediction import build_prediction_table, describe_prediction_limits, read_words
from .spans import View, build_word_spans, embed_words

Slot = Literal["source", "target"]
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


@configurable
class Relations(Dataset):
    """Sources with a weight for each of several competing targets, such as objects and rooms."""

    kind: ClassVar[str] = "relations"
    confusable_kinds: ClassVar[tuple[str, ...]] = ("properties",)
    # Whether the default templates treat a target as an adjective.
    adjective_targets: ClassVar[bool] = False

    cache_dir: Path
    path: Path | pd.DataFrame | None = None
    bundled: str | None = None
    released: Download | None = None
    columns: Columns[Column] = Field(default_factory=dict)
    # The targets to read. None reads all.
    targets: list[Word] | None = None
    template: Any = None
    template_file: Path | None = None
    templates: dict[str, Any] = Field(default_factory=dict)
    language: Language = "en"
    # Whether English mass nouns and plurals go without `a`, and plurals take `are`.
    agreement: bool = True
    # The slots whose tokens a masked model hides all at once.
    mask_whole: list[Slot] = Field(default_factory=list)
    # The number of sources to use. None uses all.
    sample: Annotated[int, Field(ge=3, le=limits.MAX_TABLE_ROWS)] | None = None
    # With this order of the targets, a probe's tied vote goes to the first. Otherwise it is shared.
    tie_order: list[str] | None = None
    # New words to score, and a separate training table for a probe.
    predict: list[str] | Path | pd.DataFrame | None = None
    train: Path | pd.DataFrame | None = None
    # `things`, or a table that gives sources their words and definitions.
    definitions: DefinitionSource = None
    # A column, a table of source and group, or a bundled relation. Scores are also evaluated within groups.
    groups: str | Path | pd.DataFrame | None = None
    # Columns, `frequency` or `length`. None selects the last two.
    covariates: list[str] | None = None
    # A column. Sources with the same value in it are related.
    cluster_by: str | None = None
    # Whether each template is also scored alone. None leaves it to the measure.
    compare_templates: bool | None = None
    frequency: bool = False
    permutations: Annotated[int, Field(ge=1, le=100_000)] = 1000
    seed: Seed = 0
    statistics: Statistics = "default"
    objective: str | None = None

    @cached_property
    def gold(self) -> Gold:
        """The sources, the targets and the weights of shape (sources, targets)."""
        # With two tables, a column's name may be meant for the other.
        named_columns = [key for key, name in self.columns.items() if name != NO_COLUMN]
        source = resolve_table_source(self.path, self.bundled)
        gold = self._read_gold(
            source, self._build_selection([] if self.train is None else named_columns, self.sample)
        )
        if self.tie_order is not None and sorted(self.tie_order) != gold.targets:
            targets = format_names(gold.targets)
            raise ObjectloreError(f"dataset.tie_order must list each target once: {targets}.")
        if self.released:
            gold = with_released_weights(gold, self.released.fetch(self.cache_dir))
        return sample_sources(gold, self.sample)

    def _read_gold(self, source: Path | pd.DataFrame, selection: Selection) -> Gold:
        return read_gold(source, self.columns, selection)

    def _build_selection(self, shared_roles: Collection[str], sample_size: int | None) -> Selection:
        controls = [self.groups, self.cluster_by, *(self.covariates or ())]
        targets = self.targets if isinstance(self.targets, dict) else {key: key for key in self.targets or ()}
        return Selection(
            shared_roles, [name for name in controls if isinstance(name, str)], targets, sample_size
        )

    @cached_property
    def dictionary(self) -> Definitions:
        """The table of `definitions`."""
        return Definitions(self.definitions)

    def list_source_words(self) -> list[str]:
        """Return the word that stands for each source in a sentence."""
        return list(map(self.dictionary.get_word, self.gold.sources))

    @cached_property
    def _clusters(self) -> dict[Hashable, str | float]:
        if self.cluster_by is None:
            return {}
        return read_source_column(
            self.gold.table, self.gold.sources, self.cluster_by, "dataset.cluster_by"
        ).to_dict()

    @cached_property
    def source_keys(self) -> dict[str, set[str]]:
        """For each labelled source, its lemmas and its cluster. Sources that share one are related."""
        keys = {}
        for source in compress(self.gold.sources, self.gold.labelled_mask):
            cluster = {f"{self.cluster_by}={self._clusters[source]}"} if source in self._clusters else set()
            word = self.dictionary.get_word(source)
            keys[source] = find_content_lemmas(word, self._source_language) | cluster
        return keys

    @cached_property
    def controls(self) -> Controls:
        """What the evaluation controls for."""
        table, sources = self.gold.table, self.gold.sources
        groups = None if self.groups is None else read_groups(self.groups, sources, table)
        covariates = read_covariates(self.covariates, sources, table, self._source_language, self.dictionary)
        return Controls(self.source_keys, groups, covariates)

    @cached_property
    def output(self) -> OutputStep:
        """The last step of every measure on this dataset."""
        return ChoiceOutput(self.gold.targets)

    @cached_property
    def sentences(self) -> TemplateSet:
        """The templates, by their use."""
        texts = self.templates, self.template_file, self.template
        return TemplateSet(*texts, self.language, self.adjective_targets, self.agreement)

    @cached_property
    def training(self) -> Relations:
        """The dataset that a probe learns from: this one, or `train` with the same templates."""
        if self.train is None:
            return self
        source = self.train
        if isinstance(source, Path) and not source.expanduser().exists():
            bundled_path = DATA_DIRECTORY / f"{source}.csv"
            source = bundled_path if bundled_path.is_file() else source
        training = replace(self, path=source, train=None, predict=None)
        training.dictionary = self.dictionary
        training.gold = select_targets(
            self._read_gold(source, self._build_selection(get_args(Column), None)), self.output
        )
        if not (self.cluster_by and training.gold.table and training.gold.table.has(self.cluster_by)):
            training.cluster_by = None
        return training

    @cached_property
    def _new_words(self) -> list[str]:
        """The words of `predict`."""
        return [] if self.predict is None else read_words(self.predict, self.columns, len(self.gold.targets))

    def with_new_sources(self, words: list[str]) -> Relations:
        """Return a copy with `words` appended to the sources, and NaN as their weights."""
        extended = copy(self)
        extended._non_english_language, extended.source_keys = self._non_english_language, self.source_keys
        weights = np.vstack([self.gold.weights, np.full((len(words), len(self.gold.targets)), np.nan)])
        extended.gold = Gold([*self.gold.sources, *words], self.gold.targets, weights)
        return extended

    def _select_template(self, use: str, template: Template) -> Relations:
        """Return a copy that has `template` as its only one for `use`."""
        selected = copy(self)
        selected.sentences = self.sentences.select_template(use, template)
        selected.training = selected if self.train is None else self.training._select_template(use, template)
        return selected

    def side_inputs(self) -> dict[str, str]:
        controls, inputs = self.controls, dict[str, object]()
        inputs["dataset.predict"] = self._new_words
        inputs["groups"] = None if controls.groups is None else controls.groups.to_dict()
        inputs["covariates"] = self.covariates and controls.covariates.to_dict()
        inputs["cluster_by"] = self._clusters
        digests = {name: data_digest(value) for name, value in inputs.items() if value}
        digests |= self.dictionary.compute_digests(self._list_evaluated_sources())
        # The entries of new words affect only predictions.csv.
        if self.definitions is not None and self._new_words:
            names = [*self.gold.sources, *self._new_words]
            digests["dataset.predict"] = data_digest(
                [self._new_words, self.dictionary.compute_digests(names)]
            )
        return digests | ({} if self.train is None else {"train": self.training.digest()})

    def _list_evaluated_sources(self) -> list[str]:
        """Return the sources of the gold and of any training table."""
        return list(dict.fromkeys([*self.gold.sources, *self.training.gold.sources]))

    def digest(self) -> str:
        content = [self.gold.sources, self.gold.targets, self.gold.weights.tolist()]
        if self.gold.errors is not None:
            content.append(self.gold.errors.tolist())
        return data_digest(content)

    def describe_input(self) -> list[str]:
        lines = [] if self.train is None else [f"dataset.train: {self.training.gold.reading}"]
        return [self.gold.reading, *lines] if self.gold.reading else []

    def wording(self) -> dict[str, list[str]]:
        return self.sentences.get_texts()

    def wording_used(self) -> dict[str, list[str]]:
        return self.sentences.get_used_texts()

    def get_pair_templates(self, use: str, model: Extractor) -> list[Template]:
        """Return the templates for `use`. For a masked `model`, each ends in punctuation."""
        if Ability.MASKED in model.abilities():
            return [template.add_full_stop() for template in self.sentences[use]]
        return self.sentences[use]

    def list_pairs(self) -> list[dict[str, str]]:
        """Return the slots' values for each source with each of `output.list_words`, source by source."""
        words = self.output.list_words()
        return [
            {"source": source, "target": target} for source in self.list_source_words() for target in words
        ]

    def list_contexts(self, template: Template | None = None) -> list[str]:
        """Return the source's definition as a prefix for each of `list_pairs`, or "" where there is none.

        A `template` gets none unless the target follows the source. Otherwise the pair is judged by the
        source's probability, and the prefix would reveal the source.
        """
        is_used = template is None or template.slots == ["source", "target"]
        contexts = [self.dictionary.format_context(source) if is_used else "" for source in self.gold.sources]
        target_count = len(self.output.list_words())
        return [context for context in contexts for _ in range(target_count)]

    def build_spans(self, model: Extractor, role: str) -> View:
        """Return the spans of each word of `role` in each of its templates or, for static vectors, alone.

        The spans of a source's definition follow those of its word.
        """
        words = self.list_source_words() if role == "source" else self.output.list_words(in_sentences=False)
        if role == "target" and Ability.CONTEXT in model.abilities():
            self.output.validate_words()
        view = build_word_spans(model, self.sentences, role, words, self._non_english_language, self.path)
        return self.dictionary.extend_spans(model, self.gold.sources, view) if role == "source" else view

    @property
    def _source_language(self) -> str:
        """The language of the lemmas and frequencies. Static vectors run without `language` being set."""
        return (self._non_english_language if is_english(self.language) else None) or self.language

    @cached_property
    def _non_english_language(self) -> str | None:
        words = [*self.list_source_words(), *self.gold.targets]
        return None if self.path is None else detect_non_english_language(words)

    def vectors(self, model: Extractor, role: str, layer: int = -1) -> FloatArray:
        """Return the vectors of `role`, "source" or "target", in the shape (words, templates, width).

        For properties, the opposites follow the targets. `output.subtract_baselines(values,
        in_sentences=False)` reduces a column for each of those words to a column for each target.
        """
        return embed_words(model, self.build_spans(model, role), layer)

    def scored_by(self, measure: Measure, model: Extractor) -> Scores:
        # The permutations of the sources and their copies, and each target's auc under each.
        byte_count = self.permutations * (20 * len(self.gold.sources) + 16 * len(self.gold.targets))
        require_memory(byte_count, f"dataset.permutations={self.permutations} on this table", "Use fewer.")
        scorer = measure if isinstance(measure, RelationMeasure) else _MeasureAdapter(measure)
        scores = self._score_gold(scorer, model)
        scores = scores.with_notes(*self.dictionary.describe_use(self._list_evaluated_sources()))
        if (language := self._source_language) != self.language:
            scores = scores.with_notes(f"the words look like {language!r}, so the controls use that language")
        if not scores.by_template:
            scores = replace(scores, by_template=self._score_templates(scorer, model, scores))
        if not (words := self._new_words):
            return scores
        values = scorer.score_new(model, self.training if scorer.learns else self, words)
        trained_on = self.training.gold.sources if scorer.learns else []
        scores = scores.with_notes(*self.output.describe_predictions(words, values))
        scores = scores.with_notes(*describe_prediction_limits(words, values, trained_on))
        predictions = build_prediction_table(words, self.gold.targets, values)
        return replace(scores, tables=scores.tables | {"predictions": predictions})

    def _score_gold(self, scorer: RelationMeasure, model: Extractor) -> Scores:
        if self.train is None:
            return scorer.score(model, self)
        scores = scorer.transfer(model, self.training, self)
        return scores.with_notes(*(f"dataset.train: {note}" for note in self.training.gold.notes))

    def _score_templates(
        self, scorer: RelationMeasure, model: Extractor, scores: Scores
    ) -> dict[str, FloatArray]:
        """Return the values for each `phrase` template alone or, if `scorer` read none, each `source` one."""
        used = self.sentences.get_used_texts() | self.training.sentences.get_used_texts()
        use = next((use for use in ("phrase", "source") if use in used), None)
        if use and len(used[use]) == 1:
            return {used[use][0]: scores.values}
        if not use or not (scorer.is_fast if self.compare_templates is None else self.compare_templates):
            return {}
        scorer, values = scorer.copy_for_template(), {}
        with track_progress(len(used[use]), "Scoring each template alone") as advance:
            for template in self.sentences[use]:
                selected = self._select_template(use, template)
                values[template.text] = selected._score_gold(scorer, model).values
                advance(1)
        return values

    def evaluate(self, scores: Scores) -> Evaluation:
        evaluator_class = Henlein2022Evaluator if self.statistics == "henlein2022" else RelationEvaluator
        evaluation = evaluator_class(self.permutations, self.seed, self.controls).evaluate(self.gold, scores)
        if self.frequency:
            values = np.reshape(scores.values, self.gold.weights.shape)
            gold = replace(self.gold, sources=self.list_source_words())
            evaluation.metrics.update(compute_frequency_correlations(gold, values, self.language))
        return evaluation


class RelationMeasure(Measure[Relations]):
    """A measure that can also score new words.

    Any statistic that it estimates must come from the sources in `gold.labelled_mask` alone.
    """

    kind = Relations.kind
    # Whether it uses the gold's weights.
    learns: ClassVar[bool] = False

    @property
    def is_fast(self) -> bool:
        """Whether scoring from cached outputs is so cheap that each template is scored alone by default."""
        return False

    def copy_for_template(self) -> RelationMeasure:
        """Return the measure that scores one template alone, for which only `Scores.values` are used."""
        return self

    def score_new(self, model: Extractor, dataset: Relations, words: list[str]) -> FloatArray:
        """Return scores of shape (words, targets). No word's scores depend on the other `words`."""
        values = self.score(model, dataset.with_new_sources(words)).values
        return np.reshape(values, (-1, len(dataset.gold.targets)))[-len(words) :]

    def transfer(self, model: Extractor, training: Relations, dataset: Relations) -> Scores:
        """Return the scores of `dataset`, with `training` as the training set."""
        scores = self.score(model, dataset)
        return scores.with_notes("this measure learns nothing, so dataset.train is unused")


class _MeasureAdapter(RelationMeasure):
    """Wraps a plain `Measure`. That may compare the sources, so it gets one new word a call."""

    def __init__(self, measure: Measure) -> None:
        self._measure = measure

    def score(self, model: Extractor, dataset: Relations) -> Scores:
        scores = self._measure.score(model, dataset)
        if scores.trained and (dataset.train is not None or dataset.predict is not None):
            raise Incompatible("to learn with dataset.train or dataset.predict, it must be a Probe")
        return scores

    def score_new(self, model: Extractor, dataset: Relations, words: list[str]) -> FloatArray:
        return np.vstack([RelationMeasure.score_new(self, model, dataset, [word]) for word in words])
