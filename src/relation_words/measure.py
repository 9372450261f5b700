"""How much the target raises the probability of each candidate word."""

import math

import numpy as np

from ..core.settings import configurable
from ..core.types import Ability, Cloze, Extractor, Measure, Scores
from ..relations.measures.one_token import validate_first_tokens
from .dataset import RelationWords


@configurable
class RelationWord(Measure[RelationWords]):
    """log₁₀ P(the word's first token, one mask for each of its words) − the same with the target masked."""

    kind = RelationWords.kind
    needs = frozenset({Ability.MASKED})

    def score(self, model: Extractor, dataset: RelationWords) -> Scores:
        shown_clozes, hidden_clozes = [], []
        for row in dataset.rows.to_numpy():
            words = dict(zip(dataset.rows.columns, row, strict=True))
            masks, context = (
                len(words["relation"].split()),
                dataset.dictionary.format_context(words["source"]),
            )
            words["source"] = dataset.dictionary.get_word(words["source"])
            spans = dataset.sentence.fill(words, {"relation": "a"})
            shown_clozes.append(Cloze(spans["relation"].add_prefix(context), masks=masks))
            spans = dataset.sentence.fill(words, {"relation": "a", "target": "a"})
            relation, target = (spans[slot].add_prefix(context) for slot in ("relation", "target"))
            hidden_clozes.append(Cloze(relation, 0, (target.start, target.end), masks))
        tokens = model.log_probs(shown_clozes + hidden_clozes)
        # Candidates of different lengths are read from different sentences, so they may share a first token.
        for length in {cloze.masks for cloze in shown_clozes}:
            indices = [i for i in range(len(dataset.words)) if shown_clozes[i].masks == length]
            candidates = [dataset.words[i] for i in indices]
            validate_first_tokens(candidates, [tokens[i] for i in indices], "Choose other words.")
        with_target, without_target = np.reshape([result.log_probs[0] for result in tokens], (2, -1))
        return Scores((with_target - without_target) / math.log(10))
