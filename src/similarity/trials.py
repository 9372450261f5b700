"""A table with a row for each odd-one-out trial."""

import numpy as np

from ..core.errors import ObjectloreError, format_names
from ..tables.table import Table, fold_header
from .gold import Judgements, index_sources


def read_trials(table: Table) -> tuple[Table, Judgements]:
    """Return `table` with its roles and notes, and its gold. With a column `c`, `odd` is one of the three."""
    table = table.assign_role(None, table.list_columns("similarity", "distance", "rating", "rater"))
    table = table.clear_unknown_values("odd")
    table = table.select_rows(list(map(bool, table.get_texts("odd"))), "have no answer")
    columns = [table.text(role) for role in ("a", "b", "c" if table.has("c") else "odd")]
    answers = table.text("odd")
    if table.has("c"):
        if positions := _parse_positions(table, answers, set().union(*columns)):
            answers = [columns[position][row] for row, position in enumerate(positions)]
    elif len(set(answers)) <= 3 < len(answers) and set(answers).isdisjoint([*columns[0], *columns[1]]):
        raise ObjectloreError(
            f"{table.name}: the odd one out is always one of {format_names(sorted(set(answers)))}, which "
            "look like positions. Name the column of the third source as dataset.columns.c."
        )
    trials = []
    for row, (*names, odd) in enumerate(zip(*columns, answers, strict=True)):
        if len(set(names)) < 3:
            hint = "If `odd` repeats one of three columns, name the third as dataset.columns.c"
            raise table.build_error(row, f"a trial needs three different sources, not {names}. {hint}")
        if odd not in names:
            raise table.build_error(row, f"the odd one out {odd!r} is none of {format_names(names)}")
        trials.append([*sorted(set(names) - {odd}), odd])
    sources, members = index_sources(*map(list, zip(*trials, strict=True)))
    return table, Judgements(sources, members[np.lexsort(members.T[::-1])])


def _parse_positions(table: Table, answers: list[str], sources: set[str]) -> list[int] | None:
    """Return the column that each of `answers` names, or None unless exactly one coding fits them all."""
    keys = list(map(fold_header, answers))
    headers = tuple(fold_header(table.header[table.get_index(role)]) for role in "abc")
    codings = [
        coding for coding in {headers, tuple("abc"), tuple("123"), tuple("012")} if set(keys) <= set(coding)
    ]
    return list(map(codings[0].index, keys)) if len(codings) == 1 and sources.isdisjoint(answers) else None
