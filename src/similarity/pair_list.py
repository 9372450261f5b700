"""A list with a row for each pair, or for each pair and rater."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from ..core.errors import ObjectloreError, format_names
from ..core.types import BoolArray, FloatArray, IntArray
from ..tables.column_names import is_named
from ..tables.scales import validate_no_missing_code, validate_scale
from ..tables.table import Table
from .direction import Scale, choose_sign
from .gold import Judgements, index_sources

_RATER_HEADER = re.compile(r"(rater|participant|subject|subj|sub|judge|ppt|[prs])?[ _-]?\d+", re.IGNORECASE)


def read_pairs(table: Table, scale: Scale | None, covariates: Sequence[str]) -> tuple[Table, Judgements]:
    """Return `table` with its roles and notes, and its gold. See `read_judgements` for the parameters."""
    if table.has("c"):
        raise ObjectloreError(
            f"{table.name} has three sources in a row, but no column 'odd'. Name it as dataset.columns.odd "
            "or, if the rows are pairs, set dataset.columns.c=none."
        )
    columns = [name for name in covariates if table.has(name)]
    table = table.assign_role("controls", map(table.get_index, columns))
    table, role = _assign_value_column(table, scale)
    table = table.clear_unknown_values(role, *columns)
    table = table.select_rows([bool(text) for text in table.get_texts(role)], "have no value")
    values = table.numbers(role)[:, 0]
    is_self_pair = np.equal(table.text("a"), table.text("b"))
    table = table.select_rows(~is_self_pair, "pair a source with itself")
    self_values, values = values[is_self_pair], values[~is_self_pair]
    table, sign = choose_sign(table, scale, None if role == "rating" else role, self_values, values)

    sources, members = index_sources(table.text("a"), table.text("b"))
    keys, pair_indices = np.unique(np.sort(members, axis=1) @ [len(sources), 1], return_inverse=True)
    pairs = np.column_stack(np.divmod(keys, len(sources)))
    ratings = None
    if table.has("rater"):
        validate_scale(table, values)
        # A rater who saw a pair twice counts once.
        ratings = pd.Series(sign * values).groupby([pair_indices, np.array(table.text("rater"))]).mean()
        # Equal means must tie, whatever the order of their sums.
        similarities = ratings.groupby(level=0).mean().map("{:.12g}".format).to_numpy(float)
        rater_count = len(set(table.text("rater")))
        table = table.with_notes(f"each pair's gold is the mean over its raters, of {rater_count}")
    else:
        validate_no_missing_code(table.name, values)
        similarities = sign * _select_single_values(table, pair_indices, values)
    by_pair = pd.DataFrame({name: table.numbers(name, optional=True)[:, 0] for name in columns})
    means = {name: by_pair[name].groupby(pair_indices).mean().to_numpy() for name in columns}
    return table, Judgements(sources, pairs, similarities, ratings, means)


def _assign_value_column(table: Table, scale: Scale | None) -> tuple[Table, Scale | Literal["rating"]]:
    """Return `table` with roles on its raters and on one column of values, and that column's role."""
    raters = table.filter_columns(lambda header: is_named(header, "rater"))
    if len(raters) == 1 and not table.has("rater") and not table.names["rater"]:
        table = table.assign_role("rater", raters)
    candidates: list[Scale | Literal["rating"]] = ["similarity", "distance", "rating"]
    roles = list(filter(table.has, candidates))
    named_roles = [role for role in roles if table.names[role]]
    scale_roles = [role for role in roles if role == (scale or "similarity")]
    if len(selected := named_roles or scale_roles or roles) == 1:
        return table.assign_role(None, table.list_columns(*set(roles) - {*selected})), selected[0]
    if not roles and (numbered_columns := _find_rater_columns(table)):
        return _stack_rater_columns(table, numbered_columns), "rating"
    if roles or len(others := table.list_columns(None)) != 1:
        raise ObjectloreError(
            f"{table.name} needs one column of values, and has {format_names(table.header, 30)}. Name it as "
            "dataset.columns.similarity or dataset.columns.distance. For several raters, number their "
            "columns, as in rater1 and rater2. For trials, name dataset.columns.odd."
        )
    return table.assign_role("rating", others), "rating"


def _find_rater_columns(table: Table) -> list[int]:
    """Return two or more columns whose headers are a number, alone or after one word for a person."""
    columns = table.filter_columns(_RATER_HEADER.fullmatch)
    stems = {re.sub(r"\d+", "", table.header[index]) for index in columns}
    return columns if len(columns) > 1 and len(stems) == 1 and not table.has("rater") else []


def _stack_rater_columns(table: Table, columns: list[int]) -> Table:
    """Return `table` with a row for each of its rows and each of `columns`."""
    others = [index for index in range(len(table.header)) if index not in columns]
    parts = [
        table.cells[others].assign(rater=table.header[index], rating=table.cells[index]) for index in columns
    ]
    cells = pd.concat(parts).astype(object).set_axis(range(len(others) + 2), axis=1)
    roles = dict(enumerate([*map(table.roles.get, others), "rater", "rating"]))
    header = [*(table.header[index] for index in others), "rater", "rating"]
    note = f"each of the columns {format_names(table.header[index] for index in columns)} is a rater"
    return replace(table, header=header, cells=cells, roles=roles).with_notes(note)


def find_different_values(first: FloatArray, second: FloatArray) -> BoolArray:
    """Return where both have a value, and differ by more than rounding in single precision."""
    return np.asarray(np.abs(first - second) > 1e-6 * np.nanmax(np.abs(first)))


def _select_single_values(table: Table, pair_indices: IntArray, values: FloatArray) -> FloatArray:
    """Return each pair's value. Raises `ObjectloreError` if a pair has two."""
    _, first_rows = np.unique(pair_indices, return_index=True)
    for row in np.flatnonzero(find_different_values(values, values[first_rows[pair_indices]])).tolist():
        earlier, pair = first_rows[pair_indices[row]], format_names([table.text(role)[row] for role in "ab"])
        raise table.build_error(
            row,
            f"the pair {pair} has the value {values[row]:g}, and {values[earlier]:g} in row "
            f"{table.cells.index[earlier]}. Keep one or, if different people gave them, name their column as "
            "dataset.columns.rater",
        )
    return pd.Series(values).groupby(pair_indices).min().to_numpy()
