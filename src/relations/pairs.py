"""A table as rows of source, target and weight, and the mean of raters' votes."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ..core.errors import ObjectloreError
from ..tables.column_names import is_named
from ..tables.numbers import are_ticks, is_number, is_value
from ..tables.reading import is_remark
from ..tables.scales import validate_scale
from ..tables.source_rows import assign_rater_column
from ..tables.table import NO_COLUMN, Table, find_spelling_variants
from ..tables.totals import is_total_name

# How many rows at the end of a table are checked for footnotes.
FOOTNOTE_ROWS = 3
VOTES_HINT = "Keep one or, if they are votes, add a column 'rater' that says whose each is"


def read_pairs(table: Table) -> tuple[Table, pd.DataFrame]:
    """Return `table` as far as it is used, and its source, target, weight and any se or rater."""
    table = _drop_total_row(table)
    table = assign_rater_column(table, zip(table.get_texts("source"), table.get_texts("target"), strict=True))
    is_ticked = table.has("weight") and are_ticks(table.get_texts("weight"))
    if table.has("rater") and table.has("weight") and not is_ticked:
        table = table.select_rows(list(map(bool, table.get_texts("weight"))), "have no weight")
    pairs = pd.DataFrame({"source": table.text("source"), "target": table.text("target"), "weight": 1.0})
    _validate_no_remarks(table, pairs)
    if table.has("weight"):
        pairs["weight"] = np.nan_to_num(table.numbers("weight", optional=is_ticked, marks=True)[:, 0])
    elif table.names["weight"] != NO_COLUMN:
        _validate_no_weights(table)
    keys = pairs["source"].tolist(), pairs["target"].tolist()
    if table.has("rater"):
        validate_scale(table, pairs["weight"].to_numpy())
        return table, pairs.assign(rater=_read_raters(table, *keys))
    table.validate_unique_rows(zip(*keys, strict=True), VOTES_HINT)
    if table.has("se"):
        pairs["se"] = table.numbers("se")[:, 0]
        table.validate_rows(pairs["se"] >= 0, "se is negative, which no standard error is")
    return table, pairs


def _drop_total_row(table: Table) -> Table:
    """Return `table` without a last row such as `Total,,50`."""
    if not table.has("weight") or len(table.cells) < 3:
        return table
    sources, targets = table.get_texts("source"), table.get_texts("target")
    is_unique = sources.count(sources[-1]) == 1 and targets.count(targets[-1]) == 1
    if sources[-1] and targets[-1] and not (is_unique and (is_total_name(sources[-1]) or len(sources) > 8)):
        return table
    *weights, last = np.nan_to_num(table.numbers("weight", optional=True, marks=True)[:, 0])
    is_total = np.isclose(last, sum(weights), rtol=0.01)
    return table.select_rows([True] * len(weights) + [not is_total], "hold the total")


def _validate_no_remarks(table: Table, pairs: pd.DataFrame) -> None:
    """Raise `ObjectloreError` for a second header or a footnote, which is the only pair of its target."""
    counts = pairs["target"].value_counts()
    for row in sorted({0, *range(len(pairs))[-FOOTNOTE_ROWS:]}):
        signs: list[tuple[str, Callable[[str], bool]]]
        signs = [("source", is_remark), ("target", is_remark), ("target", is_number)]
        if row == 0:
            signs.append(("target", lambda text: text[0].isupper() and pairs["source"][0][0].isupper()))
        elif table.cells.index[row] > table.cells.index[row - 1] + 1:
            signs.append(("source", lambda text: len(text.split()) >= 3))
        for column, is_unusual in signs if counts[pairs["target"][row]] == 1 else ():
            text = pairs[column][row]
            if is_unusual(text) and pairs[column].map(is_unusual).sum() <= min(FOOTNOTE_ROWS, len(pairs) / 4):
                raise table.build_error(row, f"{text!r} reads like a second header or a footnote. Remove it")


def _validate_no_weights(table: Table) -> None:
    for index in table.list_columns(None):
        if not is_named(name := table.header[index], "id") and any(
            map(is_value, set(table.get_texts(index)))
        ):
            raise ObjectloreError(
                f"{table.name} has no column 'weight', but {name!r} holds numbers or yes and no. If those "
                f"are the weights or the raters, set dataset.columns.weight or dataset.columns.rater to that "
                f"name. If every listed pair should count as 1, set dataset.columns.weight={NO_COLUMN}."
            )


def _read_raters(table: Table, *keys: list[str]) -> list[str]:
    """Return each row's rater, who may vote once on each combination of `keys`."""
    raters = table.read_identifiers("rater")
    table.validate_spellings("rater", raters)
    table.validate_unique_rows(zip(raters, *keys, strict=True), "Keep one vote of each rater")
    return raters


def stack_matrix(table: Table, matrix: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each cell of `matrix`, sources × targets, with the raters of `table` if it has any."""
    pairs = pd.DataFrame(
        {"source": matrix.index.repeat(matrix.shape[1]), "weight": matrix.to_numpy().ravel()}
    )
    pairs["target"] = np.tile(matrix.columns, len(matrix))
    if not table.has("rater"):
        return pairs
    if len(matrix) != len(table.cells):
        raise ObjectloreError(f"{table.name}: beside a rater, each row must be one vote on one source.")
    return pairs.assign(rater=np.repeat(_read_raters(table, list(matrix.index)), matrix.shape[1]))


def average_votes(table: Table, votes: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return each pair's mean over its raters with the standard error, and a note on how it was taken."""
    # `Turkey` and `turkey` are two things only if a rater voted on both.
    variants = votes[votes["source"].isin(find_spelling_variants(votes["source"].unique()))]
    if not (variants.groupby([variants["source"].str.casefold(), "rater"])["source"].nunique() > 1).any():
        table.validate_spellings("source", variants["source"])
    pairs = votes.groupby(["source", "target"], as_index=False)["weight"].agg(["mean", "var", "size"])
    count, weights = pairs["source"].map(votes.groupby("source")["rater"].nunique()), votes["weight"]
    note = "a weight is the mean over the raters who rated that pair"
    if (weights == 1).all():  # the rows are choices: a source's rater who did not choose a target gave it 0
        mean = pairs["size"] / count
        pairs = pairs.assign(mean=mean, var=mean * (1 - mean) * count / (count - 1), size=count)
        note = "a weight is the share of the source's raters who chose the target"
    elif (
        table.has("weight")
        and weights.isin([0, 1]).all()
        and weights.mean() > 0.8
        and any(pairs["size"] < count)
    ):
        raise ObjectloreError(
            f"{table.name}: nearly all votes are 1, as if they were choices, but a few are 0. Remove those "
            "rows if the votes are choices, or else list every rater's 0s."
        )
    # One vote shows no variance, so it gets the mean variance of the other pairs.
    errors = np.sqrt(pairs["var"].fillna(pairs["var"].mean()) / pairs["size"])
    pairs = pairs[["source", "target"]].assign(weight=pairs["mean"], se=errors).dropna(axis=1)
    return pairs, f"{len(votes):,} votes by {votes['rater'].nunique():,} raters: {note}"
