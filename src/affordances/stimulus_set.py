"""What scenarios and choices share: items that each have several texts, of which one should score lowest."""

from abc import abstractmethod
from dataclasses import replace
from typing import Literal

import numpy as np

from ..core.errors import ObjectloreError, format_names
from ..core.types import Dataset, Extractor, Measure, Scores
from ..tables.table import Table
from .identical_inputs import find_identical_pairs
from .stimuli import Stimulus

Normalization = Literal["none", "tokens", "characters", "pmi"]


class StimulusSet(Dataset):
    """A dataset that has a score for each of its `stimuli`."""

    @property
    @abstractmethod
    def table(self) -> Table:
        """A table with a row for each of `stimuli`, and the column `item`."""

    @property
    @abstractmethod
    def stimuli(self) -> list[Stimulus]:
        """The texts to score. Those of one item are adjacent."""

    @abstractmethod
    def validate_identical_pairs(self, pairs: list[tuple[int, int]], scores: Scores) -> None:
        """Raise `ObjectloreError` if the `pairs` of rows that are one input to the model leave no result."""

    def get_default_normalization(self) -> Normalization:
        """Return the value that `measure.normalization=null` stands for."""
        return "none"

    def scored_by(self, measure: Measure, model: Extractor) -> Scores:
        scores = measure.score(model, self)
        if not measure.uses_model:
            return scores
        scores = replace(scores, token_counts=np.array(model.count_tokens([s.text for s in self.stimuli])))
        if not (pairs := find_identical_pairs(self.stimuli, np.asarray(scores.values, float), model)):
            return scores
        self.validate_identical_pairs(pairs, scores)
        items = dict.fromkeys(self.stimuli[row].item for row, _ in pairs)
        note = f"items with conditions that are the same input to the model, and so tie: {len(items)}"
        scores = scores.with_notes(f"{note} ({format_names(items, 5)})")
        return replace(scores, metrics=scores.metrics | {"identical_items": len(items)})


def read_item_column(table: Table, column: str | None, setting: str) -> dict[str, str]:
    """Return each item's value in `column` of `table`, if it is given. `setting` names it in errors."""
    if column is None:
        return {}
    if not table.has(column):
        header = format_names(dict.fromkeys(table.header), 30)
        raise ObjectloreError(
            f"{table.name} has no column {column!r}, which {setting} names. It has {header}."
        )
    values: dict[str, str] = {}
    names = table.read_identifiers(column)
    table.validate_spellings(column, names)
    for row, (item, name) in enumerate(zip(table.read_identifiers("item"), names, strict=True)):
        if values.setdefault(item, name) != name:
            hint = f"{setting} needs a column with one value for each item"
            raise table.build_error(row, f"item {item!r} has more than one {column}. {hint}")
    return values
