"""How likely the model finds whole sentences that state the relation. It needs no labels."""

from collections.abc import Collection
from functools import partial
from typing import Literal

import numpy as np

from ...core.settings import configurable
from ...core.types import Ability, Extractor, FloatArray, Likelihood, Masked, Request, Scores, Span
from ..dataset import RelationMeasure, Relations
from ..evaluation import find_scored_sources


def compute_log_likelihoods(model: Extractor, dataset: Relations, words_only: bool) -> FloatArray:
    """Return each sentence's log-likelihood in nats, of shape (sources, targets, templates).

    A masked model gives the pseudo-log-likelihood of Kauf & Ivanova (2023), at one forward pass a token.
    `words_only` skips the template's own tokens. In a slot that is masked whole, all words of one length then
    share a pass.
    """
    templates = dataset.get_pair_templates("phrase", model)
    whole_slots = _get_whole_masked_slots(model, dataset)
    contexts = [dataset.list_contexts(template) for template in templates]
    # A first token depends on the source alone or the target alone, so calibration cancels it.
    likelihood = partial(Likelihood, need_first=False)
    requests: list[Request] = []
    for index, pair in enumerate(dataset.list_pairs()):
        for template, template_contexts in zip(templates, contexts, strict=True):
            spans, context = template.fill(pair), template_contexts[index]
            if words_only:
                for slot, span in spans.items():
                    requests.append((Masked if slot in whole_slots else likelihood)(span.add_prefix(context)))
            else:
                requests.append(likelihood(Span.whole(spans["source"].text).add_prefix(context)))
    sums = np.array([tokens.log_probs.sum() for tokens in model.log_probs(requests)])
    by_template = sums.reshape(len(dataset.gold.sources), -1, len(templates), 2 if words_only else 1)
    return dataset.output.subtract_baselines(by_template.sum(axis=3))


def _get_whole_masked_slots(model: Extractor, dataset: Relations) -> Collection[str]:
    return dataset.mask_whole if Ability.MASKED in model.abilities() else ()


def average_templates(values: FloatArray, dataset: Relations) -> FloatArray:
    """Return the mean over the last axis of `values`, each template standardised so that none dominates."""
    find_scored_sources(dataset.gold, values.sum(axis=2))
    values[np.isnan(values).any(axis=(1, 2))] = np.nan
    mask = dataset.gold.labelled_mask
    standardised = [dataset.output.standardise(scores, mask) for scores in np.moveaxis(values, 2, 0)]
    return np.asarray(np.mean(standardised, axis=0))


def reduce_templates(values: FloatArray, dataset: Relations, calibrate: bool) -> FloatArray:
    """Return the final scores from `values`, of shape (sources, targets, templates)."""
    if not calibrate:
        return np.asarray(values.mean(axis=2))
    return dataset.output.calibrate(average_templates(values, dataset), dataset.gold.labelled_mask)


@configurable
class Phrase(RelationMeasure):
    """The log-likelihood of sentences that state a pair. `tokens="words"` scores only the two slots."""

    other_kinds = ("properties",)
    needs = frozenset({Ability.MASKED, Ability.CAUSAL})
    is_fast = True

    tokens: Literal["auto", "all", "words"] = "auto"
    calibrate: bool = True

    def check(self, dataset: Relations) -> None:
        dataset.sentences["phrase"]
        dataset.output.list_words()

    def score(self, model: Extractor, dataset: Relations) -> Scores:
        has_whole_slots = bool(_get_whole_masked_slots(model, dataset))
        words_only = has_whole_slots if self.tokens == "auto" else self.tokens == "words"
        values = compute_log_likelihoods(model, dataset, words_only)
        return Scores(reduce_templates(values, dataset, self.calibrate))
