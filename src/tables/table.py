"""A table of typed cells in which each column has a role, and the conversion of its columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core import limits
from ..core.errors import ObjectloreError, format_names
from ..core.types import FloatArray
from .cells import LabelledNumber, format_cell
from .numbers import NumberError, are_ticks, parse_numbers

# For each role, the header of its column in the user's file: `dataset.columns`.
Names = Mapping[Any, str | None]
# As such a header, it declares that the file has no column with that role.
NO_COLUMN = "none"
UNKNOWN_VALUES = {"na", "n/a", "#n/a", "nan", "null", "?", "-", "–", "—", "."}
# Each pattern of an invalid text, with its error message.
_INVALID_TEXTS = {
    r"^#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL)!)$": "holds the spreadsheet error {}. Correct the formula",
    r"^#UNCOMPUTED!$": "holds a formula with no stored result. Open and save the file in a spreadsheet",
    r"[\x00-\x1f\x7f-\x9f]": "holds a control character, in {!r}. Remove it",
}
# How programs save a whole number. With three zeros, the mark could separate thousands.
_WHOLE_NUMBER = re.compile(r"\d+[.,](?!000$)0+|\d(?:[.,](?P<decimals>\d+))?[eE]\+(?P<exponent>\d\d)")
# Excel rounds a number with more digits than this.
_EXCEL_DIGITS = 11


@dataclass(frozen=True)
class Table:
    """A column is addressed by its role, its header or its index. Errors name the file and the row."""

    name: str
    header: list[str]
    # The index holds each row's number in the file, and the columns are numbered from 0.
    cells: pd.DataFrame
    delimiter: str = ""
    # By a column's index, its role: one of `names`, or what else it was found to hold.
    roles: Mapping[int, str | None] = field(default_factory=dict)
    # Has a key for each role that the dataset declares.
    names: Names = field(default_factory=dict)
    # Each way in which it was read that its author might not expect.
    notes: tuple[str, ...] = ()

    def find(self, column: str) -> int | None:
        """Return the index of `column`, or None if the table lacks it."""
        if column in self.names:
            return next(iter(self.list_columns(column)), None)
        indices = [i for i, name in enumerate(self.header) if fold_header(name) == fold_header(column)]
        if len(indices) > 1:
            raise ObjectloreError(f"{self.name} has the column {column!r} twice. Keep one.")
        return indices[0] if indices else None

    def has(self, column: str) -> bool:
        """Return whether the table has `column`."""
        return self.find(column) is not None

    def get_index(self, column: str | int) -> int:
        """Return the index of `column`. Raises `ObjectloreError` if the table lacks it."""
        if (index := column if isinstance(column, int) else self.find(column)) is None:
            header = format_names(self.header, 30)
            raise ObjectloreError(f"{self.name} has no column {column!r}. It has {header}.")
        return index

    def list_columns(self, *roles: str | None) -> list[int]:
        """Return the indices of the columns that have one of `roles`. None selects those with no role."""
        return [index for index in range(len(self.header)) if self.roles.get(index) in roles]

    def filter_columns(self, predicate: Callable[[str], object]) -> list[int]:
        """Return the indices of the columns that have no role, and whose header satisfies `predicate`."""
        return [index for index in self.list_columns(None) if predicate(self.header[index])]

    def assign_role(self, role: str | None, indices: Iterable[int]) -> Self:
        """Return a copy in which the columns at `indices` have `role`."""
        return replace(self, roles={**self.roles, **dict.fromkeys(indices, role)})

    def get_texts(self, column: str | int) -> list[str]:
        """Return the cells of `column` as text on one line, without validation."""
        cells = self.cells[self.get_index(column)].tolist()
        return [cell if type(cell) is str and cell.isprintable() else format_cell(cell) for cell in cells]

    def text(self, column: str | int, optional: bool = False) -> list[str]:
        """Return the validated text of `column`, with single spaces. If `optional`, it may be missing."""
        if optional and isinstance(column, str) and not self.has(column):
            return [""] * len(self.cells)
        index = self.get_index(column)
        texts, label = [" ".join(text.split()) for text in self.get_texts(index)], self.header[index]
        self.validate_rows([optional or bool(text) for text in texts], f"{label} is empty. Fill it in")
        is_scalar = [not isinstance(cell, list | dict) for cell in self.cells[index].tolist()]
        self.validate_rows(is_scalar, f"{label} holds a list or an object. Give each value a row of its own")
        distinct_texts, limit = dict.fromkeys(texts), limits.MAX_CELL_CHARACTERS
        for pattern, reason in _INVALID_TEXTS.items():
            for text in filter(re.compile(pattern).search, distinct_texts):
                raise self.build_error(texts.index(text), f"{label} {reason.format(text[:40])}")
        is_short = [len(text) <= limit for text in texts]
        self.validate_rows(is_short, f"a cell is longer than the limit of {limit:,} characters")
        return texts

    def read_prose(self, column: str | int, optional: bool = False) -> list[str]:
        """Return `column` as `text` validates it, but with the line breaks and spaces that a model reads."""
        if not any(texts := self.text(column, optional)):
            return texts
        cells = self.cells[self.get_index(column)].tolist()
        return [cell if isinstance(cell, str) else text for cell, text in zip(cells, texts, strict=True)]

    def read_identifiers(self, column: str | int) -> list[str]:
        """Return the names in `column`. One that a program saved as `12.0` or `1.2E+01` becomes `12`."""
        texts, whole_numbers = self.text(column), {}
        for match in filter(None, map(_WHOLE_NUMBER.fullmatch, dict.fromkeys(texts))):
            text, exponent = match[0], int(match["exponent"] or 0)
            if exponent >= _EXCEL_DIGITS and len(match["decimals"] or "") < exponent:
                reason = f"the {column} {text} has lost digits. Save that column as text"
                raise self.build_error(texts.index(text), reason)
            if (number := Decimal(text.replace(",", "."))) == int(number):
                whole_numbers[text] = str(int(number))
        return [whole_numbers.get(text, text) for text in texts]

    def numbers(self, *columns: str | int, optional: bool = False, marks: bool = False) -> FloatArray:
        """Return `columns` in the shape (rows, columns). If `optional`, an empty cell is NaN.

        With `marks`, such cells as `x` and `TRUE` are 1, and `FALSE` is 0.
        """
        indices = list(map(self.get_index, columns))
        cells = self.cells[indices].to_numpy().ravel().tolist()
        try:
            if not optional and "" in cells:
                raise NumberError(cells.index(""), "")
            return parse_numbers(cells, self.delimiter, marks).reshape(len(self.cells), len(indices))
        except NumberError as error:
            row, position = divmod(error.index, len(indices))
            label, text = self.header[indices[position]], self.text(indices[position], optional)[row]
            raise self.build_error(row, f"{label} is {text[:40]!r}, which {error}") from error

    def clear_unknown_values(self, *columns: str | int) -> Self:
        """Return a copy in which only an unknown value is empty: `NA` is, and a gap among ticks is 0."""
        cells = self.cells.to_numpy(object, copy=True)
        indices = list(map(self.get_index, columns))
        selected = cells[:, indices]
        texts = [
            cell.label if isinstance(cell, LabelledNumber) else cell for cell in selected.ravel().tolist()
        ]
        is_unknown = [isinstance(text, str) and text.casefold() in UNKNOWN_VALUES for text in texts]
        unknown_mask, empty_mask = np.array(is_unknown, bool).reshape(selected.shape), selected == ""
        for position in np.flatnonzero(empty_mask.any(axis=0)):
            known = selected[~(unknown_mask[:, position] | empty_mask[:, position]), position]
            if are_ticks(list(map(format_cell, known[:1]))) and are_ticks(list(map(format_cell, known))):
                selected[empty_mask[:, position], position] = 0
        selected[unknown_mask] = ""
        cells[:, indices] = selected
        return replace(self, cells=pd.DataFrame(cells, self.cells.index, self.cells.columns, dtype=object))

    def select_rows(self, mask: ArrayLike, reason: str = "") -> Self:
        """Return a copy with the rows in `mask`. If there is a `reason`, a note counts the others."""
        if (cells := self.cells[np.asarray(mask, bool)]).empty:
            raise ObjectloreError(f"{self.name} has a header but no rows that can be used.")
        count, table = len(self.cells) - len(cells), replace(self, cells=cells)
        return table.with_notes(f"{count:,} rows {reason}, and are left out") if count and reason else table

    def select_matching_rows(self, values: Mapping[str, str]) -> Self:
        """Return a copy with the rows that have `values`, which are keyed by their columns."""
        table = self
        for column, value in values.items():
            if value not in (texts := table.text(table.get_index(column), optional=True)):
                reason = f"has no row whose {column} is {value!r}, but {format_names(dict.fromkeys(texts))}"
                raise ObjectloreError(f"{self.name} {reason}.")
            table = table.select_rows([text == value for text in texts])
        return table

    def with_notes(self, *notes: str) -> Self:
        """Return a copy with `notes` appended."""
        return replace(self, notes=(*self.notes, *notes))

    def describe(self, layout: str, counts: str) -> str:
        """Return a line that gives `layout`, each column's role and `counts`."""
        headers_by_role: dict[str, list[str]] = {}
        for index, header in enumerate(self.header):
            headers_by_role.setdefault(self.roles.get(index) or "not used", []).append(header)
        roles = (r if h == [r] else f"{r} = {format_names(h, 12)}" for r, h in headers_by_role.items())
        return f"read {len(self.cells):,} rows as {layout} ({'; '.join(roles)}): {counts}"

    def build_error(self, row: int, reason: str) -> ObjectloreError:
        """Return the error for the row at the position `row`."""
        return ObjectloreError(f"{self.name}, row {self.cells.index[row]}: {reason}.")

    def validate_rows(self, valid_mask: ArrayLike, reason: str) -> None:
        """Raise `ObjectloreError` with `reason` for the first row that is not in `valid_mask`."""
        for row in np.flatnonzero(np.logical_not(valid_mask)).tolist():
            raise self.build_error(row, reason)

    def validate_unique_rows(self, keys: Iterable[tuple[str, ...]], hint: str) -> None:
        """Raise `ObjectloreError` with `hint` if two rows have the same entry in `keys`."""
        first_rows: dict[tuple[str, ...], int] = {}
        for row, key in enumerate(keys):
            if (first_row := first_rows.setdefault(key, row)) != row:
                number = self.cells.index[first_row]
                raise self.build_error(row, f"{format_names(key)} stands in row {number} too. {hint}")

    def validate_spellings(self, role: str, names: Iterable[str]) -> None:
        """Raise `ObjectloreError` for `Kitchen` or `kitchen.` beside `kitchen`, which is mostly a typo."""
        if variants := find_spelling_variants(names):
            reason = f"spells one {role} in more than one way: {format_names(variants)}"
            raise ObjectloreError(f"{self.name} {reason}. Use one spelling.")


def fold_header(header: str) -> str:
    """Return a key under which headers are equal if they differ only in case and separators."""
    return re.sub(r"[\s_-]+", "_", header.strip().casefold())


def find_spelling_variants(names: Iterable[str]) -> list[str]:
    """Return those of `names` that differ from another only in case or a final full stop."""
    keys = {name: unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in sorted(set(names))}
    counts = Counter(keys.values())
    return [name for name, key in keys.items() if counts[key] > 1]
