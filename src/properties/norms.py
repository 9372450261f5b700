"""A table of norms: a row for each word, or each word and rater, and columns with scales of their own.

Unlike a matrix's, its columns say nothing about each other, so mostly a header shows what a column holds.
"""

from collections.abc import Collection
from itertools import takewhile

import numpy as np
import pandas as pd

from ..core.errors import ObjectloreError, format_names
from ..core.setting_syntax import format_list_setting
from ..relations.pairs import stack_matrix
from ..tables.column_names import is_named, is_word, parse_header
from ..tables.numbers import parse_number
from ..tables.scales import validate_scale
from ..tables.schema import format_columns_setting
from ..tables.source_rows import assign_wide_roles, find_mean_columns, has_target_rows, match_target
from ..tables.table import Table
from ..tables.totals import is_total_name
from ..word_frequency import get_word_frequencies

_LIST_HINT = (
    f"if the table is a list, name its columns: {format_columns_setting(['source', 'target', 'weight'])}"
)
_TARGETS_HINT = "Name the columns to read and the words for them, as in 'dataset.targets={Mean: heavy}'"
# The names of summary rows, which are also pandas' names of those statistics.
_SUMMARIES = ("sum", "mean", "std", "median", "min", "max")
# Half of the first decimal digit.
_ROUNDING_TOLERANCE = 0.051


def read_norms(table: Table, targets: Collection[str]) -> tuple[Table, pd.DataFrame]:
    """Return `table` with its columns' roles, and its known values. Unless it is empty, `targets` selects."""
    if has_target_rows(table := assign_wide_roles(table, targets)):
        raise ObjectloreError(
            f"{table.name} has no column of sources. Give each source a row or, {_LIST_HINT}."
        )
    if not table.has("rater"):
        hint = (
            f"Keep one row for each word, name the raters' column as dataset.columns.rater or, {_LIST_HINT}"
        )
        table.validate_unique_rows(zip(table.text("source")), hint)
    if targets:
        names = {index: match_target(table.header[index], targets) for index in table.list_columns(None)}
    else:
        names = _find_properties(table := _assign_extra_roles(table))
    if len(set(names.values())) < len(names):
        raise ObjectloreError(f"{table.name} has two columns of the same name. Keep one.")
    table = table.assign_role("properties", names).clear_unknown_values(*names)
    matrix = pd.DataFrame(np.nan, table.text("source"), list(names.values()))
    for index, name in names.items():
        try:
            matrix[name] = table.numbers(index, optional=True, marks=True)[:, 0]
        except ObjectloreError as error:
            raise ObjectloreError(f"{error} It may be no property. {_TARGETS_HINT}.") from error
        if table.has("rater"):
            validate_scale(table, matrix[name].to_numpy())
    if summaries := _find_summary_rows(matrix):
        table = table.with_notes(f"the rows {format_names(summaries)} sum up the others, and are left out")
    pairs = stack_matrix(table, matrix := matrix.drop(summaries)).dropna()
    empty_sources = matrix.index.difference(list(pairs["source"].unique()))
    if empty := [*matrix.columns[matrix.count() == 0], *empty_sources]:
        table = table.with_notes(f"{format_names(empty)} has no value at all, and is left out")
    return table, pairs


def _assign_extra_roles(table: Table) -> Table:
    """Return `table` with a role on the columns that certainly hold ids or statistics."""
    for index in table.list_columns(None):
        header = table.header[index]
        are_whole_numbers = not any(parse_number(text) % 1 > 0 for text in table.get_texts(index))
        if are_whole_numbers and is_named(header, "id", "item", "rater"):
            table = table.assign_role("ids", [index])
        elif header.lower() in ("mean", "average"):  # also adjectives, so the numbers must show it
            continue
        elif parse_header(header).statistic == "other" or (is_total_name(header) and " " not in header):
            table = table.assign_role("statistics", [index])
    return table.assign_role(
        "statistics", [i for i in table.list_columns(None) if _holds_row_means(table, i)]
    )


def _holds_row_means(table: Table, index: int) -> bool:
    if not is_named(table.header[index], "mean"):
        return False
    values = table.cells[table.list_columns(None)].map(parse_number)
    return bool((values[index] - values.drop(columns=index).mean(axis=1)).abs().max() <= _ROUNDING_TOLERANCE)


def _find_properties(table: Table) -> dict[int, str]:
    """Return each property's name by its column's index. Raises `ObjectloreError` if a column may be one."""
    # Published norms give each property as a mean with its SD or count, beside all sorts of other columns.
    means = find_mean_columns(table)
    names = {index: table.header[index] for index in table.list_columns(None)}
    words = {index: name for index, name in names.items() if is_word(name)}
    if means:
        certain = {index: stem if _is_full_word(stem) else names[index] for index, stem in means.items()}
    else:
        certain = words or {index: name for index, name in names.items() if not is_named(name, "mean")}
    if not certain:
        raise ObjectloreError(f"No column of {table.name} is certainly a property. {_TARGETS_HINT}.")
    if means:  # any other code beside them is certainly no property
        names = {i: name for i, name in names.items() if i in words or parse_header(name).statistic}
    if uncertain := [name for index, name in names.items() if index not in certain]:
        setting = format_list_setting("dataset.targets", [names[index] for index in certain])
        reason = f"{format_names(uncertain)} may or may not hold properties"
        raise ObjectloreError(f"{table.name}: {reason}. List those to read, as in {setting}.")
    labels = [table.header[index] for index in table.list_columns("text")]
    has_value_column = any(is_named(name, "value") for name in certain.values())
    if table.has("rater") and any(has_value_column or is_named(label, "property") for label in labels):
        reason = "may hold several properties in one column"
        raise ObjectloreError(f"{table.name} {reason}. {_TARGETS_HINT} or, {_LIST_HINT}.")
    return certain


def _is_full_word(stem: str) -> bool:
    """Return False for a probable abbreviation, as in `Conc.M`: a short word that is not common."""
    is_short = len(stem) < 5 and stem.isascii()
    return is_word(stem) and not (is_short and get_word_frequencies([stem], "en", zipf=True)[0] < 4)


def _find_summary_rows(matrix: pd.DataFrame) -> list[str]:
    """Return the first and last rows that are a statistic by name and by numbers: `mean` may be a word."""
    first_rows = list(takewhile(lambda row: is_named(matrix.index[row], *_SUMMARIES), range(len(matrix))))
    last_rows = list(
        takewhile(lambda row: is_named(matrix.index[row], *_SUMMARIES), range(len(matrix))[::-1])
    )
    body, names = matrix[len(first_rows) : len(matrix) - len(last_rows)], []
    for row in (*first_rows, *last_rows[::-1]) if len(body) > 1 else ():
        statistic = next(kind for kind in _SUMMARIES if is_named(matrix.index[row], kind))
        errors = body.agg(["sum", "count"] if statistic == "sum" else [statistic]) - matrix.iloc[row]
        if not (errors.abs() > np.maximum(0.1 * body.std(), _ROUNDING_TOLERANCE)).any(axis=1).all():
            names.append(matrix.index[row])
    return names
