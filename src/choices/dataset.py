"""Choices: scenarios whose reference differs from item to item. Each choice is a row."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from ..affordances.baselines import compute_mean_frequencies
from ..affordances.scenario_tables import list_unused_columns
from ..affordances.stimuli import Stimulus
from ..affordances.stimulus_set import Normalization, StimulusSet, read_item_column
from ..core import limits
from ..core.errors import ObjectloreError
from ..core.hashing import data_digest
from ..core.settings import Columns, Language, configurable
from ..core.text import count_words
from ..core.types import Evaluation, Scores
from ..data.sources import resolve_table_source
from ..stats.dependence import build_related_table
from ..tables.reading import TableFile
from ..tables.table import Table
from ..templates.files import read_templates, validate_uses
from ..word_frequency import has_word_frequencies
from .evaluation import SCORE_COLUMNS, build_condition_names, build_design, evaluate_choices
from .framing import Frame, parse_template, read_frames
from .items import Item, count_fixed_answers, draw_sample, list_repeated_parts
from .labels import LabelType
from .questions import ChoiceQuestions
from .tables import ChoiceColumn, list_rows_by_item, read_choice_table


@configurable
class Choices(StimulusSet):
    """Items that each have a context and two or more choices, of which one is correct."""

    kind: ClassVar[str] = "choices"

    path: Path | pd.DataFrame | None = None
    bundled: str | None = None
    columns: Columns[ChoiceColumn] = Field(default_factory=dict)
    # With a row for each item: the columns of the choices, or one that holds a list.
    choices: Annotated[list[str], Field(min_length=1)] | str | None = None
    label_type: LabelType | None = None
    template: str | None = None
    # The mark that a choice replaces. None selects the usual ones, and the empty string none.
    gap: str | None = None
    # Whether cells keep their surrounding spaces, as a published benchmark's must.
    verbatim: bool = False
    # The default of `measure.normalization`.
    normalization: Normalization = "none"
    # A YAML file with the questions of `measure=ask`.
    template_file: Path | None = None
    # The number of items to use. None uses all.
    sample: Annotated[int, Field(ge=1, le=limits.MAX_TABLE_ROWS)] | None = None
    # A column. Accuracy is also computed for each of its values.
    group_by: str | None = None
    # Whether `accuracy` is the mean over the items or over the groups.
    average: Literal["items", "groups"] = "items"
    # A column. Items with the same value in it are related. None relates those that repeat a part.
    cluster_by: str | None = None
    language: Language = "en"
    objective: str | None = None

    def _read_table(self, file: TableFile) -> tuple[Table, str]:
        """Return a table with a row for each choice, and a line on how `file` was read."""
        headers = [self.choices] if isinstance(self.choices, str) else self.choices
        return read_choice_table(file, self.columns, headers, self.label_type)

    def _list_sampling_units(self, table: Table) -> list[str]:
        """Return, for each row of `table`, the name of what `sample` counts."""
        return table.read_identifiers("item")

    @cached_property
    def _table_and_description(self) -> tuple[Table, str]:
        table, description = self._read_table(
            TableFile(resolve_table_source(self.path, self.bundled), self.verbatim)
        )
        if self.sample is None or self.sample >= len(set(units := self._list_sampling_units(table))):
            return table, description
        texts: dict[str, list[tuple[str, ...]]] = {unit: [] for unit in units}
        for unit, row_texts in zip(units, self._read_texts(table), strict=True):
            texts[unit].append(row_texts)
        strata = None
        if item_strata := self._read_strata(table):
            strata = dict(
                zip(units, map(item_strata.__getitem__, table.read_identifiers("item")), strict=True)
            )
        sample = draw_sample({unit: sorted(rows) for unit, rows in texts.items()}, self.sample, strata)
        note = f"this is a sample of {len(sample):,} of the {len(texts):,} items"
        return table.select_rows([unit in sample for unit in units]).with_notes(note), description

    def _read_texts(self, table: Table) -> list[tuple[str, ...]]:
        """Return each row's cells that the model may see."""
        slots = sorted({"context", "choice", *parse_template(self.template or "", "given").slots})
        return list(zip(*(table.read_prose(slot, optional=True) for slot in slots), strict=True))

    def _read_strata(self, table: Table) -> dict[str, str] | None:
        if self.average == "items":
            return None
        if self.group_by is None:
            raise ObjectloreError("dataset.average=groups needs dataset.group_by, which names their column.")
        return read_item_column(table, self.group_by, "dataset.group_by")

    @property
    def table(self) -> Table:
        """A row for each choice of the sampled items."""
        return self._table_and_description[0]

    @cached_property
    def _frames(self) -> list[Frame]:
        return read_frames(self.table, self.template, self.gap)

    @cached_property
    def _rows(self) -> pd.DataFrame:
        """Each choice's item, text, correctness, and its condition as a scenario."""
        rows = pd.DataFrame(
            {"item": self.table.read_identifiers("item"), "choice": self.table.read_prose("choice")}
        )
        rows["correct"] = self.table.numbers("correct")[:, 0].astype(int)
        return rows.assign(condition=build_condition_names(rows))

    @cached_property
    def stimuli(self) -> list[Stimulus]:
        rows = self._rows[["item", "condition", "choice"]].to_numpy().tolist()
        return [frame.build_stimulus(*row) for frame, row in zip(self._frames, rows, strict=True)]

    @cached_property
    def items(self) -> list[Item]:
        """The items. Where an item's rows differ in their frame, its choices are their whole texts."""
        texts, correct, items = self._rows["choice"].tolist(), self._rows["correct"].tolist(), []
        for name, rows in list_rows_by_item(self.table).items():
            context, choices = self._frames[rows[0]].text, [texts[row] for row in rows]
            if len({self._frames[row] for row in rows}) > 1:
                context, choices = "", [self.stimuli[row].text for row in rows]
            items.append(Item(name, context, choices, [correct[row] for row in rows].index(1), rows))
        return items

    @cached_property
    def questions(self) -> ChoiceQuestions:
        validate_uses(texts := read_templates(self.template_file), ["ask"])
        return ChoiceQuestions(texts)

    @cached_property
    def _groups(self) -> dict[str, str]:
        return read_item_column(self.table, self.group_by, "dataset.group_by")

    @cached_property
    def _related_table(self) -> pd.DataFrame:
        return build_related_table(self._list_related_keys())

    def _list_related_keys(self) -> list[tuple[str, str]]:
        """Return pairs of an item and a key. Items that share a key are not independent."""
        if self.cluster_by is None:
            return list_repeated_parts(self.items)
        values = read_item_column(self.table, self.cluster_by, "dataset.cluster_by")
        return [(item, f"{self.cluster_by}={value}") for item, value in values.items()]

    def get_default_normalization(self) -> Normalization:
        return self.normalization

    def wording(self) -> dict[str, list[str]]:
        return self._get_frame_wording() | self.questions.given

    def wording_used(self) -> dict[str, list[str]]:
        return self._get_frame_wording() | self.questions.used

    def _get_frame_wording(self) -> dict[str, list[str]]:
        return {} if self.template is None else {"template": [self.template]}

    def describe_input(self) -> list[str]:
        return [self._table_and_description[1]]

    def digest(self) -> str:
        """The template's own text is left out, so that runs with different ones are compared item by item."""
        rows = [(stimulus.item, stimulus.condition) for stimulus in self.stimuli]
        return data_digest([rows, self._read_texts(self.table)])

    def side_inputs(self) -> dict[str, str]:
        inputs = {"group_by": self._groups, "cluster_by": self._related_table.to_numpy().tolist()}
        return {name: data_digest(value) for name, value in inputs.items() if value}

    def validate_identical_pairs(self, pairs: list[tuple[int, int]], scores: Scores) -> None:
        if len(pairs) == sum(len(item.rows) * (len(item.rows) - 1) // 2 for item in self.items):
            first, second = (self.stimuli[row].text[:200] for row in pairs[0])
            raise ObjectloreError(
                f"Every item's choices are the same input to this model, so they can only tie: its tokenizer "
                f"makes {first!r} and {second!r} identical. Use a model that keeps their difference."
            )

    def _compute_baselines(self, choices: list[str], scores: Scores) -> dict[str, ArrayLike]:
        """Return scores that favour the shortest of `choices`, the commonest, and the most often correct."""
        lengths = list(map(count_words, choices)) if scores.token_counts is None else scores.token_counts
        baselines: dict[str, ArrayLike] = {"length": lengths}
        if has_word_frequencies(self.language):
            baselines["frequency"] = -np.array(compute_mean_frequencies(choices, self.language))
        if correct_counts := count_fixed_answers(self.items):
            baselines["majority"] = [-correct_counts.get(choice.casefold(), 0) for choice in choices]
        return baselines

    def evaluate(self, scores: Scores) -> Evaluation:
        choices = [choice for item in self.items for choice in item.choices]
        rows = self._rows.assign(choice=choices)
        if self._groups:
            rows["group"] = rows["item"].map(self._groups)
        design = build_design(rows, self._related_table, self._read_strata(self.table))
        contexts = {item.name: item.context for item in self.items}
        evaluation = evaluate_choices(
            rows, scores, design, contexts, self._compute_baselines(choices, scores)
        )
        unused_columns = list_unused_columns(self.table, SCORE_COLUMNS)
        score_table = evaluation.scores.join(unused_columns).reset_index(drop=True)
        return replace(evaluation, scores=score_table, notes=[*evaluation.notes, *self.table.notes])
