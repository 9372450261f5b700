"""A table with a row for each item, converted to one with a row for each choice."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count, takewhile
from string import ascii_lowercase

import pandas as pd

from ..core.errors import ObjectloreError, format_names
from ..core.setting_syntax import format_list_setting
from ..tables.cells import format_cell, normalise_cell
from ..tables.table import NO_COLUMN, Table, fold_header
from .labels import Choice, LabelType, find_correct_choices

_LIST_HEADERS = ("choices", "options", "endings", "candidates")
_ARRAY_SEPARATOR = re.compile(r"""['"]\s+['"]""")
_NUMBERED_HEADER = re.compile(r"(?:(choice|option|sol|solution|ending|answer)_?)?([a-z]|\d+)")


def find_choice_columns(table: Table, headers: list[str] | None) -> list[int]:
    """Return the indices of the columns with `headers`. None selects such as `choices`, or `A` to `D`."""
    if headers is not None:
        indices = [_get_index_by_header(table, header) for header in headers]
        if len(set(indices)) < len(indices):
            raise ObjectloreError(f"dataset.choices names a column twice: {format_names(headers)}.")
        return indices
    candidates = [[index] for index in table.filter_columns(lambda name: fold_header(name) in _LIST_HEADERS)]
    series: dict[str, dict[str, int]] = defaultdict(dict)
    for index in table.list_columns(None):
        if match := _NUMBERED_HEADER.fullmatch(fold_header(table.header[index])):
            series[match[1]][match[2]] = index
    for index_by_suffix in series.values():
        # An unrelated column, such as `Q` beside `A` and `B`, is not part of the series.
        for suffixes in ascii_lowercase, map(str, count(0 if "0" in index_by_suffix else 1)):
            indices = [index_by_suffix[key] for key in takewhile(index_by_suffix.__contains__, suffixes)]
            if len(indices) > 1:
                candidates.append(indices)
    if len(candidates) != 1:
        example = format_list_setting("dataset.choices", ["first", "second"])
        raise ObjectloreError(
            f"{table.name} has the columns {format_names(table.header, 30)}. Name those that hold the "
            f"choices, as in {example}, or one that holds a JSON list. With a row for each choice, name "
            "its column as dataset.columns.choice."
        )
    return candidates[0]


def _get_index_by_header(table: Table, header: str) -> int:
    """A column of choices may be the label's too, and may have the name of a role."""
    return replace(table, names={}).get_index(header)


def convert_to_long(table: Table, columns: list[int], label_type: LabelType | None) -> Table:
    """Return `table` with a row for each choice in `columns`, and the roles item, choice and correct."""
    items = read_item_names(table)
    choices_by_row = []
    for row, cells in enumerate(table.cells[columns].to_numpy().tolist()):
        named_cells = [(table.header[index], cell) for index, cell in zip(columns, cells, strict=True)]
        if len(columns) == 1:
            try:
                named_cells = _parse_list(cells[0])
            except ValueError as error:
                reason = (
                    f'{table.header[columns[0]]} of item {items[row]!r} is not a JSON list such as ["a", "b"]'
                )
                raise table.build_error(row, reason) from error
        choices = [Choice(cell, position, name) for position, (name, cell) in enumerate(named_cells)]
        choices_by_row.append([choice for choice in choices if format_cell(choice.cell)])
    if table.get_index("label") in columns:  # it holds the correct choice itself
        label_type = "text"
    correct_choices, label_type = find_correct_choices(table, items, choices_by_row, label_type)
    table = table.with_notes(f"the labels are read as dataset.label_type={label_type}")
    rows, added = [], []
    for row, choices in enumerate(choices_by_row):
        rows += [row] * len(choices)
        added += [(items[row], choice.cell, int(choice is correct_choices[row])) for choice in choices]
    return append_columns(
        table, rows, pd.DataFrame(added, columns=["item", "choice", "correct"], dtype=object)
    )


def read_item_names(table: Table) -> list[str]:
    """Return the name of the item in each row of `table`: its column `item`, or else its number from 1."""
    if not table.has("item"):
        return [str(number) for number in range(1, len(table.cells) + 1)]
    items = table.read_identifiers("item")
    table.validate_unique_rows(
        zip(items), f"Give each item its own name, or set dataset.columns.item={NO_COLUMN}"
    )
    return items


def append_columns(table: Table, rows: list[int], added: pd.DataFrame) -> Table:
    """Return the `rows` of `table` with the columns of `added`, each of which has the role of its name."""
    cells, roles = table.cells.iloc[rows].copy(), dict(table.roles)
    for index, role in enumerate(added.columns, len(table.header)):
        cells[index] = pd.Series(added[role].to_numpy(), cells.index, object)
        roles |= dict.fromkeys(table.list_columns(role), "replaced") | {index: role}
    names = dict.fromkeys(added.columns) | dict(table.names)
    return replace(table, header=[*table.header, *added.columns], cells=cells, roles=roles, names=names)


def _parse_list(cell: object) -> list[tuple[str, object]]:
    """Return each choice in `cell` with its name. Raises `ValueError` if it holds no list or object."""
    content = _parse_literal(cell) if isinstance(cell, str) else cell
    if isinstance(content, Mapping) and isinstance(texts := normalise_cell(content.get("text")), list):
        # As the Hugging Face hub has ARC and CommonsenseQA.
        names = normalise_cell(content.get("label", [""] * len(texts)))
        pairs = list(zip(names if isinstance(names, list) else (), texts, strict=True))
    elif isinstance(content, Mapping):
        pairs = list(content.items())
    elif isinstance(content, list | tuple):
        pairs = [("", choice) for choice in content]
    else:
        raise ValueError("the cell is not a list or an object")
    return [(format_cell(name), normalise_cell(choice)) for name, choice in pairs]


def _parse_literal(text: str) -> object:
    """pandas saves a list in a CSV file as a Python literal."""
    if _ARRAY_SEPARATOR.search(text) and not re.search(r"""['"],\s*['"]""", text):
        return None  # NumPy writes no commas, and `literal_eval` would join the choices
    for parse in json.loads, ast.literal_eval:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None
