"""Conditions that a model cannot tell apart, as when its tokenizer removes case or accents."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from ..core.errors import ObjectloreError
from ..core.types import Extractor, FloatArray
from .stimuli import Stimulus

# The scores of one input differ by rounding if they come from different batches.
_TIE_TOLERANCE = 1e-3


def _list_scored_pairs(stimuli: Sequence[Stimulus], scores: FloatArray) -> list[tuple[int, int]]:
    rows_by_item = defaultdict(list)
    for row, stimulus in enumerate(stimuli):
        if not math.isnan(scores[row]):
            rows_by_item[stimulus.item].append(row)
    return [pair for rows in rows_by_item.values() for pair in combinations(rows, 2)]


def find_identical_pairs(
    stimuli: Sequence[Stimulus], scores: FloatArray, model: Extractor
) -> list[tuple[int, int]]:
    """Return the pairs of an item's rows that are the same input to `model`, and have tied `scores`."""
    pairs = _list_scored_pairs(stimuli, scores)
    # Equal texts can differ in the concept that is scored, so a tie is required too.
    tied_pairs = [(i, j) for i, j in pairs if abs(scores[i] - scores[j]) <= _TIE_TOLERANCE]
    if not tied_pairs:
        return []
    tied_rows = sorted({row for pair in tied_pairs for row in pair})
    keys = dict(zip(tied_rows, model.compute_input_keys([stimuli[i].text for i in tied_rows]), strict=True))
    return [(i, j) for i, j in tied_pairs if keys[i] == keys[j]]


def validate_distinct_conditions(
    stimuli: Sequence[Stimulus], scores: FloatArray, identical_pairs: list[tuple[int, int]]
) -> None:
    """Raise `ObjectloreError` if two conditions are among `identical_pairs` in every item that has both."""
    pairs = _list_scored_pairs(stimuli, scores)
    item_counts = Counter((stimuli[i].condition, stimuli[j].condition) for i, j in pairs)
    identical_counts = Counter((stimuli[i].condition, stimuli[j].condition) for i, j in identical_pairs)
    for i, j in identical_pairs:
        conditions = stimuli[i].condition, stimuli[j].condition
        if identical_counts[conditions] == item_counts[conditions]:
            raise ObjectloreError(
                f"The conditions {conditions[0]!r} and {conditions[1]!r} are the same input to this model in "
                f"every item, so they can only tie: its tokenizer makes {stimuli[i].text[:200]!r} and "
                f"{stimuli[j].text[:200]!r} identical. Use a model that keeps their difference, such as a "
                "cased one, or leave one out with dataset.conditions."
            )
