"""Vectors that so many sources share that a probe cannot be judged on them.

A probe holds out sources with equal vectors together. If those are most of a class, as with one-hot vectors,
it has no example of the right answer to train on, and scores far below chance.
"""

from collections import Counter
from itertools import cycle

import numpy as np

from ...core.errors import ObjectloreError, format_names
from ...core.types import BoolArray, FloatArray, IntArray
from ..gold import Gold
from ..outputs import OutputStep

# Two names with one vector, such as a word with and without its accent, are usual in any table.
_MIN_LARGE_GROUP = 3


def find_first_duplicates(sources: list[str], vectors: FloatArray) -> IntArray:
    """Return for each of `sources` the index of the first with the same vector or case-folded name."""
    index_by_name: dict[str, int] = {}
    index_by_vector: dict[bytes, int] = {}
    indices = [index_by_name.setdefault(name.casefold(), i) for i, name in enumerate(sources)]
    if vectors.size:
        indices = [index_by_vector.setdefault(vectors[i].tobytes(), i) for i in indices]
    return np.array(indices)


def validate_distinct_vectors(gold: Gold, duplicate_groups: IntArray, output: OutputStep) -> None:
    """Raise `ObjectloreError` if groups of equal vectors hold most of the sources, or a whole class.

    `duplicate_groups` has a group index for each source of `gold`. `output` defines the classes.
    """
    names = {(group, source.casefold()) for group, source in zip(duplicate_groups, gold.sources, strict=True)}
    name_counts = Counter(group for group, _ in names)
    group_sizes = np.array([name_counts[group] for group in duplicate_groups])
    in_large_group = group_sizes >= _MIN_LARGE_GROUP
    if in_large_group.mean() > 0.5:
        members = duplicate_groups == duplicate_groups[group_sizes.argmax()]
        raise _build_error(gold, members, "most of the other sources share theirs too")

    min_size = 2 if (group_sizes > 1).mean() > 0.5 else _MIN_LARGE_GROUP
    for target, members in zip(cycle(gold.targets), np.hstack(output.list_class_masks(gold.weights)).T):
        is_one_group = len(np.unique(duplicate_groups[members])) == 1
        if is_one_group and min(members.sum(), group_sizes[members][0]) >= min_size:
            raise _build_error(gold, members, f"no other source is in their class for {target!r}")


def _build_error(gold: Gold, members: BoolArray, extent: str) -> ObjectloreError:
    return ObjectloreError(
        f"The sources {format_names(np.compress(members, gold.sources), 4)} have the same vector, and "
        f"{extent}. A probe holds out equal vectors together, so it would have no example of their gold to "
        "train on. Use vectors that differ between the sources, or a measure that trains nothing, such as "
        "measure=cosine."
    )
