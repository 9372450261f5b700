"""`ridge` and `combined`: probes over all layers that learn from graded gold.

The views and weights were chosen on THINGS and CoDa, and the kernel of `combined` on the suite's tuning
half. All constants are the same for all datasets.
"""

from contextlib import suppress

import numpy as np

from ...core.errors import NoHead, NotAnswering
from ...core.settings import configurable
from ...core.types import Ability, Extractor, FloatArray
from ...probes.ridge import compute_cosine_kernel
from ..dataset import Relations
from ..evaluation import find_scored_sources
from ..spans import View, compute_quadratic_kernel, iter_layer_vectors
from .ask import can_be_asked, compute_log_odds
from .phrase import Phrase, average_templates, compute_log_likelihoods
from .probe import PreparedProbe, Probe, find_valid_rows
from .similarity import compute_dimension_scales, normalise_vectors

# The weight of each kind of zero-shot score, relative to the ridge.
_PHRASE_WEIGHT, _COSINE_WEIGHT = 1.1, 0.6


@configurable
class _KernelProbe(Probe):
    other_kinds = ("properties",)
    is_fast = True

    def count_square_matrices(self, dataset: Relations) -> float:
        """The kernel, the weights and one product. Unknown cells and new words need two copies more."""
        has_new_words = dataset.predict is not None or dataset.train is not None
        return 5.2 if has_new_words or np.isnan(dataset.gold.weights).any() else 3.2


@configurable
class Ridge(_KernelProbe):
    """A kernel ridge regression on the mean cosine over all layers."""

    def prepare(self, model: Extractor, dataset: Relations, vectors: FloatArray) -> PreparedProbe:
        valid_mask = find_valid_rows(vectors, dataset)
        layers = (
            layer[valid_mask] for layer in iter_layer_vectors(model, dataset.build_spans(model, "source"))
        )
        kernel = compute_cosine_kernel(layers, int(np.count_nonzero(valid_mask & dataset.gold.labelled_mask)))
        zero_shot_scores = np.zeros((len(kernel), len(dataset.gold.targets)))
        return valid_mask, dataset.output.build_predictor(kernel, zero_shot_scores)


@configurable
class Combined(_KernelProbe):
    """The ridge over several views of a source, plus `phrase` and `ask` or, without them, similarity."""

    needs = frozenset({Ability.VECTORS, Ability.CAUSAL, Ability.ANSWERS})

    def prepare(self, model: Extractor, dataset: Relations, vectors: FloatArray) -> PreparedProbe:
        scores, weight, notes = _compute_zero_shot_scores(model, dataset)
        find_scored_sources(dataset.gold, scores)
        views = _build_views(model, dataset) if Ability.VECTORS in model.abilities() else []
        features = np.hstack([scores, *(next(iter_layer_vectors(model, view)) for view in views)])
        valid_mask = find_valid_rows(features, dataset)
        labelled_mask = dataset.gold.labelled_mask[valid_mask]
        kernel = (
            compute_quadratic_kernel(model, views, valid_mask, int(labelled_mask.sum())) if views else None
        )
        scores = weight * dataset.output.standardise(scores[valid_mask], labelled_mask)
        return valid_mask, dataset.output.build_predictor(kernel, scores, notes)


def _compute_zero_shot_scores(model: Extractor, dataset: Relations) -> tuple[FloatArray, float, list[str]]:
    """Return the scores that need no labels, their weight, and notes on which measures they come from."""
    abilities, components, notes = model.abilities(), [], []
    has_vectors, has_head = Ability.VECTORS in abilities, bool(abilities & Phrase.needs)
    if Ability.ANSWERS in abilities and (can_be_asked(dataset) or not has_vectors):
        try:
            answers = compute_log_odds(model, dataset)
            components.append(average_templates(answers.values, dataset))
            notes += answers.notes
        except NotAnswering, NoHead:
            if not has_vectors:
                raise
            notes.append("ask was left out, as the model does not answer questions")
    if has_head and (dataset.sentences.has("phrase") or not has_vectors):
        # The config may declare a head that the weights turn out to lack.
        with suppress(NoHead):
            # For a masked model the template's own tokens cost the most and add nothing.
            likelihoods = compute_log_likelihoods(model, dataset, words_only=Ability.MASKED in abilities)
            components.append(average_templates(likelihoods, dataset))
    if components:
        return np.mean(components, axis=0), _PHRASE_WEIGHT, notes
    if Ability.CONTEXT in abilities:
        reason = "the checkpoint has no language-model head for sentences"
        if (has_head or Ability.ANSWERS in abilities) and not dataset.sentences.has("phrase"):
            reason = "there is no dataset.template to score"
        notes.append(f"only vectors were combined, as {reason}")
    return _compute_similarities(model, dataset), _COSINE_WEIGHT, notes


def _build_views(model: Extractor, dataset: Relations) -> list[View]:
    """Return up to three views of each source, such as `bed`.

    They are its span in plain sentences; its span after a list of the targets, which settles its sense; and
    the span `is usually in the` in the relation's sentence, `A bed is usually in the`.
    """
    views = [dataset.build_spans(model, "source")]
    if Ability.CONTEXT not in model.abilities():
        return views
    if primer := dataset.output.build_primer():
        views.append([[spans[0].add_prefix(primer)] for spans in views[0]])
    templates = dataset.sentences["phrase"] if dataset.sentences.has("phrase") else []
    connecting_spans = []
    for source, word in zip(dataset.gold.sources, dataset.list_source_words(), strict=True):
        spans = filter(None, (template.find_connecting_span(word) for template in templates))
        connecting_spans.append(
            [span.add_prefix(dataset.dictionary.format_context(source)) for span in spans]
        )
    return [*views, connecting_spans] if connecting_spans[0] else views


def _compute_similarities(model: Extractor, dataset: Relations) -> FloatArray:
    """Return the cosines of standardised vectors, summed over the layers, of shape (sources, targets)."""
    total = np.zeros((len(dataset.gold.sources), len(dataset.output.list_words(in_sentences=False))))
    layers = (iter_layer_vectors(model, dataset.build_spans(model, role)) for role in ("source", "target"))
    for sources, targets in zip(*layers, strict=True):
        # A layer may scale a dimension down so far that its variance is 0 in float32.
        reference = sources[find_valid_rows(sources, dataset) & dataset.gold.labelled_mask].astype(np.float64)
        scale = compute_dimension_scales(reference)
        x, y = sources - reference.mean(axis=0), dataset.output.centre_target_vectors(targets)
        total += normalise_vectors(x / scale) @ normalise_vectors(y / scale).T
    return dataset.output.subtract_baselines(total, in_sentences=False)
