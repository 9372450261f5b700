"""Related sources: those that share a key, such as the lemma of a content word or a declared cluster."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from ..core.errors import ObjectloreError
from ..core.text import fold_name
from ..core.types import IntArray
from ..stats.dependence import build_incidence_matrix, build_related_table

# For each source, the keys that relate it to others: a lemma, or `name=value` for a cluster.
SourceKeys = Sequence[Collection[str]]


def find_related_pairs(keys: SourceKeys, labelled_count: int) -> Any:
    """Return a sparse mask of sources × labelled sources, True where they share one of their `keys`.

    The first `labelled_count` sources are the labelled ones. Raises `ObjectloreError` if most have one key.
    """
    counts = Counter(key for source_keys in keys[:labelled_count] for key in sorted(source_keys))
    key, count = max(counts.items(), key=lambda item: (item[1], -len(item[0])))
    if count > labelled_count / 2:
        raise ObjectloreError(
            f"{count} of the {labelled_count} sources share {key!r}. A probe does not train on sources that "
            "are related to the one it predicts, so too few would be left. Remove that from the table, or "
            "set measure.exclude_related=false for plain leave-one-out."
        )
    incidence = build_incidence_matrix([(key, 1) for key in source_keys] for source_keys in keys)
    return (incidence @ incidence[:labelled_count].T) > 0


def list_related_sources(sources: list[str], keys: SourceKeys, duplicates: IntArray | None) -> pd.DataFrame:
    """Return the `RELATED_TABLE` of `sources`, from their `keys` and from `Scores.duplicates`.

    A word in most names sets the others apart, so those are the ones that it relates.
    """
    members = defaultdict(list)
    for source, source_keys in zip(sources, keys, strict=True):
        for key in source_keys:
            members[key].append(source)
    if duplicates is not None:
        first_names = pd.Series(sources).groupby(duplicates).transform("first")
        for source, first_name in zip(sources, first_names, strict=True):
            members[f"vector={first_name}"].append(source)
    pairs = []
    for key, names in sorted(members.items()):
        if len(names) > len(sources) / 2 and "=" not in key:
            key, names = f"not {key}", sorted(set(sources) - set(names))
        pairs += [(name, key) for name in names]
    return build_related_table(pairs)


def merge_keys(*tables: Mapping[str, set[str]]) -> dict[str, set[str]]:
    """Return the keys of the sources of all `tables`. Names with the same `fold_name` share theirs."""
    by_name: dict[str, set[str]] = defaultdict(set)
    for keys_by_source in tables:
        for source, keys in keys_by_source.items():
            by_name[fold_name(source)] |= keys
    return {source: by_name[fold_name(source)] for keys_by_source in tables for source in keys_by_source}
