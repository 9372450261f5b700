"""The words of `dataset.predict`, and the table of their scores."""

import csv
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from ..core import limits
from ..core.errors import ObjectloreError, format_names
from ..core.text import clean
from ..core.types import FloatArray
from ..tables.reading import TableFile
from ..tables.schema import Schema
from ..tables.table import Names, Table, fold_header

_WORD_HEADERS = ("sources", "word", "words", "object", "objects")


def read_words(source: list[str] | Path | pd.DataFrame, names: Names, target_count: int) -> list[str]:
    """Return the distinct words of a list, a `source` column or a file with one word a line, in order."""
    if isinstance(source, list):
        table = Table(
            "dataset.predict", ["source"], pd.DataFrame({0: map(clean, source)}, range(1, len(source) + 1))
        )
    elif isinstance(source, Path) and not source.expanduser().exists():
        raise ObjectloreError(f"There is no file {source.absolute()}. For words, use dataset.predict=[a,b].")
    else:
        table = _read_word_table(source, names.get("source"))
    words = list(dict.fromkeys(table.text("source")))
    if not words:
        raise ObjectloreError(f"{table.name} has no words to predict.")
    if len(max(words, key=len)) > limits.MAX_WORD_CHARACTERS or len(words) * target_count > limits.MAX_PAIRS:
        raise ObjectloreError(
            f"{table.name} is past the limit of {limits.MAX_WORD_CHARACTERS} characters a word, or of "
            f"{limits.MAX_PAIRS:,} words × targets."
        )
    return words


def _read_word_table(source: Path | pd.DataFrame, column: str | None) -> Table:
    """A file of one column needs no header. In any other, the words' column must be named."""
    file, rows, width = TableFile(source), list[tuple[int, list[object]]](), 0
    for sheet in file.sheets:
        with suppress(csv.Error):  # under the wrong delimiter, quotes look misplaced
            sheet_rows = list(sheet.iter_rows())
            width = max([width, *(len(cells) for _, cells in sheet_rows)])
            rows += sheet_rows if sheet.delimiter in ("", ",") else []
    if not rows or width > 1:
        return file.read(
            Schema(
                ["source"], ["source"], {"source": _WORD_HEADERS}, names={"source": column}, shared=["source"]
            )
        )
    # In a DataFrame, and in a format with a row 0, the first row is always the column's name.
    numbers, cells = zip(*rows, strict=True)
    has_header = isinstance(source, pd.DataFrame) or numbers[0] == 0
    has_header |= fold_header(str(cells[0][0])) in ("source", *_WORD_HEADERS, column)
    return Table(file.name, ["source"], pd.DataFrame(cells, numbers, dtype=object).iloc[int(has_header) :])


def build_prediction_table(words: list[str], targets: list[str], values: FloatArray) -> pd.DataFrame:
    """Return `values`, of shape (words, targets), as a table with the columns source, target and score."""
    pairs = {"source": np.repeat(words, len(targets)), "target": np.tile(targets, len(words))}
    return pd.DataFrame(pairs | {"score": values.ravel()})


def describe_prediction_limits(words: list[str], values: FloatArray, trained_on: list[str]) -> list[str]:
    """Return notes on the `words` that have no `values`, and on those that a probe was `trained_on`."""
    notes = []
    if unknown := list(np.compress(np.isnan(values).any(axis=1), words)):
        notes.append(f"no prediction for {format_names(unknown)}, which the model does not know")
    training_sources = {source.casefold() for source in trained_on}
    if seen_words := [word for word in words if word.casefold() in training_sources]:
        notes.append(f"the probe that predicts {format_names(seen_words)} was trained on their own gold")
    return notes
