"""Ratings from a table with a row for each rating, each event or each participant."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
import pandas as pd

from ..core.errors import ObjectloreError, format_names
from ..core.setting_syntax import format_list_setting
from ..tables.exports import EVENT_LOG_HEADERS, PARTICIPANT_HEADERS
from ..tables.numbers import is_number
from ..tables.reading import NoHeader, TableFile
from ..tables.scales import validate_scale
from ..tables.schema import Schema
from ..tables.table import Names, Table, fold_header
from .ratings import MIN_PARTICIPANTS, Ratings

RatingColumn = Literal["participant", "item", "condition", "rating", "rt_ms"]
_KEYS = ["participant", "item", "condition"]
# The scenarios' table has an item and a condition too, perhaps under other headers.
_SCHEMA = Schema(
    get_args(RatingColumn), [*_KEYS, "rating"], {"participant": PARTICIPANT_HEADERS}, shared=_KEYS[1:]
)
_MISSING_RATINGS = {"", "na", "n/a", "nan", "null", "."}
# An item and a condition.
Scenario = tuple[str, str]


def read_ratings(
    file: TableFile, names: Names, where: Mapping[str, str], scenarios: Collection[Scenario], is_subset: bool
) -> Ratings:
    """Return the ratings in the rows of `file` that `where` selects.

    With `is_subset`, `scenarios` come from a larger table, so the file may rate others too.
    """
    try:
        table = source_table = file.read(replace(_SCHEMA, names=names)).select_matching_rows(where)
    except NoHeader as error:
        source_table, table = _read_participant_rows(file, names, where, scenarios, is_subset, error)
    table = _drop_other_events(table) if any(map(table.has, EVENT_LOG_HEADERS)) else table
    has_rating = [text.casefold() not in _MISSING_RATINGS for text in table.get_texts("rating")]
    table = table.select_rows(has_rating, "have no rating")
    table, trials = _select_known_scenarios(table, scenarios, is_subset)
    table.validate_spellings("participant", trials["participant"].unique())
    ratings = table.numbers("rating")[:, 0]
    hint = "Keep one rating of a scenario for each participant, or select rows with dataset.ratings_where"
    table.validate_unique_rows(map(tuple, trials.to_numpy().tolist()), hint)
    validate_scale(table, ratings)
    trials["rating"] = ratings
    if table.has("rt_ms"):
        trials["rt_ms"] = table.numbers("rt_ms")[:, 0]
        table.validate_rows(trials["rt_ms"] >= 0, "rt_ms is negative. Correct it, or remove the row")
    if (participant_count := trials["participant"].nunique()) < MIN_PARTICIPANTS:
        raise ObjectloreError(f"{table.name} has fewer than three participants, too few for a mixed model.")
    layout = "a list of ratings" if source_table.has("rating") else "one participant each"
    reading = source_table.describe(layout, f"ratings {len(trials):,}, participants {participant_count:,}")
    trials = trials.sort_values(list(trials.columns), ignore_index=True)
    return Ratings(trials, has_rating.count(False), list(table.notes), reading=reading)


def _read_participant_rows(
    file: TableFile,
    names: Names,
    where: Mapping[str, str],
    scenarios: Collection[Scenario],
    is_subset: bool,
    error: NoHeader,
) -> tuple[Table, Table]:
    """Return a table with a column such as `12_afforded` for each scenario, and its ratings as a list."""
    try:
        table = file.read(replace(_SCHEMA, roles=_KEYS[:1], required=_KEYS[:1], names=names))
    except NoHeader:
        raise error from None
    columns = _find_rating_columns(table, scenarios, is_subset)
    if not columns:
        raise NoHeader(f"{error} With a row for each participant, name each column ITEM_CONDITION.")
    table = table.select_matching_rows(where).assign_role("ratings", columns)
    participants = table.read_identifiers("participant")
    cells = pd.concat(
        pd.DataFrame({0: participants, 1: item, 2: condition, 3: table.cells[index]}, dtype=object)
        for index, (item, condition) in columns.items()
    )
    # A participant sees only some of the scenarios, so an empty cell is no missing rating.
    cells = cells[cells[3] != ""]
    return table, Table(table.name, [*_KEYS, "rating"], cells, table.delimiter, notes=table.notes)


def _find_rating_columns(
    table: Table, scenarios: Collection[Scenario], is_subset: bool
) -> dict[int, Scenario]:
    """Return each column's scenario by its index. Raises `ObjectloreError` for a probable typo."""
    by_key = {_fold_scenario(" ".join(pair[::-1])): pair for pair in scenarios}
    by_key |= {_fold_scenario(" ".join(pair)): pair for pair in scenarios}
    items, conditions = (set(map(_fold_scenario, names)) for names in zip(*scenarios, strict=True))
    columns = {}
    for index in table.list_columns(None):
        # R puts an X before a header that starts with a digit. Qualtrics appends a number to a slider's.
        key = _fold_scenario(re.sub(r"^X(?=\d)", "", table.header[index]))
        words = key.split("_")
        if scenario := by_key.get(key, by_key.get(re.sub(r"_\d+$", "", key))):
            columns[index] = scenario
        elif not is_subset and len(words) > 1 and (words[0] in items or not conditions.isdisjoint(words)):
            setting = format_list_setting("dataset.conditions", sorted({name for _, name in scenarios}))
            reason = f"the column {table.header[index]!r} is not among the scenarios"
            raise ObjectloreError(
                f"{table.name}: {reason}. Correct its header or, to leave it out, set {setting}."
            )
    return columns


def _fold_scenario(name: str) -> str:
    return fold_header(name.replace(".", " "))


def _drop_other_events(table: Table) -> Table:
    """Return `table` without the events outside a trial, and the further events of a trial with a rating."""
    events = pd.DataFrame({key: table.get_texts(key) for key in _KEYS})
    has_number = pd.Series(list(map(is_number, table.get_texts("rating"))))
    is_rated_trial = has_number.groupby([events[key] for key in _KEYS]).transform("any")
    # PCIbex logs the start and the end of each trial, even one that timed out.
    is_other_event = ~has_number & (is_rated_trial | np.isin(table.get_texts("rating"), ("Start", "End")))
    return table.select_rows(~is_other_event & events[_KEYS[1:]].ne("").any(axis=1), "are other events")


def _select_known_scenarios(
    table: Table, scenarios: Collection[Scenario], is_subset: bool
) -> tuple[Table, pd.DataFrame]:
    """Return the rows of `table` that rate `scenarios`, and their participant, item and condition."""
    if is_subset:
        table = table.select_rows(list(map(bool, table.get_texts("condition"))), "have no condition")
    trials = pd.DataFrame({key: table.read_identifiers(key) for key in _KEYS})
    spellings = {condition.casefold(): condition for _, condition in scenarios}
    trials["condition"] = [spellings.get(name.casefold(), name) for name in trials["condition"].tolist()]
    is_known = pd.MultiIndex.from_frame(trials[_KEYS[1:]]).isin(scenarios)
    # A filler has an item and a condition of its own. With only one of those, it may be a typo.
    items, conditions = zip(*scenarios, strict=True)
    is_filler = ~trials["item"].isin(items) & ~trials["condition"].isin(conditions)
    for row in np.flatnonzero(~(is_known | is_filler | is_subset)).tolist():
        setting = format_list_setting("dataset.conditions", sorted(spellings.values()))
        _, item, condition = trials.iloc[row]
        reason = f"item {item!r} in condition {condition!r} is not among the scenarios"
        raise table.build_error(row, f"{reason}. To leave such ratings out, set {setting}")
    examples = format_names(map(" ".join, trials[~is_known][_KEYS[1:]].drop_duplicates().to_numpy()), 4)
    return table.select_rows(is_known, f"rate other scenarios ({examples})"), trials[is_known].copy()
