"""The gold of a similarity dataset."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from ..core.hashing import data_digest, hash_bytes
from ..core.types import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Judgements:
    """Rated pairs or odd-one-out trials, over the sorted `sources`."""

    sources: list[str]
    # Each row's indices into `sources`, with the rows sorted. Pairs are distinct, of shape (rows, 2). Trials
    # have the shape (rows, 3), with the odd one out last.
    members: IntArray
    # For pairs, of shape (rows,). A larger value is more similar.
    similarities: FloatArray | None = None
    # For pairs that several people rated, each rating, indexed by its row and its rater.
    ratings: pd.Series[float] | None = None
    # The table's columns that `dataset.covariates` names, each of shape (rows,).
    covariates: dict[str, FloatArray] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # A line on how the table was read.
    reading: str = ""

    @property
    def has_trials(self) -> bool:
        return self.similarities is None

    @property
    def row_name(self) -> str:
        """What a row is called in the output."""
        return "trial" if self.has_trials else "pair"

    def get_similarities(self) -> FloatArray:
        """Return `similarities`, for a caller that has pairs."""
        assert self.similarities is not None
        return self.similarities

    def select_rows(self, mask: BoolArray) -> Self:
        """Return the rows in `mask`, with only the sources that occur in them."""
        if mask.all():
            return self
        ratings = self.ratings
        if ratings is not None:
            new_rows = dict(zip(np.flatnonzero(mask).tolist(), range(mask.sum()), strict=True))
            ratings = ratings[mask[ratings.index.get_level_values(0)]].rename(index=new_rows, level=0)
        return replace(
            self,
            members=self.members[mask],
            similarities=None if self.similarities is None else self.similarities[mask],
            ratings=ratings,
            covariates={name: values[mask] for name, values in self.covariates.items()},
        ).remove_unused_sources()

    def remove_unused_sources(self) -> Self:
        """Return a copy without the sources that are in no row."""
        is_used = np.bincount(self.members.ravel(), minlength=len(self.sources)) > 0
        sources = list(compress(self.sources, is_used))
        return replace(self, sources=sources, members=(is_used.cumsum() - 1)[self.members])

    def draw_sample(self, count: int | None) -> Self:
        """Return the `count` rows with the lowest hashes, so that a larger sample contains a smaller one."""
        if count is None or count >= len(self.members):
            return self
        source_hashes = np.array([int(data_digest(source)[:16], 16) for source in self.sources], np.uint64)
        hashes = source_hashes[self.members]
        # The repeats of a trial are drawn independently.
        keys = pd.DataFrame({"sources": hashes.sum(axis=1), "last": hashes[:, -1]})
        keys["repeat"] = keys.groupby(["sources", "last"]).cumcount()
        order = np.argsort(pd.util.hash_pandas_object(keys, index=False).to_numpy())
        sample = self.select_rows(np.argsort(order) < count)
        note = f"this is a sample of {count:,} of the {len(self.members):,} {self.row_name}s"
        return replace(sample, notes=(*self.notes, note))

    def compute_digest(self) -> str:
        """Return a hash of the sources, the rows and their gold."""
        gold = b"" if self.similarities is None else (self.similarities + 0.0).astype("<f8").tobytes()
        return data_digest([self.sources, hash_bytes(self.members.astype("<i8").tobytes() + gold)])


def index_sources(*columns: list[str]) -> tuple[list[str], IntArray]:
    """Return the sorted names in `columns`, and each cell's index into them, of shape (rows, columns)."""
    sources = sorted(set().union(*columns))
    return sources, np.column_stack([pd.Index(sources).get_indexer(pd.Index(column)) for column in columns])
