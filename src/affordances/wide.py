"""Scenarios with a row for each item and a column for each condition, as BLiMP has them."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from ..core.errors import ObjectloreError
from ..core.setting_syntax import format_list_setting
from ..core.text import UNSPACED
from ..tables.column_names import is_named
from ..tables.numbers import is_value
from ..tables.reading import NoHeader, TableFile
from ..tables.schema import Schema
from ..tables.table import Table, fold_header
from .stimuli import SETTING_HEADERS, is_sentence

# Without a condition of the reference's name, one of these is the reference.
GOOD = ("good", "grammatical", "acceptable", "plausible", "correct")
_CONDITION = re.compile(
    r"(good|bad|(un)?grammatical|(un)?acceptable|implausible|incorrect|non_?afforded|related)_?\d*"
)
# BLiMP's parts of its sentences, which are no settings.
_SENTENCE_PART = re.compile(r"(one|two)_prefix_\w+")
_ID_COLUMNS = (["item"], ["item_id"], ["id"], ["pair_id"], ["UID", "pairID"], ["pairID"])
_GAP = re.compile(r"__|[\[{<*]|\b[A-Z]{4,}\b")
_MAX_SAMPLED_ROWS = 1000


def get_condition_name(header: str) -> str:
    """Return the condition that a column with `header` holds."""
    return re.sub("^sentence_|_sentence$", "", fold_header(header))


def read_wide(file: TableFile, schema: Schema, reference: str, conditions: list[str] | None) -> Table | None:
    """Return the table with the role "conditions" on those columns, or None if it has no such layout."""
    names = map(get_condition_name, (reference, *GOOD))
    headers = [header for name in names for header in (f"sentence_{name}", f"{name}_sentence", name)]
    roles = [role for role in schema.roles if role not in ("condition", "critical")]
    schema = replace(schema, roles=roles, required=["reference"], aliases={"reference": headers})
    try:
        table = file.read(schema)
    except NoHeader:
        return None
    # `correct` may hold 0 and 1, and a cell in a list's column of conditions may have passed for the header.
    candidates = (table.get_index(header) for header in headers if table.has(header))
    first = next((index for index in candidates if not _is_true_for_most_rows(table, index, is_value)), None)
    if first is None or table.header[first] in table.get_texts(first)[:5]:
        return None
    table = table.assign_role("sentence parts", table.filter_columns(_SENTENCE_PART.fullmatch))
    table = table.assign_role("setting", _find_context(table, first))
    if conditions is None:
        return table.assign_role("conditions", [first, *_find_other_conditions(table, first)])
    selected = set(map(get_condition_name, conditions))
    table = table.assign_role("conditions", table.filter_columns(lambda h: get_condition_name(h) in selected))
    return table.assign_role("other conditions", table.filter_columns(_is_condition_name))


def _is_condition_name(header: str) -> bool:
    return _CONDITION.fullmatch(get_condition_name(header)) is not None


def _is_true_for_most_rows(table: Table, index: int, predicate: Callable[[str], object]) -> bool:
    texts = table.get_texts(index)[:: 1 + len(table.cells) // _MAX_SAMPLED_ROWS]
    return 2 * sum(bool(predicate(text)) for text in texts) > len(texts)


def _find_context(table: Table, reference: int) -> list[int]:
    """Return the column that single words continue, if any. Before whole sentences, none is certain."""
    if (
        table.has("setting")
        or table.names["setting"]
        or _is_true_for_most_rows(table, reference, is_sentence)
    ):
        return []
    contexts = table.filter_columns(lambda header: fold_header(header) in SETTING_HEADERS)
    return (
        contexts if len(contexts) == 1 and not _is_true_for_most_rows(table, contexts[0], _GAP.search) else []
    )


def _find_other_conditions(table: Table, reference: int) -> list[int]:
    """Return the conditions besides `reference`. Raises `ObjectloreError` if a column only may be one."""
    certain, uncertain, has_sentences = [], [], _is_true_for_most_rows(table, reference, is_sentence)
    for index in table.filter_columns(lambda header: not is_named(header, "label", "remark", "id")):
        is_setting = get_condition_name(table.header[index]) in ("setting", *SETTING_HEADERS)
        if index == reference or is_setting or _is_true_for_most_rows(table, index, is_value):
            continue
        has_prefix = all(fold_header(table.header[i]).startswith("sentence_") for i in (index, reference))
        # Beside single words, any text that differs between most items may be a choice or a context.
        may_be_choice = not has_sentences and 2 * len(set(table.get_texts(index))) > len(table.cells)
        if _is_condition_name(table.header[index]) or (
            has_prefix and _contains_variants(table, index, reference)
        ):
            certain.append(index)
        elif may_be_choice or _is_true_for_most_rows(table, index, is_sentence):
            uncertain.append(index)
    if certain and not uncertain:
        return certain
    if not certain and len(uncertain) == 1 and _contains_variants(table, uncertain[0], reference):
        return uncertain
    names = [get_condition_name(table.header[index]) for index in (reference, *certain, *uncertain)]
    subject = repr(table.header[uncertain[0]]) if uncertain else "another column"
    raise ObjectloreError(
        f"{table.name}: {subject} may be one more condition. List the conditions, with or without it: "
        f"{format_list_setting('dataset.conditions', names)}. Name a column that comes before them as "
        "dataset.columns.setting."
    )


def _contains_variants(table: Table, index: int, reference: int) -> bool:
    """Return whether most texts share half of the reference's words, and are no copy, part or frame of it."""
    variant_count = 0
    for texts in zip(table.get_texts(index), table.get_texts(reference), strict=True):
        words, reference_words = (re.findall(rf"{UNSPACED}|\w+", text.casefold()) for text in texts)
        is_similar = 2 * len({*words} & {*reference_words}) >= len({*reference_words})
        is_part = f" {' '.join(words)} " in f" {' '.join(reference_words)} "
        is_frame = _GAP.search(texts[0]) and not _GAP.search(texts[1])
        variant_count += is_similar and not (is_part or is_frame)
    return 2 * variant_count > len(table.cells)


def convert_to_long(table: Table, is_rated: bool) -> Table:
    """Return the wide `table` with a row for each item and condition."""
    items, conditions = _read_items(table, is_rated), table.list_columns("conditions")
    kept = [i for i in range(len(table.header)) if table.roles.get(i) not in ("item", "conditions")]
    frames = []
    for index in conditions:
        columns: list[Any] = [items, get_condition_name(table.header[index]), table.read_prose(index)]
        columns += [table.cells[i] for i in kept]
        frames.append(pd.DataFrame(dict(enumerate(columns)), table.cells.index, dtype=object))
    added = ["item", "condition", "critical"]
    table = replace(table, cells=pd.concat(frames), names={**table.names, **dict.fromkeys(added)})
    roles = dict(enumerate([*added, *map(table.roles.get, kept)]))
    return replace(table, header=[*added, *(table.header[index] for index in kept)], roles=roles)


def _read_items(table: Table, is_rated: bool) -> list[str]:
    """Return the items' names from a column of ids, or else their numbers from 1."""
    for columns in (columns for columns in _ID_COLUMNS if all(map(table.has, columns))):
        ids = list(map(" ".join, zip(*map(table.read_identifiers, columns), strict=True)))
        if columns == ["item"] or len(set(ids)) == len(ids):
            return ids
    if is_rated:
        raise ObjectloreError(f"{table.name} needs a column 'item', by which the ratings can be matched.")
    return [str(number) for number in range(1, len(table.cells) + 1)]
