"""The one reader of users' tables: it finds the header, and gives the columns the roles of a schema."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd

from ..core import limits
from ..core.errors import ObjectloreError, format_names
from .cells import format_cell
from .exports import drop_qualtrics_rows
from .formats import Sheet, read_sheets
from .header import TextRow, find_matrix_headers, find_named_header, join_header_rows
from .schema import Schema, format_columns_setting
from .table import Names, Table, fold_header

_HEADER_SEARCH_ROWS = 50
_REMARK = re.compile(r"^[*#†‡(]|:(\s|$)|[：=?？©]|^(notes?|n\.b\.) |^END OF FILE$", re.IGNORECASE)


class NoHeader(ObjectloreError):
    """No row of the file names the required columns."""


def read_table(source: Path | pd.DataFrame, columns: Sequence[str], names: Names | None = None) -> Table:
    """Return the table whose header has `columns`. `names` has their headers, where those differ."""
    names = names or {}
    return TableFile(source).read(Schema([*dict.fromkeys([*columns, *names])], columns, names=names))


class TableFile:
    """A file or a DataFrame that is decoded once, and can then be read under several schemas."""

    def __init__(self, source: Path | pd.DataFrame, verbatim: bool = False) -> None:
        """With `verbatim`, `Table.read_prose` returns each cell exactly, with any surrounding spaces."""
        self.name = "The DataFrame" if isinstance(source, pd.DataFrame) else str(source)
        self.sheets = read_sheets(source, verbatim)

    def read(self, schema: Schema) -> Table:
        """Return the table with the roles of `schema`. Raises `NoHeader` if it has no such header."""
        sheet, header_rows = self._find_header(schema)
        # Of several header rows, the one with `source` or `target` in its corner names the columns.
        named_rows = [row for row in header_rows if {"source", "target"} & set(map(fold_header, row.texts))]
        if len(header_rows) > 1 and len(named_rows) != 1:
            rows = f"rows {header_rows[0].number} to {header_rows[-1].number}"
            raise ObjectloreError(f"{self.name}, {rows}: there is more than one header. Keep only one.")
        number, header = (named_rows or header_rows)[0]
        table = self._read_rows(sheet, [" ".join(name.split()) for name in header], header_rows[-1].number)
        if len(header_rows) > 1:
            table = table.with_notes(f"of several header rows, row {number} names the columns")
        return schema.assign_roles(drop_qualtrics_rows(table))

    def _find_header(self, schema: Schema) -> tuple[Sheet, list[TextRow]]:
        first_rows = [_read_first_rows(sheet) for sheet in self.sheets]
        if not (rows := [row.texts for sheet_rows in first_rows for row in sheet_rows]):
            raise ObjectloreError(f"{self.name} is empty, or its first row has an open quote.")
        if schema.allows_matrix:
            first_rows = list(map(join_header_rows, first_rows))
        headers = [find_named_header(sheet_rows, schema) for sheet_rows in first_rows]
        if schema.allows_matrix and not any(headers):
            headers = list(map(find_matrix_headers, first_rows))
        if not (matches := [match for match in zip(self.sheets, headers, strict=True) if match[1]]):
            nearest = min(rows, key=lambda texts: (len(schema.list_missing_roles(texts)), -len(texts)))
            raise NoHeader(
                f"{self.name} needs a header row with the columns {format_names(schema.required)}. The "
                f"nearest is {format_names(nearest, 30)}. If your columns have other names, give them: "
                f"{format_columns_setting(schema.list_missing_roles(nearest))}"
            )
        if len(matches) > 1 and not matches[0][0].delimiter:
            raise ObjectloreError(f"{self.name} has such a table on more than one sheet. Keep one.")
        return matches[0]

    def _read_rows(self, sheet: Sheet, header: list[str], header_number: int) -> Table:
        # Files that were concatenated repeat their header.
        body = (row for row in sheet.iter_rows() if row[0] > header_number and row[1] != header)
        try:
            rows = dict(islice(body, limits.MAX_TABLE_ROWS + 1))
        except csv.Error as error:
            raise ObjectloreError(f"{self.name} is not readable: {error}. Look for an open quote.") from error
        limits.validate_row_count(self.name, len(rows))
        for number, cells in rows.items():
            if len(cells) > len(header):
                raise ObjectloreError(
                    f"{self.name}, row {number}: there are {len(cells)} cells under a header of {len(header)}"
                    f"; give every column a name, and quote a cell that holds {sheet.delimiter or ','!r}."
                )
            cells += [""] * (len(header) - len(cells))
        frame = pd.DataFrame(list(rows.values()), list(rows), range(len(header)), dtype=object)
        kept = [index for index, name in enumerate(header) if name or frame[index].ne("").any()]
        frame, header = frame[kept].set_axis(range(len(kept)), axis=1), [header[index] for index in kept]
        return _drop_footnotes(Table(self.name, header, frame, sheet.delimiter, notes=sheet.notes))


def _read_first_rows(sheet: Sheet) -> list[TextRow]:
    """Return the first rows as far as they parse: under the wrong delimiter, quotes look misplaced."""
    rows = []
    with suppress(csv.Error):
        for number, cells in islice(sheet.iter_rows(), _HEADER_SEARCH_ROWS):
            rows.append(TextRow(number, list(map(format_cell, cells))))
    return rows


def is_remark(text: str) -> bool:
    """Return whether `text` reads like a note or a question, and not like a name."""
    return _REMARK.search(text) is not None


def _is_footnote(text: str) -> bool:
    return is_remark(text) or len(text.split()) >= 5


def _drop_footnotes(table: Table) -> Table:
    """Return `table` without the last rows that hold one remark and nothing else."""
    texts, end = table.get_texts(0), len(table.cells)
    while end and _is_footnote(texts[end - 1]) and table.cells.iloc[end - 1, 1:].eq("").all():
        end -= 1
    # Where most names read like remarks, such a row is more likely one that is not filled in.
    if end < len(texts) and 2 * sum(map(_is_footnote, texts[:end])) <= end:
        table = table.with_notes(f"the footnote from row {table.cells.index[end]} on is left out")
    else:
        end = len(texts)
    return table.select_rows([row < end for row in range(len(texts))])
