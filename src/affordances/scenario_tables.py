"""A table of scenarios in either layout, as one with a row for each item and condition."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Literal, get_args

import pandas as pd

from ..core.errors import ObjectloreError, format_names
from ..core.formatting import make_natural_sort_key
from ..tables.numbers import NumberError, parse_numbers
from ..tables.reading import NoHeader, TableFile
from ..tables.schema import Schema
from ..tables.table import Names, Table
from .wide import convert_to_long, get_condition_name, read_wide

ScenarioColumn = Literal[
    "item", "condition", "setting", "critical", "distinguishing_word", "central_word", "frequency"
]
_SCHEMA = Schema(get_args(ScenarioColumn), required=("item", "condition", "critical"))
# The columns of scores.csv, and of the tables that it is joined with.
_RESERVED_HEADERS = {*_SCHEMA.roles, "score", "group", "gold", "prediction", "text", "rating", "participant"}


def read_scenario_table(
    file: TableFile,
    names: Names,
    reference: str,
    conditions: list[str] | None,
    where: dict[str, str],
    is_rated: bool,
) -> tuple[Table, str]:
    """Return the rows that `where` and `conditions` select, sorted, and a line on how they were read."""
    schema = replace(_SCHEMA, names=names, shared=("item", "condition") if is_rated else ())
    try:
        table = source_table = file.read(schema)
    except NoHeader as error:
        if (wide_table := read_wide(file, schema, reference, conditions)) is None:
            hint = "With a row for each item, name the columns sentence_good and sentence_bad."
            raise NoHeader(f"{error} {hint}") from None
        table, source_table = convert_to_long(wide_table, is_rated), wide_table
    table = table.select_matching_rows(where)
    if conditions is not None:
        requested = set(map(get_condition_name, conditions))
        row_conditions = list(map(get_condition_name, table.read_identifiers("condition")))
        if missing := format_names(requested - set(row_conditions)):
            raise ObjectloreError(f"{table.name} has no condition {missing}, which dataset.conditions names.")
        table = table.select_rows([name in requested for name in row_conditions], "have other conditions")
    items, row_conditions = table.read_identifiers("item"), table.read_identifiers("condition")
    table.validate_spellings("item", items)
    table.validate_spellings("condition", row_conditions)
    keys = list(zip(map(make_natural_sort_key, items), items, row_conditions, strict=True))
    layout = "one item each" if source_table.list_columns("conditions") else "a list of scenarios"
    source_table = source_table.assign_role("copied", source_table.list_columns(None, "sentence parts"))
    counts = f"items {len(set(items)):,}, conditions {len(set(row_conditions))}"
    reading = source_table.describe(layout, counts)
    return replace(table, cells=table.cells.iloc[sorted(range(len(keys)), key=keys.__getitem__)]), reading


def list_unused_columns(table: Table, reserved_headers: Collection[str] = ()) -> pd.DataFrame:
    """Return the columns of `table` that have no role. One with a reserved header gets a prefix."""
    columns: dict[str, pd.Series] = {}
    for index in table.list_columns(None, "sentence parts"):
        name = table.header[index]
        while name in _RESERVED_HEADERS or name in reserved_headers or name in columns or not name:
            name = f"input_{name}"
        columns[name] = texts = pd.Series(table.get_texts(index), dtype=str)
        with suppress(NumberError):
            numbers = pd.Series(parse_numbers(table.cells[index].tolist(), table.delimiter))
            # Numbers stay text if that would lose a difference or a digit: 1.10 beside 1.1, or 007.
            if numbers.nunique() == texts[texts != ""].nunique() and not texts.str.match(r"0\d|\d{16}").any():
                columns[name] = numbers.convert_dtypes()
    return pd.DataFrame(columns, range(len(table.cells)))
