"""A relation as a matrix, with a row for each source and a column for each target, or the reverse."""

from collections import Counter
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from ..core.errors import ObjectloreError, format_names
from ..core.setting_syntax import format_list_setting
from ..core.types import FloatArray
from ..tables.column_names import is_named
from ..tables.ids import find_id_column
from ..tables.reading import is_remark
from ..tables.scales import validate_scale
from ..tables.schema import format_columns_setting
from ..tables.source_rows import assign_wide_roles, find_mean_columns, has_target_rows, list_statistic_columns
from ..tables.table import Table, fold_header
from ..tables.totals import Finding, find_outlying_column, find_total_column
from .pairs import FOOTNOTE_ROWS, VOTES_HINT, stack_matrix

Finder = Callable[[list[str], FloatArray], Finding | None]


def read_matrix(table: Table, targets: Collection[str]) -> tuple[Table, pd.DataFrame]:
    """Return `table` with its columns' roles, and its pairs. Unless `targets` is empty, it selects those."""
    table = assign_wide_roles(table, targets)
    table = table.assign_role("statistics", [] if targets else list_statistic_columns(table))
    means = find_mean_columns(table) if table.list_columns("statistics") else {}
    table, matrix = _read_weights(table)
    _validate_no_footnote(table, matrix)
    is_transposed = has_target_rows(table)
    table, matrix = _drop_all_extras(table, matrix.T if is_transposed else matrix, targets)
    for names in [matrix.columns] if table.has("rater") else [matrix.columns, matrix.index]:
        if "" in names:  # only ids and totals may have none
            raise ObjectloreError(f"{table.name} has a row or a column with no name. Give it one.")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ObjectloreError(f"{table.name} has {format_names(repeated)} more than once. {VOTES_HINT}.")
    if is_transposed:
        table = table.assign_role("target", table.list_columns("source"))
        table = table.with_notes("its corner says that the rows are targets, so the columns are the sources")
    role, headers = ("sources", matrix.index) if is_transposed else ("targets", matrix.columns)
    table = table.assign_role(role, table.filter_columns(lambda header: header in headers))
    pairs = stack_matrix(table, matrix.rename(columns={table.header[i]: stem for i, stem in means.items()}))
    if table.has("rater"):
        validate_scale(table, matrix.to_numpy())
        if (pairs["weight"].dropna() != 1).any():  # an empty cell is then no vote, and among ticks it is a no
            pairs = pairs.dropna()
    return table, pairs.fillna({"weight": 0})


def _drop_all_extras(
    table: Table, matrix: pd.DataFrame, targets: Collection[str]
) -> tuple[Table, pd.DataFrame]:
    """Return `matrix`, sources × targets, without its ids and totals. Listed `targets` are not examined."""
    matrix = matrix.loc[:, matrix.columns.isin(targets)] if targets else matrix
    steps: list[tuple[Finder, str]] = [(find_id_column, "target")]
    steps += [(find_id_column, "source")] if has_target_rows(table) else []
    # A corner that sums rounded means hides its column until its row is dropped, so both go twice.
    steps += [(find_total_column, "target"), (find_total_column, "source")] * 2
    for find, role in [*steps, (find_outlying_column, "target"), (find_outlying_column, "source")]:
        if not targets or (role == "source" and matrix.shape[1] > 1):
            table, matrix = drop_extras(table, matrix, find, role)
    return table, matrix


def _read_weights(table: Table) -> tuple[Table, pd.DataFrame]:
    """Return the columns that may hold weights. Raises `ObjectloreError` if `table` may be a list."""
    headers = [table.header[index] for index in table.list_columns(None)]
    has_list_column = table.filter_columns(
        lambda h: is_named(h, "value") or fold_header(h) in ("weight", "se")
    )
    try:
        for index in table.list_columns("text"):
            name = table.header[index]
            may_hold_targets = (
                all(table.get_texts(index)) and len(headers) <= 2 and not is_named(name, "remark")
            )
            if may_hold_targets or has_list_column or len(headers) < 2:
                raise ObjectloreError(f"{table.name}: the column {name!r} holds words.")
            table = table.with_notes(f"the column {name!r} holds words, and is left out")
        weights = table.numbers(*table.list_columns(None), optional=True, marks=True)
    except ObjectloreError as error:
        raise ObjectloreError(
            f"{error} With no columns named 'source' and 'target', the table is read as a matrix, with the "
            f"columns {format_names(table.header, 30)}. If it is a list, name its columns: "
            f"{format_columns_setting(['source', 'target', 'weight'])}. If not, choose the targets, as in "
            f"{format_list_setting('dataset.targets', headers[:30])}."
        ) from error
    return table, pd.DataFrame(weights, table.text("source", optional=True), headers)


def drop_extras(table: Table, matrix: pd.DataFrame, find: Finder, role: str) -> tuple[Table, pd.DataFrame]:
    """Return `matrix` without the sources or targets, by `role`, that `find` is certain of, with notes.

    Raises `ObjectloreError` for one that is uncertain.
    """
    matrix = matrix if role == "target" else matrix.T
    while finding := find(names := list(matrix.columns), matrix.to_numpy()):
        subject = f"the {role} {names.pop(finding.column)!r}"
        if not finding.is_certain:
            hint = "If so, remove it. If not, save the table as a list of source, target and weight"
            if role == "target":
                hint = (
                    f"List the targets, with or without it: {format_list_setting('dataset.targets', names)}"
                )
            raise ObjectloreError(f"{table.name}: {subject} may hold {finding.content}. {hint}.")
        table = table.with_notes(f"{subject} holds {finding.content}, and is left out")
        matrix = matrix.iloc[:, np.arange(matrix.shape[1]) != finding.column]
    return table, matrix if role == "target" else matrix.T


def _validate_no_footnote(table: Table, matrix: pd.DataFrame) -> None:
    """Raise `ObjectloreError` for a last row such as `Source: survey, 2021`, which a comma has split."""
    end = max(2, len(matrix) - FOOTNOTE_ROWS)
    maxima, are_names_plain = matrix[:end].fillna(0).max(), 2 * sum(map(is_remark, matrix.index[:end])) < end
    for row in (end + np.flatnonzero(matrix[end:].count(axis=1) == 1)).tolist():
        name, values = matrix.index[row], matrix.iloc[row]
        follows_gap = table.cells.index[row] > table.cells.index[row - 1] + 1
        limit = max(maxima.median() * (2 if follows_gap else 20), maxima.iloc[values.argmax()] + 3)
        reads_like_footnote = is_remark(name) or (follows_gap and len(name.split()) >= 3)
        if values.max() > limit or (are_names_plain and reads_like_footnote):
            hint = "Remove it or, if it is a source, fill its empty cells with 0"
            raise table.build_error(row, f"{name!r} may be a footnote. {hint}")
