"""The label of a row that holds a whole item: which of its choices is the correct one."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Literal, NamedTuple, get_args

from ..core.errors import ObjectloreError, format_names
from ..tables.cells import format_cell
from ..tables.numbers import parse_number
from ..tables.table import Table

LabelType = Literal["text", "name", "letter", "from_0", "from_1"]
_DESCRIPTIONS: dict[LabelType, str] = {
    "text": "be a choice's text",
    "name": "be a choice's name",
    "letter": "be a letter",
    "from_0": "count from 0",
    "from_1": "count from 1",
}
_DECORATED_KEY = re.compile(r"\(?([A-Za-z]|\d+)(?:\.0+|[.)])?")


class Choice(NamedTuple):
    """One choice of an item. `name` is its column's header or its key in a JSON object, if it has either."""

    cell: object
    # Its index in the row, in which empty choices count too.
    position: int
    name: str = ""


def find_correct_choices(
    table: Table, items: Sequence[str], choices_by_row: Sequence[list[Choice]], label_type: LabelType | None
) -> tuple[list[Choice], LabelType]:
    """Return the correct choice of each row of `table`, by its column `label`, and that column's type.

    `label_type=None` selects the type that fits all rows. Raises `ObjectloreError` if two types fit and
    disagree, or if one of `items` has no correct choice or several.
    """
    cells = table.cells[table.get_index("label")].tolist()
    rows = list(zip(map(_parse_labels, cells), choices_by_row, strict=True))
    types: Sequence[LabelType] = [label_type] if label_type else get_args(LabelType)
    matches = {name: [_match_labels(labels, choices, name) for labels, choices in rows] for name in types}
    match_counts = {name: sum(map(bool, by_row)) for name, by_row in matches.items()}
    best_types = [name for name in types if match_counts[name] == max(match_counts.values())]
    if "name" in best_types:  # the column B is meant, even if it is listed first
        best_types = [name for name in best_types if name in ("text", "name")]
    for row, correct in enumerate(matches[best_types[0]]):
        if len(correct) != 1:
            label = format_cell(cells[row])
            raise table.build_error(row, _describe_invalid_label(items[row], label, len(correct)))
    # With numbers as choices, one misspelt text must not turn all labels into indices.
    if "text" not in best_types and 2 * match_counts.get("text", 0) > len(rows):
        best_types.append("text")
    if any(matches[name] != matches[best_types[0]] for name in best_types):
        meanings = " or ".join(_DESCRIPTIONS[name] for name in best_types)
        settings = " or ".join(f"dataset.label_type={name}" for name in best_types)
        raise ObjectloreError(f"In {table.name}, the labels could {meanings}. Set {settings}.")
    return [correct[0] for correct in matches[best_types[0]]], best_types[0]


def _describe_invalid_label(item: str, label: str, correct_count: int) -> str:
    if correct_count:
        return f"item {item!r} has {correct_count} correct choices by its label {label!r}. It needs one"
    return (
        f"item {item!r} has no correct choice: its label is {format_names([label[:80]])}. Give one choice's "
        "index, letter or text, in the same way in every row"
    )


def _parse_labels(cell: object) -> list[str]:
    return [" ".join(format_cell(label).split()) for label in (cell if isinstance(cell, list) else [cell])]


def _match_labels(labels: list[str], choices: list[Choice], label_type: LabelType) -> list[Choice]:
    keys = [_get_key(choice, label_type) for choice in choices]
    if label_type != "text":
        if set(labels).isdisjoint(keys):
            labels = [part for label in labels for part in _split_label(label)]
    elif not set(labels).isdisjoint(keys):  # choices may differ only in case
        return [choice for choice, key in zip(choices, keys, strict=True) if key in labels]
    folded_labels = {label.casefold() for label in labels if label}
    return [choice for choice, key in zip(choices, keys, strict=True) if key.casefold() in folded_labels]


def _split_label(label: str) -> list[str]:
    """Return the keys in a label such as `(B)`, `2.0` or `A, C`, or else the whole `label`."""
    if "," not in label and (number := parse_number(label)).is_integer():
        return [str(int(number))]
    parts = filter(None, re.split(r"[\s,;/|&\[\]'\"]+", label))
    matches = list(map(_DECORATED_KEY.fullmatch, parts))
    return [match[1] for match in matches if match] if all(matches) else [label]


def _get_key(choice: Choice, label_type: LabelType) -> str:
    """Return the label that selects `choice` under `label_type`."""
    match label_type:
        case "text":
            return " ".join(format_cell(choice.cell).split())
        case "name":
            return choice.name
        case "letter":
            return ascii_uppercase[choice.position : choice.position + 1]
        case "from_0":
            return str(choice.position)
        case "from_1":
            return str(choice.position + 1)
