"""Which scenarios each participant rates."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence

from ..core.errors import ObjectloreError, format_names

# In all lists together, which every participant's browser loads.
_MAX_ENTRIES = 1_000_000


def build_latin_lists(scenarios: Sequence[tuple[str, str]], size: int | None = None) -> list[list[int]]:
    """Return lists of `size` indices into `scenarios`, each of which is an item and a condition.

    The items are taken cyclically, `size` at a time, until all have been taken equally often. Each such set
    gives the lists of one Latin square. `size=None` takes all items.
    """
    indices_by_item = defaultdict(list)
    for index in sorted(range(len(scenarios)), key=scenarios.__getitem__):
        indices_by_item[scenarios[index][0]].append(index)
    cycle = list(indices_by_item.values())
    random.Random(0).shuffle(cycle)  # or a pattern in the file's order would become one in the lists
    size = size or len(cycle)
    if size > len(cycle):
        raise ObjectloreError(f"A participant cannot rate {size:,} items, as there are only {len(cycle):,}.")
    starts, rotation_count = range(0, math.lcm(len(cycle), size), size), math.lcm(*map(len, cycle))
    if len(starts) * rotation_count * size > _MAX_ENTRIES:
        raise ObjectloreError(
            f"Even coverage would take {len(starts) * rotation_count:,} lists of {size:,} items, which is "
            f"too many for one page. Give --items a number that divides {len(cycle):,}."
        )
    lists = []
    for start in starts:
        items = [cycle[(start + step) % len(cycle)] for step in range(size)]
        for rotation in range(rotation_count):
            lists.append([item[(step + rotation) % len(item)] for step, item in enumerate(items)])
    conditions = {condition for _, condition in scenarios}
    for indices in lists:
        if unseen := conditions - {scenarios[index][1] for index in indices}:
            raise ObjectloreError(
                f"With {size:,} items, some participants would never see the condition "
                f"{format_names(sorted(unseen))}. Give them more items, or give each item every condition."
            )
    return lists
