"""Scenarios: items that each come in several conditions. Its rows are sorted by item and condition."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from ..core.errors import Incompatible, ObjectloreError, format_names
from ..core.hashing import data_digest
from ..core.settings import Columns, Language, Statistics, configurable
from ..core.text import count_words
from ..core.types import Evaluation, Scores, Span
from ..data.downloads import Download
from ..data.sources import resolve_table_source
from ..tables.reading import TableFile
from ..tables.table import Table
from ..templates.files import read_templates, validate_uses
from ..templates.questions import QUESTION_KEYS, Questions
from ..word_frequency import detect_language, get_word_frequencies, has_word_frequencies
from .baselines import compute_mean_frequencies
from .evaluation import evaluate_scenarios
from .identical_inputs import validate_distinct_conditions
from .metrics import Design
from .participants import read_survey_ratings
from .rating_tables import RatingColumn, read_ratings
from .ratings import Ratings
from .related import list_related_items
from .scenario_tables import ScenarioColumn, list_unused_columns, read_scenario_table
from .sessions import contains_sessions
from .significance import DEFAULT_TESTS, Jones2022Tests
from .stimuli import Stimulus, read_stimuli
from .stimulus_set import StimulusSet, read_item_column
from .wide import GOOD, get_condition_name

# Chosen on the sentences of Hu, Sosa & Ullman's Shades of Zero.
_QUESTIONS = (
    'Is the following text plausible? Answer yes or no.\n"{sentence}"',
    'Is the following situation possible? Answer yes or no.\n"{sentence}"',
    'Does the following text make sense? Answer yes or no.\n"{sentence}"',
)


@configurable
class Scenarios(StimulusSet):
    """Items that each have a text in several conditions, and optionally human ratings of those texts."""

    kind: ClassVar[str] = "scenarios"

    cache_dir: Path
    path: Path | pd.DataFrame | None = None
    bundled: str | None = None
    download: Download | None = None
    columns: Columns[Literal[ScenarioColumn, RatingColumn]] = Field(default_factory=dict)
    # Only rows with these values are read.
    where: dict[str, str] = Field(default_factory=dict)
    reference: str = "afforded"
    # Only these conditions are read.
    conditions: list[str] | None = None
    # Conditions that should score below the reference. The others should score above it.
    expect_lower: list[str] = Field(default_factory=list)
    ratings: Path | pd.DataFrame | None = None
    # Only the rows of `ratings` with these values are read.
    ratings_where: dict[str, str] | None = None
    # A column. All metrics are also computed for each of its values.
    group_by: str | None = None
    # A column. Items with the same value in it are related. `item` declares all items independent.
    cluster_by: str | None = None
    # A YAML file with the questions of `measure=ask`.
    template_file: Path | None = None
    language: Language = "en"
    statistics: Statistics = "default"
    objective: str | None = None

    @cached_property
    def _table_and_reading(self) -> tuple[Table, str]:
        path = self.download.fetch(self.cache_dir) if self.download and self.path is None else self.path
        file, is_rated = TableFile(resolve_table_source(path, self.bundled)), self.ratings is not None
        return read_scenario_table(file, self.columns, self.reference, self.conditions, self.where, is_rated)

    @property
    def table(self) -> Table:
        """The rows that `where` and `conditions` select, sorted by item and condition."""
        return self._table_and_reading[0]

    @cached_property
    def stimuli(self) -> list[Stimulus]:
        return read_stimuli(self.table)

    @cached_property
    def _conditions(self) -> list[str]:
        """The conditions' names, with the reference first."""
        names = sorted({stimulus.condition for stimulus in self.stimuli})
        reference = [name for name in names if name.casefold() == self.reference.casefold()]
        reference = reference or [name for name in names if name == get_condition_name(self.reference)]
        if not reference and self.reference == "afforded":
            reference = [name for name in names if name.casefold() in GOOD]
        if len(reference) != 1 or len(names) < 2:
            raise ObjectloreError(
                f"{self.table.name} has the conditions {format_names(names)}. It needs two or more, and "
                f"dataset.reference, now {self.reference!r}, must name the one to compare the others with."
            )
        # The bundled sets list `related`, which `conditions` or another `path` may remove.
        if unknown := set(map(str.casefold, self.expect_lower)) - {"related", *map(str.casefold, names)}:
            reason = f"the conditions are {format_names(names)}"
            raise ObjectloreError(f"dataset.expect_lower has {format_names(unknown)}, but {reason}.")
        return reference + [name for name in names if name not in reference]

    @cached_property
    def questions(self) -> Questions:
        texts = read_templates(self.template_file)
        validate_uses(texts, list(QUESTION_KEYS))
        return Questions(texts, _QUESTIONS)

    def wording(self) -> dict[str, list[str]]:
        return self.questions.given

    def wording_used(self) -> dict[str, list[str]]:
        return self.questions.used

    def get_concepts(self) -> list[Span]:
        """Return each row's distinguishing concept. Raises `Incompatible` if the table has none."""
        if not self.table.has("distinguishing_word"):
            raise Incompatible("the table has no column distinguishing_word. measure=sentence needs none")
        return [stimulus.distinguishing for stimulus in self.stimuli if stimulus.distinguishing]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Each row's item, condition and, if the table has or implies them, its concept and frequency."""
        rows = pd.DataFrame({name: self.table.read_identifiers(name) for name in ("item", "condition")})
        if self.table.has("distinguishing_word"):
            rows["distinguishing_word"] = [span.covered for span in self.get_concepts()]
        if self.table.has("frequency"):
            rows["frequency"] = self.table.numbers("frequency")[:, 0]
        elif "distinguishing_word" in rows:
            frequency = get_word_frequencies(rows["distinguishing_word"], self.language, zipf=True)
            rows["frequency"] = frequency
            if frequency.count(0) > max(2, len(frequency) / 10):
                self._check_language()
        return rows

    @cached_property
    def _groups(self) -> dict[str, str]:
        """Each item's group."""
        return read_item_column(self.table, self.group_by, "dataset.group_by")

    @cached_property
    def _clusters(self) -> dict[str, str]:
        values = read_item_column(self.table, self.cluster_by, "dataset.cluster_by")
        return {item: f"{self.cluster_by}={value}" for item, value in values.items()}

    def _compute_baselines(self, scores: Scores) -> dict[str, ArrayLike]:
        """Return scores that are lowest for the shortest text, and for the commonest words."""
        lengths = [count_words(stimulus.text) for stimulus in self.stimuli]
        baselines: dict[str, ArrayLike] = {
            "length": lengths if scores.token_counts is None else scores.token_counts
        }
        if "frequency" in self.rows:
            baselines["frequency"] = -self.rows["frequency"]
        elif has_word_frequencies(self.language):
            texts = [stimulus.text for stimulus in self.stimuli]
            baselines["frequency"] = -np.array(compute_mean_frequencies(texts, self.language))
        return baselines

    def _check_language(self) -> None:
        """Frequencies from the wrong language's list would change every test."""
        language = detect_language(" ".join(f"{s.setting} {s.critical}" for s in self.stimuli))
        if language != self.language.split("-")[0]:
            raise ObjectloreError(
                f"Many concepts have no frequency in dataset.language={self.language}, and the text looks "
                f"like {language!r}. Set dataset.language, or give a frequency column."
            )

    @cached_property
    def _ratings(self) -> Ratings | None:
        if self.ratings is None:
            return None
        is_subset = bool(self.where or self.conditions)
        if isinstance(self.ratings, Path) and contains_sessions(path := self.ratings.expanduser()):
            if self.ratings_where:
                raise ObjectloreError("dataset.ratings_where applies to a table, not to a survey's results.")
            return read_survey_ratings(path, self.stimuli, is_subset)
        scenarios = {(stimulus.item, stimulus.condition) for stimulus in self.stimuli}
        return read_ratings(
            TableFile(self.ratings), self.columns, self.ratings_where or {}, scenarios, is_subset
        )

    def describe_input(self) -> list[str]:
        lines = [f"ratings: {self._ratings.reading}"] if self._ratings and self._ratings.reading else []
        return [self._table_and_reading[1], *lines]

    def digest(self) -> str:
        texts = [
            (s.setting, s.distinguishing.key if s.distinguishing else s.critical, s.central and s.central.key)
            for s in self.stimuli
        ]
        frames = [self.rows, *([self._ratings.trials] if self._ratings else [])]
        tables = [frame.to_numpy().tolist() for frame in frames]
        return data_digest([self._conditions, texts, tables])

    def side_inputs(self) -> dict[str, str]:
        inputs = {"group_by": self._groups, "exclusions": self._ratings and self._ratings.exclusion_counts}
        inputs["cluster_by"] = self._clusters
        return {name: data_digest(value) for name, value in inputs.items() if value}

    def validate_identical_pairs(self, pairs: list[tuple[int, int]], scores: Scores) -> None:
        validate_distinct_conditions(self.stimuli, np.asarray(scores.values, float), pairs)

    def evaluate(self, scores: Scores) -> Evaluation:
        rows = self.rows.copy()
        rows.insert(2, "score", scores.values.astype(float))
        if self._groups:
            rows["group"] = rows["item"].map(self._groups)
        reference, *others = self._conditions
        lower = [name for name in others if name.casefold() in map(str.casefold, self.expect_lower)]
        tests = Jones2022Tests() if self.statistics == "jones2022" else DEFAULT_TESTS
        related = None
        if self.cluster_by != "item":
            related = list_related_items(self.stimuli, reference, self._clusters, self.language)
        design = Design(reference, others, lower, tests, related)
        texts = [stimulus.text for stimulus in self.stimuli]
        evaluation = evaluate_scenarios(
            rows,
            design,
            self._ratings,
            texts,
            self._compute_baselines(scores),
            scores.by_template,
            scores.per_character,
        )
        notes = [*evaluation.notes, *self.table.notes]
        if multiline_count := sum("\n" in text for text in texts):
            notes.append(f"texts with line breaks, which are kept: {multiline_count} of {len(texts)}")
        unused_columns = list_unused_columns(self.table)[np.isfinite(scores.values)].reset_index(drop=True)
        return replace(evaluation, notes=notes, scores=evaluation.scores.join(unused_columns))
