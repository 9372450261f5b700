"""The gold of properties, from a list or from a table of norms. What is not given is unknown, not 0."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import ObjectloreError, format_names
from ..relations.gold import RELATION_SCHEMA, Gold, Selection, build_gold, open_table
from ..relations.pairs import read_pairs
from ..stats.auc import find_varying_columns
from ..tables.scales import validate_no_missing_code
from ..tables.schema import Schema
from ..tables.source_rows import SOURCE_HEADERS
from ..tables.table import Names, Table
from .norms import read_norms

PROPERTY_SCHEMA = replace(RELATION_SCHEMA, required=("source",), aliases={"source": SOURCE_HEADERS})
_MAX_ABBREVIATION_LENGTH = 3


def read_properties(
    source: Path | pd.DataFrame, names: Names, selection: Selection, schema: Schema = PROPERTY_SCHEMA
) -> Gold:
    """Return the properties in `source`. `names` has its columns' headers, where those differ."""
    whole_table = open_table(source, schema, names, selection)
    is_list, targets = whole_table.has("source") and whole_table.has("target"), selection.targets
    table, pairs = (
        _read_list(whole_table) if is_list else read_norms(whole_table, {*targets, *targets.values()})
    )
    if pairs["source"].str.isupper().all() and pairs["source"].str.len().mean() > _MAX_ABBREVIATION_LENGTH:
        pairs["source"] = pairs["source"].str.lower()
        table = table.with_notes("all the sources are in capitals, and are read in lower case")
    # A rater who chose other targets for a source gave this one 0.
    are_choices = is_list and "rater" in pairs and (pairs["weight"] == 1).all()
    gold = build_gold(table, pairs, selection, 0 if are_choices else np.nan)
    if pairs.empty or not (varying_mask := find_varying_columns(gold.weights)).any():
        raise ObjectloreError(
            f"In {table.name}, no property has two different values. What is not given counts as unknown, "
            "so write 0 where a thing lacks a property."
        )
    for target, values in zip(gold.targets, gold.weights.T, strict=True):
        validate_no_missing_code(f"{table.name}: {target!r}", values)
    notes = list(gold.notes)
    if constant_targets := list(np.compress(~varying_mask, gold.targets)):
        notes.append(f"{format_names(constant_targets)} has one value throughout, and so no auc")
    if unknown_proportion := float(np.isnan(gold.weights).mean()):
        notes.append(f"{unknown_proportion:.1%} of the cells are unknown, and are not judged")
    return replace(gold, notes=tuple(notes), table=whole_table if is_list else table)


def _read_list(table: Table) -> tuple[Table, pd.DataFrame]:
    if not table.has("weight"):
        hint = "Properties need a value for each pair; give its column as dataset.columns.weight"
        raise ObjectloreError(f"{table.name} has no column 'weight'. {hint}.")
    table = table.clear_unknown_values("weight")
    return read_pairs(table.select_rows(list(map(bool, table.get_texts("weight")))))
