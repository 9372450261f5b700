"""The gold weights of a relation, from a list of pairs or from a matrix."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd

from ..core import limits
from ..core.errors import ObjectloreError, format_names
from ..core.hashing import data_digest
from ..core.types import BoolArray, FloatArray
from ..stats.auc import find_varying_columns
from ..tables.reading import TableFile
from ..tables.schema import Schema
from ..tables.source_rows import SOURCE_HEADERS
from ..tables.table import Names, Table, find_spelling_variants, fold_header
from ..tables.totals import find_total_column
from .matrix import drop_extras, read_matrix
from .outputs import OutputStep
from .pairs import average_votes, read_pairs

Column = Literal["source", "target", "weight", "rater", "se"]
RELATION_SCHEMA = Schema(get_args(Column), required=("source", "target"), allows_matrix=True)


@dataclass(frozen=True)
class Gold:
    """The gold weights of each source for each target.

    Sources and targets are sorted, so that nothing depends on their order in a file.
    """

    sources: list[str]
    targets: list[str]
    weights: FloatArray  # (sources, targets)
    # The weights' standard errors, if they are known.
    errors: FloatArray | None = None
    notes: tuple[str, ...] = ()
    # The table that it was read from, with any columns that describe the sources.
    table: Table | None = None
    # A line on how that table was read.
    reading: str = ""

    @property
    def labelled_mask(self) -> BoolArray:
        """Which sources have weights. The others are new words to predict, and come last."""
        return np.asarray(~np.isnan(self.weights).all(axis=1))

    def select_sources(self, mask: BoolArray) -> Gold:
        """Return the gold of the sources in `mask`."""
        sources = [source for source, is_kept in zip(self.sources, mask, strict=True) if is_kept]
        errors = None if self.errors is None else self.errors[mask]
        return replace(self, sources=sources, weights=self.weights[mask], errors=errors)


@dataclass(frozen=True)
class Selection:
    """The settings that say which part of a table is gold."""

    # The roles whose entry in `dataset.columns` may be meant for another table.
    shared_roles: Collection[str] = ()
    # The columns that describe the sources.
    control_columns: Collection[str] = ()
    # For each target to read, its new name. If it is empty, all are read.
    targets: Mapping[str, str] = field(default_factory=dict)
    sample_size: int | None = None


def sample_sources(gold: Gold, count: int | None) -> Gold:
    """Return the `count` sources with the lowest hashes, so that a larger sample contains a smaller one."""
    if count is None or count >= len(gold.sources):
        return gold
    sources, note = _draw_sample(gold.sources, count)
    sample = gold.select_sources(np.isin(gold.sources, sources))
    if not find_varying_columns(sample.weights).any():
        raise ObjectloreError(f"The sources of dataset.sample={count} all have the same weights. Take more.")
    return replace(sample, notes=(*gold.notes, note))


def _draw_sample(sources: list[str], count: int) -> tuple[list[str], str]:
    note = f"this is a sample of {count} of the {len(sources):,} sources"
    return sorted(sorted(sources, key=data_digest)[:count]), note


def open_table(source: Path | pd.DataFrame, schema: Schema, names: Names, selection: Selection) -> Table:
    """Return the table in `source`, with the roles of `schema` and the role "controls"."""
    table = TableFile(source).read(replace(schema, names=names, shared=selection.shared_roles))
    headers = set(map(fold_header, selection.control_columns)) - set(SOURCE_HEADERS)
    if controls := table.filter_columns(lambda header: fold_header(header) in headers):
        control_names = format_names(table.header[index] for index in controls)
        table = table.with_notes(f"the columns {control_names} are used as controls, and are not judged")
    return table.assign_role("controls", controls)


def read_gold(
    source: Path | pd.DataFrame, names: Names | None = None, selection: Selection | None = None
) -> Gold:
    """Return the relation in `source`. `names` has its columns' headers, where those differ."""
    selection = selection or Selection()
    whole_table = open_table(source, RELATION_SCHEMA, names or {}, selection)
    is_list = whole_table.has("source") and whole_table.has("target")
    table, pairs = read_pairs(whole_table) if is_list else read_matrix(whole_table, selection.targets)
    for row in np.flatnonzero(pairs["weight"] < 0).tolist():
        reason = f"the weight of {format_names(pairs.iloc[row][['source', 'target']])} is negative"
        location = f", row {table.cells.index[row]}" if is_list else ""
        raise ObjectloreError(f"{table.name}{location}: {reason}. Shift the scale to start at 0.")
    gold = build_gold(table, pairs, selection, 0)
    if is_list and table.has("weight"):  # a matrix that was converted to a list keeps its totals
        matrix = pd.DataFrame(gold.weights, gold.sources, gold.targets)
        for role in "target", "source":
            table, matrix = drop_extras(table, matrix, partial(find_total_column, in_list=True), role)
        if matrix.shape != gold.weights.shape:
            totals = ({*gold.sources} - {*matrix.index}, {*gold.targets} - {*matrix.columns})
            is_total = pairs["source"].isin(totals[0]) | pairs["target"].isin(totals[1])
            gold = build_gold(table, pairs[~is_total], selection, 0)
    if selection.targets and not (has_target := gold.weights.any(axis=1)).all():
        note = f"{np.sum(~has_target):,} sources have none of dataset.targets, and are left out"
        gold = replace(gold.select_sources(has_target), notes=(*gold.notes, note))
    _validate_relation(table.name, gold)
    return replace(gold, table=whole_table) if is_list else gold


def build_gold(table: Table, pairs: pd.DataFrame, selection: Selection, unlisted_weight: float) -> Gold:
    """Return the gold of the `pairs` that were read from `table`, with the mean of any raters' votes."""
    notes = list(table.notes)
    if "rater" in pairs:
        pairs, note = average_votes(table, pairs)
        notes.append(note)
    pairs = _select_named_targets(table, pairs, selection.targets) if selection.targets else pairs
    sources, targets = sorted(pairs["source"].unique()), sorted(pairs["target"].unique())
    notes += validate_names(table, sources, targets)
    layout = "a list of pairs" if table.has("source") and table.has("target") else "a matrix"
    reading = table.describe(layout, f"sources {len(sources):,}, targets {len(targets):,}")
    if len(sources) * len(targets) > limits.MAX_PAIRS and selection.sample_size:
        sources, note = _draw_sample(sources, min(selection.sample_size, len(sources)))
        pairs, notes = pairs[pairs["source"].isin(sources)], [*notes, note]
    if len(sources) * len(targets) > limits.MAX_PAIRS:
        size = f"{len(sources):,} sources × {len(targets):,} targets"
        raise ObjectloreError(
            f"{table.name} has {size}; the limit is {limits.MAX_PAIRS:,}. Use dataset.sample."
        )
    weights, errors = np.full((2, len(sources), len(targets)), float(unlisted_weight))
    indices = pd.Index(sources).get_indexer(pairs["source"]), pd.Index(targets).get_indexer(pairs["target"])
    weights[indices], errors[indices] = pairs["weight"], pairs.get("se", 0)
    return Gold(sources, targets, weights, errors if "se" in pairs else None, tuple(notes), table, reading)


def _select_named_targets(table: Table, pairs: pd.DataFrame, new_names: Mapping[str, str]) -> pd.DataFrame:
    """Return the `pairs` of the targets in `new_names`, renamed. A table may have the new names already."""
    if len(set(new_names.values())) < len(new_names):
        raise ObjectloreError("dataset.targets gives two properties the same name.")
    targets = set(pairs["target"].unique())
    if missing := [name for name, new_name in new_names.items() if not {name, new_name} & targets]:
        reason = f"has no values for {format_names(missing)}, which dataset.targets names"
        raise ObjectloreError(f"{table.name} {reason}. Its columns are {format_names(table.header, 30)}.")
    new_names = {name if name in targets else new_name: new_name for name, new_name in new_names.items()}
    return pairs.assign(target=pairs["target"].map(new_names)).dropna(subset="target")


def validate_names(table: Table, sources: list[str], targets: list[str]) -> list[str]:
    """Raise `ObjectloreError` for a name that is too long or a typo, and return notes on the others."""
    for role, names in ("target", targets), ("source", sources):
        if len(longest := max(names, key=len, default="")) > (limit := limits.MAX_WORD_CHARACTERS):
            reason = f"the {role} that starts with {longest[:30]!r} is longer than the limit"
            raise ObjectloreError(f"{table.name}: {reason} of {limit} characters.")
    table.validate_spellings("target", targets)
    # `Turkey` and `turkey` may be two things, but `turkey.` is a typo.
    table.validate_spellings("source", map(str.casefold, variants := find_spelling_variants(sources)))
    note = f"the sources {format_names(variants)} differ only in capitals, and each counts as a source"
    return [note] if variants else []


def select_targets(training: Gold, output: OutputStep) -> Gold:
    """Return `training` with only the targets of `output`, and the sources that are examples of them."""
    if missing := [target for target in output.targets if target not in training.targets]:
        raise ObjectloreError(
            f"dataset.train has no target {format_names(missing)}, so that cannot be learnt. It has "
            f"{format_names(training.targets)}."
        )
    if not (others := [target for target in training.targets if target not in output.targets]):
        return training
    weights = training.weights[:, [training.targets.index(target) for target in output.targets]]
    note = (
        f"its targets {format_names(others)} are not judged, and are left out with the sources that have no "
        "other"
    )
    selected = replace(
        training, targets=output.targets, weights=weights, errors=None, notes=(*training.notes, note)
    )
    return selected.select_sources(output.find_training_sources(weights))


def with_released_weights(gold: Gold, path: Path) -> Gold:
    """The authors' matrices have a row for each target, and list a few sources twice with equal weights."""
    matrix = pd.read_csv(path, index_col=0, keep_default_na=False)
    return replace(gold, weights=matrix.loc[gold.targets, gold.sources].to_numpy(float).T)


def _validate_relation(name: str, gold: Gold) -> None:
    for role, names in ("target", gold.targets), ("source", gold.sources):
        if len(names) < 2:
            raise ObjectloreError(f"{name} has only the {role} {format_names(names)}; it needs two or more.")
    if empty := list(np.compress(~gold.weights.any(axis=1), gold.sources)):
        hint = "Give each source a target, or remove it"
        raise ObjectloreError(f"{name}: all weights of {format_names(empty)} are 0. {hint}.")
    if not find_varying_columns(gold.weights).any():
        raise ObjectloreError(f"{name} gives every source the same weights, so there is nothing to predict.")
