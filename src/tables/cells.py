"""A table's cell: text, a number, a boolean, a date, a list or an object. An empty cell is empty text."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from ..core.text import clean, clean_prose


class LabelledNumber(float):
    """An SPSS value, which is read as its number or, where text is expected, as its `label`."""

    label: str

    def __new__(cls, value: float, label: str) -> Self:
        cell = super().__new__(cls, value)
        cell.label = label
        return cell


def normalise_cell(value: Any) -> object:
    """Return `value` as a cell. Its type is kept, and text keeps its inner line breaks."""
    if isinstance(value, str):
        return clean_prose(value)
    if isinstance(value, list | tuple | dict | np.ndarray):
        return value if isinstance(value, dict) else list(value)
    return "" if pd.isna(value) else value


def normalise_row(row: Sequence[Any], verbatim: bool) -> list[object]:
    """Return `normalise_cell` of each value of `row`. With `verbatim`, text is kept exactly."""
    if set(map(type, row)) == {str} and (text := "".join(row)).isascii() and text.isprintable():
        return list(row if verbatim else map(str.strip, row))  # several times as fast
    return [value if verbatim and isinstance(value, str) else normalise_cell(value) for value in row]


def format_cell(cell: object) -> str:
    """Return `cell` as text on one line. A whole number has no decimals."""
    if isinstance(cell, float) and not isinstance(cell, LabelledNumber):
        return str(int(cell)) if cell.is_integer() else str(cell)
    return clean(cell.label if isinstance(cell, LabelledNumber) else str(cell))
