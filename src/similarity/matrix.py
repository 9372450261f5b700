"""A square matrix of similarities or distances."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from ..core import limits
from ..core.errors import ObjectloreError, format_names
from ..core.types import FloatArray
from ..tables.numbers import is_number
from ..tables.scales import validate_no_missing_code
from ..tables.schema import format_columns_setting
from ..tables.table import UNKNOWN_VALUES, Table, fold_header
from .direction import HEADERS, Scale, choose_sign
from .gold import Judgements
from .pair_list import find_different_values


def read_matrix(table: Table, scale: Scale | None) -> tuple[Table, Judgements]:
    """Return `table` with its roles and notes, and its gold. `scale` is `dataset.scale`."""
    table, row_names, column_names = _read_names(replace(table, roles={}))
    sources, columns = sorted({*row_names, *column_names}), table.list_columns("sources")
    if (pair_count := len(sources) * (len(sources) - 1) // 2) > limits.MAX_PAIRS:
        raise ObjectloreError(f"{table.name} has {pair_count:,} pairs; the limit is {limits.MAX_PAIRS:,}.")
    cells = table.clear_unknown_values(*columns).numbers(*columns, optional=True)
    if row_names == column_names:
        table = _clear_zero_triangle(table, cells)
    matrix = pd.DataFrame(cells, row_names, column_names).reindex(index=sources, columns=sources).to_numpy()
    values = np.fmin(matrix, matrix.T)  # one triangle is enough
    if not len(pairs := np.argwhere(np.triu(~np.isnan(values), 1))):
        raise ObjectloreError(f"{table.name} has no value for any pair of different sources.")
    for i, j in np.argwhere(find_different_values(matrix, matrix.T))[:1].tolist():
        raise table.build_error(
            row_names.index(sources[i]),
            f"the matrix is not symmetric: {sources[i]!r} has {matrix[i, j]:g} in the column "
            f"{sources[j]!r}, and {sources[j]!r} has {matrix[j, i]:g} in the column {sources[i]!r}. "
            "Average the two triangles, or leave one empty",
        )
    values = values[tuple(pairs.T)]
    validate_no_missing_code(table.name, values)
    corner = fold_header(table.header[0]) if table.list_columns("source") else ""
    declared = next((scale for scale, headers in HEADERS.items() if corner in headers), None)
    table, sign = choose_sign(table, scale, declared, matrix.diagonal(), values)
    gold = Judgements(sources, pairs, sign * values).remove_unused_sources()
    if unrated := sorted(set(sources) - set(gold.sources)):
        table = table.with_notes(f"{format_names(unrated)} are in no rated pair, and are left out")
    return table, gold


def _clear_zero_triangle(table: Table, cells: FloatArray) -> Table:
    """Write NaN into a triangle of `cells` that is all 0, as `tril` leaves it. Return `table` with a note."""
    lower_mask = np.tri(len(cells), k=-1, dtype=bool)
    for name, mask in ("lower", lower_mask), ("upper", lower_mask.T):
        if not cells[mask].any() and np.nan_to_num(cells[mask.T]).any():
            cells[mask] = np.nan
            return table.with_notes(f"the {name} triangle holds only zeros, and is left out")
    return table


def _read_names(table: Table) -> tuple[Table, list[str], list[str]]:
    """Return `table` with the roles of a matrix, and the source of each row and of each column of values."""
    first_texts = table.get_texts(0)
    has_values = all(not text or is_number(text) or text.casefold() in UNKNOWN_VALUES for text in first_texts)
    if has_values and set(first_texts) != set(table.header[1:]):
        # Without names, the rows are in the order of the columns. A column without a header numbers them.
        start = 0 if table.header[0] else 1
        row_names = column_names = table.header[start:]
        if len(row_names) != len(table.cells):
            raise _build_layout_error(table, f"its {len(table.cells):,} rows have no names")
    else:
        start, row_names, column_names = 1, table.text(0), table.header[1:]
        table = table.assign_role("source", [0])
        has_same_order = list(map(_fold_label, row_names)) == list(map(_fold_label, column_names))
        if has_same_order and set(row_names) != set(column_names):
            column_names = row_names
        # R prints distances without the first row and the last column.
        is_shifted = len(row_names) > 2 and row_names[:-1] == column_names[1:]
        if not is_shifted and (unmatched := sorted(set(row_names) ^ set(column_names))):
            raise _build_layout_error(table, f"its rows and columns differ in {format_names(unmatched)}")
    if repeated := [
        name for name, count in (Counter(row_names) | Counter(column_names)).items() if count > 1
    ]:
        raise ObjectloreError(f"{table.name} has {format_names(repeated)} more than once. Keep one.")
    return table.assign_role("sources", range(start, len(table.header))), row_names, column_names


def _fold_label(name: str) -> str:
    """Return a key without case, and with the full stops that R puts into a header for other characters."""
    return re.sub(r"\W", ".", name.casefold())


def _build_layout_error(table: Table, reason: str) -> ObjectloreError:
    return ObjectloreError(
        f"{table.name} has no columns 'a' and 'b', so it is read as a square matrix. But {reason}. If it is "
        f"a list, give it a header and name its columns: {format_columns_setting(['a', 'b', 'similarity'])}"
    )
