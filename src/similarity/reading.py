"""A user's table of similarity: a list of pairs, a square matrix, or odd-one-out trials."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd

from ..core import limits
from ..core.errors import ObjectloreError
from ..relations.gold import validate_names
from ..tables.reading import TableFile
from ..tables.schema import Schema
from ..tables.table import Names
from .direction import HEADERS, Scale
from .gold import Judgements
from .matrix import read_matrix
from .pair_list import read_pairs
from .trials import read_trials

Column = Literal["a", "b", "c", "odd", "similarity", "distance", "rating", "rater"]
MIN_ROWS = 3
_STEMS = ("word", "w", "item", "concept", "object", "stimulus", "var", "#_word")


def _list_numbered_headers(letter: str, number: int) -> list[str]:
    return [f"{stem}{suffix}" for stem in _STEMS for suffix in (number, f"_{number}", f"_{letter}")]


_SCHEMA = Schema(
    get_args(Column),
    required=("a", "b"),
    aliases={
        **{letter: _list_numbered_headers(letter, number) for number, letter in enumerate("abc", 1)},
        **{str(scale): headers for scale, headers in HEADERS.items()},
        "odd": ("odd_one_out", "odd_one"),
        "rating": ("score", "value", "mean", "response"),
    },
    allows_matrix=True,
)


def read_judgements(
    source: Path | pd.DataFrame, names: Names, scale: Scale | None, covariates: Sequence[str] = ()
) -> Judgements:
    """Return the gold in `source`. `names` has its columns' headers, where those differ.

    `scale` is `dataset.scale`. Of `covariates`, those that are columns of a list of pairs are read too.
    """
    table = TableFile(source).read(replace(_SCHEMA, names=names))
    is_square = set(table.get_texts(0)) == set(table.header[1:])  # its sources may be named a and b
    if is_square or not (table.has("a") and table.has("b")):
        layout, (table, gold) = "a square matrix", read_matrix(table, scale)
    elif table.has("odd"):
        layout, (table, gold) = "odd-one-out trials", read_trials(table)
    else:
        layout, (table, gold) = "a list of pairs", read_pairs(table, scale, covariates)
    validate_size(table.name, gold)
    notes = (*table.notes, *validate_names(table, gold.sources, []))
    counts = f"sources {len(gold.sources):,}, {gold.row_name}s {len(gold.members):,}"
    return replace(gold, notes=notes, reading=table.describe(layout, counts))


def validate_size(name: str, gold: Judgements) -> None:
    """Raise `ObjectloreError`, which starts with `name`, if `gold` cannot be evaluated or is too large."""
    if len(gold.members) < MIN_ROWS:
        raise ObjectloreError(
            f"{name} has {len(gold.members)} {gold.row_name}s; {MIN_ROWS} or more are needed."
        )
    if len(gold.sources) > limits.MAX_PROBE_SOURCES:
        raise ObjectloreError(
            f"{name} has {len(gold.sources):,} sources; the limit is {limits.MAX_PROBE_SOURCES:,}."
        )
    if gold.similarities is not None and not np.ptp(gold.similarities):
        raise ObjectloreError(f"{name} gives every pair the same value, so there is nothing to predict.")
