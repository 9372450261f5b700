"""Related items: those that repeat a concept in another frame, or that share a declared cluster."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from ..lemmas import find_lemmas, list_content_words
from ..stats.dependence import RELATED_COLUMNS
from .stimuli import Stimulus

# A concept in nearly all items defines its condition, as `something` does a control. It is not a sample.
_FIXED_PROPORTION = 0.9


def list_related_items(
    stimuli: Sequence[Stimulus], reference: str, clusters: Mapping[str, str], language: str
) -> pd.DataFrame:
    """Return a row for each item and each key that it shares: its entry in `clusters`, or a concept.

    A concept's sign is 1 in the condition `reference`, and -1 in another. So a design that puts a word on
    both sides equally often loses no power.
    """
    stimuli_by_item = defaultdict(list)
    for stimulus in stimuli:
        stimuli_by_item[stimulus.item].append(stimulus)
    rows = [(item, cluster, 1) for item, cluster in clusters.items()]
    for item, item_stimuli in stimuli_by_item.items():
        for stimulus, concept in zip(item_stimuli, _list_concepts(item_stimuli, language), strict=True):
            if concept:
                rows.append((item, concept, 1 if stimulus.condition == reference else -1))
    table = pd.DataFrame(dict.fromkeys(rows).keys(), columns=RELATED_COLUMNS)
    # A concept on both sides of one item does not affect its difference.
    table = table.drop_duplicates(["unit", "key"], keep=False)
    item_counts = table.groupby(["key", "sign"])["unit"].transform("size")
    is_fixed = (item_counts >= _FIXED_PROPORTION * len(stimuli_by_item)) & ~table["key"].isin(
        clusters.values()
    )
    return table[table.duplicated("key", keep=False) & ~is_fixed].reset_index(drop=True)


def _list_concepts(stimuli: Sequence[Stimulus], language: str) -> list[str]:
    """Return the lemmas of the content words that vary between the concepts of `stimuli`, or their texts.

    If the words are forms of one lemma, as in `sleep` against `sleeps`, the forms themselves are returned.
    """
    texts = [s.distinguishing.covered if s.distinguishing else s.text for s in stimuli]
    word_sets = [set(list_content_words(text, language)) for text in texts]
    forms, lemmas = [], []
    for words in word_sets:
        varying = words - set.intersection(*word_sets)
        forms.append(" ".join(sorted(varying)))
        lemmas.append(" ".join(sorted(min(sorted(find_lemmas(word, language)), key=len) for word in varying)))
    return lemmas if len(set(lemmas)) == len(set(forms)) else forms
