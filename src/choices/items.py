"""Items as records, their sample, and which of them are not independent."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..core.hashing import data_digest

# A context or a choice in a larger proportion of the items, such as `yes`, relates none of them.
_FIXED_PROPORTION = 0.5


class Item(NamedTuple):
    """An item as a reader sees it, with the positions of its choices' rows in the dataset's table."""

    name: str
    context: str
    choices: list[str]
    correct_index: int
    rows: list[int]


def draw_sample(contents: Mapping[str, object], count: int, strata: Mapping[str, str] | None) -> set[str]:
    """Return the `count` keys whose `contents` have the lowest hashes, so that samples are nested.

    With `strata`, each group contributes equally, as far as it has keys.
    """
    sizes: Counter[str] = Counter()
    ranks = {}
    for name in sorted(contents, key=lambda name: data_digest(contents[name])):
        group = strata[name] if strata else ""
        ranks[name] = sizes[group]
        sizes[group] += 1
    return set(sorted(ranks, key=ranks.__getitem__)[:count])


def count_fixed_answers(items: Sequence[Item]) -> dict[str, int]:
    """Return how often each choice is correct that most `items` offer."""
    offer_counts = Counter(choice for item in items for choice in set(map(str.casefold, item.choices)))
    correct_counts = Counter(item.choices[item.correct_index].casefold() for item in items)
    minimum = max(2, _FIXED_PROPORTION * len(items))
    return {choice: correct_counts[choice] for choice, count in offer_counts.items() if count > minimum}


def list_repeated_parts(items: Sequence[Item]) -> list[tuple[str, str]]:
    """Return each item's name with its context and with its correct choice, unless most items have those."""
    fixed_answers, context_counts = count_fixed_answers(items), Counter(item.context for item in items)
    keys = []
    for item in items:
        if (answer := item.choices[item.correct_index].casefold()) not in fixed_answers:
            keys.append((item.name, f"answer={answer}"))
        if item.context and context_counts[item.context] <= _FIXED_PROPORTION * len(items):
            keys.append((item.name, f"context={item.context}"))
    return keys
