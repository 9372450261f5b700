"""The paper's probability measures, which read one token: a target's first or a source's last."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched
from typing import Literal

import numpy as np

from ...core.errors import ObjectloreError, format_names
from ...core.settings import configurable
from ...core.types import WHITESPACE_TOKEN, Ability, Cloze, Extractor, FloatArray, Scores, Tokens
from ...templates.template import Template
from ..dataset import RelationMeasure, Relations

Role = Literal["source", "target"]
_TOKEN_INDEX: dict[Role, Literal[0, -1]] = {"target": 0, "source": -1}


def validate_first_tokens(words: Sequence[str], tokens: Sequence[Tokens], hint: str) -> None:
    """Raise `ObjectloreError`, ending in `hint`, unless the first `tokens` of all `words` differ."""
    words_by_token = defaultdict(list)
    for word, result in zip(words, tokens, strict=True):
        if not np.isnan(result.log_probs[0]):
            words_by_token[int(result.ids[0])].append(word)
    prefix = "This measure reads a first token, but"
    if group := words_by_token.get(WHITESPACE_TOKEN):
        raise ObjectloreError(f"{prefix} for {format_names(group)} it is a space. {hint}")
    for group in words_by_token.values():
        if len(group) > 1:
            raise ObjectloreError(f"{prefix} {format_names(group)} share theirs. {hint}")


def _score_clozes(model: Extractor, clozes: list[Cloze], role: Role, dataset: Relations) -> FloatArray:
    """Return the log₁₀ probability of each of `clozes`, of shape (sources, targets)."""
    tokens, targets = model.log_probs(clozes), dataset.gold.targets
    if role == "target":
        for row in batched(tokens, len(targets), strict=True):
            validate_first_tokens(targets, row, "measure=phrase scores every token.")
    values = [result.log_probs[0] for result in tokens]
    return np.reshape(values, (-1, len(targets))) / math.log(10)


def _build_clozes(
    template: Template, dataset: Relations, role: Role, articles: dict[str, str], hidden: Role | None = None
) -> list[Cloze]:
    """Return a gap at `role` for each pair, with the fixed `articles`, and with the word `hidden` masked."""
    clozes = []
    pairs = dataset.list_pairs()
    # A definition would reveal a source that is predicted or masked.
    contexts = [""] * len(pairs) if "source" in (role, hidden) else dataset.list_contexts(template)
    for pair, context in zip(pairs, contexts, strict=True):
        spans = {slot: span.add_prefix(context) for slot, span in template.fill(pair, articles).items()}
        hidden_range = (spans[hidden].start, spans[hidden].end) if hidden else None
        clozes.append(Cloze(spans[role], _TOKEN_INDEX[role], hidden_range))
    return clozes


@configurable
class MaskedLogRatio(RelationMeasure):
    """log₁₀ P(the role's token, the other word shown) − log₁₀ P(the same, with both masked)."""

    needs = frozenset({Ability.MASKED})

    role: Role

    def check(self, dataset: Relations) -> None:
        dataset.sentences["masked"]

    def score(self, model: Extractor, dataset: Relations) -> Scores:
        (template,) = dataset.get_pair_templates("masked", model)
        role = self.role
        other: Role = "source" if role == "target" else "target"
        # The article before a mask is always `a`, so that it reveals nothing.
        both_masked = _build_clozes(template, dataset, role, {"source": "a", "target": "a"}, other)
        prior = _score_clozes(model, both_masked, role, dataset)
        clozes = _build_clozes(template, dataset, role, {role: "a"})
        return Scores(_score_clozes(model, clozes, role, dataset) - prior)


@configurable
class NextTarget(RelationMeasure):
    """P(the target's first token after the prompt) or, as `log_ratio`, against a neutral prompt."""

    needs = frozenset({Ability.CAUSAL})

    log_ratio: bool = False

    @property
    def _role(self) -> Role:
        return "target"

    def check(self, dataset: Relations) -> None:
        dataset.sentences[f"next_{self._role}"]
        if self.log_ratio:
            dataset.sentences[f"next_{self._role}_neutral"]

    def score(self, model: Extractor, dataset: Relations) -> Scores:
        values = self._score_prompt(f"next_{self._role}", model, dataset)
        if self.log_ratio:
            return Scores(values - self._score_prompt(f"next_{self._role}_neutral", model, dataset))
        return Scores(10**values)

    def _score_prompt(self, use: str, model: Extractor, dataset: Relations) -> FloatArray:
        """Where the template has `a/an` before the word, the larger of the two probabilities counts."""
        (template,), role = dataset.sentences[use], self._role
        with_a, with_an = (_build_clozes(template, dataset, role, {role: article}) for article in ("a", "an"))
        values = _score_clozes(model, with_a + with_an, role, dataset)
        return np.asarray(values.reshape(2, *dataset.gold.weights.shape).max(axis=0))


@configurable
class NextSource(NextTarget):
    """The same for the source's last token."""

    @property
    def _role(self) -> Role:
        return "source"
