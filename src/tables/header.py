"""Finding the header among a sheet's first rows."""

from itertools import pairwise, zip_longest
from typing import NamedTuple

from .column_names import parse_header
from .numbers import is_number, is_value
from .schema import Schema
from .source_rows import SOURCE_HEADERS
from .table import UNKNOWN_VALUES, fold_header

_CORNERS = ("", "source", "target")


class TextRow(NamedTuple):
    number: int
    texts: list[str]


def find_named_header(rows: list[TextRow], schema: Schema) -> list[TextRow]:
    """Return the first of `rows` that names the required roles, in a list that is empty if none does."""
    for position, row in enumerate(rows):
        if schema.list_missing_roles(row.texts):
            continue
        # Where one name is enough, a row of data may hold it, as for a source that is called `object`.
        has_values = len(row.texts) > 1 and all(map(is_number, row.texts[1:]))
        has_header_above = schema.allows_matrix and find_matrix_headers(rows[: position + 1])
        if len(schema.required) > 1 or not (has_values or has_header_above):
            return [row]
    return []


def find_matrix_headers(rows: list[TextRow]) -> list[TextRow]:
    """Return the adjacent `rows` above the first values that have a name for each column of those."""
    headers: list[TextRow] = []
    if all(len(row.texts) < 3 for row in rows) and not any(fold_header(r.texts[0]) == "source" for r in rows):
        return []  # a source and two targets
    min_name_count = max(2, max(sum(map(bool, row.texts)) for row in rows) - 1)
    for position, (number, texts) in enumerate(rows):
        has_corner = fold_header(texts[0]) in _CORNERS
        if headers and {text.casefold() for text in texts[1:]} <= {"", *UNKNOWN_VALUES}:
            continue  # a row without a known value, as the first of a triangle is
        if position == 0 and not has_corner and any(map(is_number, texts)) and not is_value(texts[-1]):
            continue  # a title that commas have split, with a number as one part
        # A target may be named `x`, so a first row of ticks holds values only if they all recur below.
        values = set(texts[1:]) - {""}
        later_texts = {text for row in rows[position + 1 :] for text in row.texts[1:]}
        if any(map(is_number, values)) or (any(map(is_value, values)) and (headers or values <= later_texts)):
            # Numbers may name the targets, but only a corner that is no source's name shows that they do.
            return [rows[position]] if not headers and len(texts) > 2 and has_corner else headers
        if sum(map(bool, texts)) >= min_name_count:
            is_adjacent = headers and headers[-1].number == number - 1
            headers = [*headers, rows[position]] if is_adjacent else [rows[position]]
    return []


def join_header_rows(rows: list[TextRow]) -> list[TextRow]:
    """Return `rows` with a header of several levels as one row: `heavy` above `M` becomes `heavy.M`."""
    for position, (upper, lower) in enumerate(pairwise(rows[:3])):  # pandas puts the index's name below
        is_index_name = len(lower.texts) == 1 and fold_header(lower.texts[0]) in ("source", *SOURCE_HEADERS)
        if is_index_name and len(upper.texts) > 2 and fold_header(upper.texts[0]) in _CORNERS:
            named_row = TextRow(lower.number, [*lower.texts, *upper.texts[1:]])
            return join_header_rows([*rows[:position], named_row, *rows[position + 2 :]])
    for position, (upper, lower) in enumerate(pairwise(rows)):
        if any(map(is_number, upper.texts + lower.texts)):
            continue
        columns = list(zip_longest(upper.texts, lower.texts, fillvalue=""))
        headers = {text: parse_header(text) for text in lower.texts[1:]}
        statistics = {text: statistic for text, (stem, statistic) in headers.items() if not stem}
        groups = [name for name, text in columns if statistics.get(text)]
        if "mean" in statistics.values() and len(groups) > 1 and groups[0]:
            joined, group = [], ""
            for name, text in columns:
                group = name or group
                joined.append(f"{group}.{text}" if statistics.get(text) else text or name)
            return [TextRow(lower.number, joined), *rows[position + 2 :]]
    return rows
