"""Cells as numbers. Text may have a decimal point, a decimal comma or a percent sign, or be a tick."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation

import numpy as np

from ..core.types import FloatArray

# 1,234 and 1.234 are each over a thousand in some locales, and about one in others.
_GROUPED_DIGITS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# Ticks, and the booleans of spreadsheets in several languages.
_TRUE = "x × ✓ ✔ ✔\ufe0f ☑ ✅ yes y ja oui sí да true wahr vrai verdadero verdadeiro waar vero sant"
_FALSE = "☐ ❌ no n nein nee non нет false falsch faux falso onwaar falskt"
_MARKS = dict.fromkeys(f"{_TRUE} истина prawda pravda".split(), 1.0)
_MARKS |= dict.fromkeys(f"{_FALSE} ложь fałsz nepravda".split(), 0.0)
_CROSSES = {"x", "×"}


class NumberError(ValueError):
    """The cell at `index` is no number, or an ambiguous one."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(reason)
        self.index = index


def parse_number(cell: object) -> float:
    """Return the finite number in `cell`, or NaN. A comma in text is read as the decimal mark."""
    if isinstance(cell, str):
        cell = cell.replace("−", "-").replace(",", ".").replace("_", "?")  # Python alone allows 1_000
    try:
        value = float(Decimal(cell[:-1]) / 100 if isinstance(cell, str) and cell[-1:] == "%" else cell)  # type: ignore[arg-type]
    except ValueError, TypeError, OverflowError, InvalidOperation:
        return math.nan
    return value if math.isfinite(value) else math.nan


def is_number(text: str) -> bool:
    """Return whether `text` is a finite number."""
    return not math.isnan(parse_number(text))


def is_value(text: str) -> bool:
    """Return whether `text` is a number, a tick or a boolean."""
    return text.casefold() in _MARKS or is_number(text)


def are_ticks(texts: Sequence[str]) -> bool:
    """Return whether all `texts` that are not empty are one kind of tick. An empty one then means no."""
    spellings = {text.casefold() for text in texts} - {""}
    return len(spellings) == 1 and _MARKS.get(spellings.pop()) == 1


def parse_numbers(cells: Sequence[object], delimiter: str, marks: bool = False) -> FloatArray:
    """Return the value of each of `cells`, with NaN for an empty one. With `marks`, ticks are 1 or 0.

    Only text is parsed. Raises `NumberError` if a cell is no number, or is ambiguous among the others.
    """
    values = _parse_cells(cells)
    indices = np.flatnonzero(np.isnan(values)).tolist()
    words = {index: str(cells[index]).strip().casefold() for index in indices if cells[index] != ""}
    # An `x` means yes among empty cells. Beside ticks it means no, and among numbers it marks a gap.
    has_ticks = any(_MARKS.get(word) for word in set(words.values()) - _CROSSES)
    is_cross_ambiguous = has_ticks or not np.isin(np.nan_to_num(values), (0, 1)).all()
    for index, word in words.items():
        if not marks or word not in _MARKS:
            raise NumberError(index, "is not a plain number; write one")
        if word in _CROSSES and is_cross_ambiguous:
            raise NumberError(index, "is ambiguous beside ticks or other weights; write a number")
        values[index] = _MARKS[word]
    _validate_decimal_marks(cells, "," if delimiter == ";" else ".")
    return values


def _parse_cells(cells: Sequence[object]) -> FloatArray:
    """Return `parse_number` of each of `cells`. Plain numbers are converted in one fast pass."""
    plain_cells = [math.nan if cell == "" else cell for cell in cells]
    with suppress(ValueError, TypeError, OverflowError):
        values = np.fromiter(map(float, plain_cells), np.float64, len(cells))  # type: ignore[arg-type]
        if "_" not in "".join([cell for cell in cells if isinstance(cell, str)]):
            return np.where(np.isfinite(values), values, np.nan)
    return np.array([parse_number(cell) for cell in cells])


def _validate_decimal_marks(cells: Sequence[object], usual_mark: str) -> None:
    """Raise `NumberError` if a mark could separate thousands. `usual_mark` is trusted unless contradicted."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    marks = set(filter("".join(texts).__contains__, ".,"))
    decimal_marks = {m for m in marks if any(m in t and not _GROUPED_DIGITS.fullmatch(t) for t in texts)}
    if decimal_marks == marks:
        return
    has_hundreds = any(len(text) == 3 and text.isdigit() for text in texts)
    trusted_marks = decimal_marks or (set() if has_hundreds else {usual_mark})
    for text in filter(_GROUPED_DIGITS.fullmatch, texts):
        if text[-4] not in trusted_marks:
            reason = f"is ambiguous: {text[-4]!r} could mark thousands or decimals"
            raise NumberError(cells.index(text), f"{reason}; save the numbers with no thousands separator")
