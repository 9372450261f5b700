"""Source-target pairs, and the candidate words for the relation between them."""

from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from ..core.errors import ObjectloreError
from ..core.hashing import data_digest
from ..core.settings import Columns, configurable
from ..core.text import clean
from ..core.types import Dataset, Evaluation, FloatArray, Scores
from ..definitions import Definitions, DefinitionSource
from ..stats.accuracy import select_best_columns
from ..tables.reading import read_table
from ..tables.table import Table
from ..templates.template import Template

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_HEATMAP_ROWS = 100


def format_pair_names(rows: pd.DataFrame) -> pd.Series[str]:
    """Return `source – target` for each of `rows`."""
    return rows["source"] + " – " + rows["target"]


def draw_word_heatmap(values: FloatArray, pairs: list[str], words: list[str]) -> Figure:
    """Return a heatmap of `values`, of shape (pairs, words)."""
    from ..figures.heatmaps import draw_heatmaps

    title = (
        "log₁₀ ratio" if len(pairs) <= _MAX_HEATMAP_ROWS else f"log₁₀ ratio, first {_MAX_HEATMAP_ROWS} pairs"
    )
    return draw_heatmaps({title: values[:_MAX_HEATMAP_ROWS]}, pairs[:_MAX_HEATMAP_ROWS], words)


@configurable
class RelationWords(Dataset):
    """A row for each pair and each candidate in `words`. `words[0]` is the expected word."""

    kind: ClassVar[str] = "relation words"

    words: Annotated[list[str], Field(min_length=2)]
    pairs: list[tuple[str, str]] | None = None
    path: Path | pd.DataFrame | None = None
    columns: Columns[Literal["source", "target", "weight"]] = Field(default_factory=dict)
    template: str = "The {source} is {relation} the {target}."
    definitions: DefinitionSource = None
    objective: str | None = None

    @cached_property
    def dictionary(self) -> Definitions:
        """The table of `definitions`."""
        return Definitions(self.definitions)

    @cached_property
    def sentence(self) -> Template:
        return Template(self.template, ("source", "relation", "target"), "relation-word").add_full_stop()

    @cached_property
    def table(self) -> Table | None:
        return None if self.path is None else read_table(self.path, ("source", "target"), self.columns)

    @cached_property
    def rows(self) -> pd.DataFrame:
        pairs = self.pairs or []
        if table := self.table:
            pairs = list(zip(table.text("source"), table.text("target"), strict=True))
            if table.has("weight"):  # a pair with the weight 0 is dropped
                pairs = list(compress(pairs, table.numbers("weight", marks=True)[:, 0]))
        if not pairs:
            raise ObjectloreError("This dataset needs pairs: give dataset.path=FILE or dataset.pairs.")
        rows = [(*pair, clean(word)) for pair in sorted(set(pairs)) for word in self.words]
        return pd.DataFrame(rows, columns=["source", "target", "relation"])

    def describe_input(self) -> list[str]:
        if self.table is None:
            return []
        return [self.table.describe("a list of pairs", f"{len(self.rows) // len(self.words):,} pairs")]

    def digest(self) -> str:
        return data_digest(self.rows.to_numpy().tolist())

    def _list_sources(self) -> list[str]:
        return list(self.rows["source"].unique())

    def side_inputs(self) -> dict[str, str]:
        return self.dictionary.compute_digests(self._list_sources())

    def wording(self) -> dict[str, list[str]]:
        return {"relation": [self.sentence.text]}

    def evaluate(self, scores: Scores) -> Evaluation:
        values = scores.values.reshape(-1, len(self.words))
        valid_mask = ~np.isnan(values).any(axis=1)
        if not valid_mask.any():
            raise ObjectloreError("The model can read no pair with all of the candidate words.")
        pairs = self.rows[:: len(self.words)]
        names, values = format_pair_names(pairs).to_numpy(), values[valid_mask]
        top_mask = select_best_columns(values)
        summary = pd.DataFrame(
            {"relation": self.words, "score": values.mean(axis=0), "best": top_mask.mean(axis=0)}
        )
        accuracy, chance = float(summary["best"][0]), 1 / len(self.words)
        metrics = {"accuracy": accuracy, "accuracy_chance": chance, "coverage": float(valid_mask.mean())}
        for word, score, proportion in summary.itertuples(index=False):
            metrics |= {f"score/{word}": score, f"best/{word}": proportion}

        return Evaluation(
            scores=self.rows.assign(score=scores.values.ravel())[np.repeat(valid_mask, len(self.words))],
            metrics=metrics,
            summary=summary,
            figures={"heatmap.png": partial(draw_word_heatmap, values, [*names[valid_mask]], self.words)},
            notes=[
                *(self.table.notes if self.table else ()),
                *self.dictionary.describe_use(self._list_sources()),
            ],
            left_out=list(names[~valid_mask]),
            headline=["accuracy", "accuracy_chance"],
            findings=[f"{self.words[0]!r} is best for {accuracy:.3f} of the pairs; chance is {chance:.3f}"],
            units=pd.Series(top_mask[:, 0], pd.Index(names[valid_mask], name="pair"), name="accuracy"),
        )
