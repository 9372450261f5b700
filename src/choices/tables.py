"""A table of choices in either layout, as one with a row for each choice."""

import re
from collections import defaultdict
from dataclasses import replace
from string import ascii_uppercase
from typing import Literal, get_args

import numpy as np
import pandas as pd

from ..core import limits
from ..core.errors import format_names
from ..tables.reading import NoHeader, TableFile
from ..tables.schema import Schema
from ..tables.table import NO_COLUMN, Names, Table
from .labels import LabelType
from .wide import append_columns, convert_to_long, find_choice_columns

ChoiceColumn = Literal["item", "context", "choice", "correct", "label"]
CONTEXT_HEADERS = ("premise", "passage", "question", "goal", "prompt", "query", "sentence", "stem", "ctx")
_LETTER_PREFIX = re.compile(r"^\(?([A-Za-z])(?:\)|[.:](?=\s))\s*(?=\S)")
_ALIASES = {"item": ("item_id", "id"), "context": CONTEXT_HEADERS}
_LONG_SCHEMA = Schema(
    get_args(ChoiceColumn)[:4],
    ("choice", "correct"),
    _ALIASES | {"choice": ("option", "candidate"), "correct": ("is_correct", "label")},
)
_LABEL_HEADERS = ("answer", "answerkey", "answer_key", "correct", "correct_answer", "gold")
_WIDE_SCHEMA = Schema(("item", "context", "label"), ("label",), _ALIASES | {"label": _LABEL_HEADERS})


def read_choice_table(
    file: TableFile, names: Names, choice_headers: list[str] | None, label_type: LabelType | None
) -> tuple[Table, str]:
    """Return a table with the roles item, choice and correct, and a line on how `file` was read.

    `names` is `dataset.columns`, and `choice_headers` is `dataset.choices`. An item's rows are adjacent.
    """
    is_long = choice_headers is None and not names.get("label")
    try:
        source_table = file.read(replace(_LONG_SCHEMA if is_long else _WIDE_SCHEMA, names=names))
    except NoHeader as error:
        if not is_long:
            raise
        try:
            source_table, is_long = file.read(replace(_WIDE_SCHEMA, names=names)), False
        except NoHeader:
            raise NoHeader(f"{error} With a row for each item, it needs the column 'label'.") from None
    if is_long:
        table = _normalise_long(source_table)
    else:
        columns = find_choice_columns(source_table, choice_headers)
        unassigned = [index for index in columns if source_table.roles.get(index) != "label"]
        source_table = source_table.assign_role("choices", unassigned)
        table = convert_to_long(source_table, columns, label_type)
    item_count = _validate_items(table)
    table = _remove_letter_prefixes(table)
    source_table = source_table.assign_role("copied", source_table.list_columns(None))
    layout = "one choice each" if is_long else "one item each"
    return table, source_table.describe(layout, f"items {item_count:,}, choices {len(table.cells):,}")


def list_rows_by_item(table: Table) -> dict[str, list[int]]:
    """Return the positions of each item's rows in `table`."""
    rows_by_item = defaultdict(list)
    for row, item in enumerate(table.read_identifiers("item")):
        rows_by_item[item].append(row)
    return rows_by_item


def _normalise_long(table: Table) -> Table:
    """Return `table` with each item's rows adjacent, its context in all of them, and `correct` as 0 or 1."""
    contexts = table.read_prose("context", optional=True)
    if not table.has("item") and table.has("context"):
        numbers = pd.factorize(pd.Series(table.text("context")))[0] + 1
        table = append_columns(table, list(range(len(numbers))), pd.DataFrame({"item": numbers}))
    correct = np.nan_to_num(table.numbers("correct", optional=True, marks=True)[:, 0])
    table.validate_rows(np.isin(correct, (0, 1)), "correct must be 1 for the correct choice, and otherwise 0")
    order, item_contexts = [], []
    for item, rows in list_rows_by_item(table).items():
        # Merged cells are saved with their text in the first row alone.
        distinct = list(dict.fromkeys(contexts[row] for row in rows if contexts[row])) or [""]
        if len(distinct) > 1:
            reason = f"item {item!r} has more than one context: {format_names(distinct, 2)}"
            raise table.build_error(contexts.index(distinct[1], rows[0]), reason)
        order += rows
        item_contexts += distinct * len(rows)
    added = pd.DataFrame({"correct": correct[order].astype(int), "context": item_contexts}, dtype=object)
    return append_columns(table, order, added if table.has("context") else added[["correct"]])


def _remove_letter_prefixes(table: Table) -> Table:
    """Return `table` without prefixes such as `A)`, if all items have them in alphabetical order."""
    texts = table.read_prose("choice")
    if not all(matches := list(map(_LETTER_PREFIX.match, texts))):
        return table
    letters = "".join(match[1] for match in matches if match).upper()
    sequences = (letters[rows[0] : rows[-1] + 1] for rows in list_rows_by_item(table).values())
    if not all(map(ascii_uppercase.startswith, sequences)):
        return table
    choices = pd.DataFrame({"choice": [_LETTER_PREFIX.sub("", text) for text in texts]}, dtype=object)
    table = table.with_notes("the choices' own letters are removed")
    return append_columns(table, list(range(len(texts))), choices)


def _validate_items(table: Table) -> int:
    """Return the count of the items. Raises `ObjectloreError` for the first that cannot be scored."""
    rows_by_item, correct = list_rows_by_item(table), table.numbers("correct")[:, 0].tolist()
    table.validate_spellings("item", rows_by_item)
    for item, rows in rows_by_item.items():
        if not 2 <= len(rows) <= limits.MAX_CHOICES:
            reason = f"item {item!r} needs 2 to {limits.MAX_CHOICES} choices, and has {len(rows):,}"
            hint = f". If the column of items only numbers the rows, set dataset.columns.item={NO_COLUMN}"
            raise table.build_error(rows[0], reason + (hint if len(rows_by_item) == len(correct) else ""))
        if (correct_count := int(sum(correct[row] for row in rows))) != 1:
            fault = f"{correct_count} correct choices" if correct_count else "no correct choice"
            raise table.build_error(rows[0], f"item {item!r} has {fault}. It needs one")
    return len(rows_by_item)
