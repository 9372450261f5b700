"""The measures for scenarios. Each is larger where a scenario should make less sense."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..asking import REQUIRED_ABILITIES, score_questions
from ..core.errors import Incompatible, format_names
from ..core.settings import configurable
from ..core.text import UNSPACED, get_missing_full_stop
from ..core.types import Ability, Extractor, FloatArray, Likelihood, Masked, Measure, Request, Scores, Span
from ..templates.questions import fill_question
from .dataset import Scenarios
from .stimuli import Stimulus
from .stimulus_set import Normalization, StimulusSet

_SECOND_TO_LAST_LAYER = -2
_WORD = rf"{UNSPACED}{{1,4}}|\w+"


def _compute_surprisals(
    model: Extractor, requests: Sequence[Request], reduce: Callable[[FloatArray], np.floating]
) -> Scores:
    """Return the surprisal of each of `requests` in bits. `reduce` combines its tokens' log-probabilities."""
    return Scores(_convert_to_bits([reduce(tokens.log_probs) for tokens in model.log_probs(requests)]))


def _convert_to_bits(log_probs: ArrayLike) -> FloatArray:
    return np.asarray(-np.array(log_probs) / math.log(2))


def _compute_cosine_distances(model: Extractor, pairs: Sequence[tuple[Span, Span]]) -> Scores:
    vectors = model.embed([span for pair in pairs for span in pair], _SECOND_TO_LAST_LAYER).astype(np.float64)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Scores(1 - (vectors[0::2] * vectors[1::2]).sum(axis=1))


def _is_whole_sentence(stimulus: Stimulus, concept: Span) -> bool:
    """Return whether masking `concept` hides all of `stimulus`. One word after a setting is a plain cloze."""
    words = re.findall(_WORD, stimulus.critical)
    is_whole = words == re.findall(_WORD, concept.covered)
    return is_whole and (len(words) > 1 or not stimulus.setting)


@configurable
class Surprisal(Measure[Scenarios]):
    """The distinguishing concept's surprisal: the mean with all its tokens masked, or the causal sum."""

    kind = Scenarios.kind
    needs = frozenset({Ability.MASKED, Ability.CAUSAL})

    def check(self, dataset: Scenarios) -> None:
        dataset.get_concepts()

    def score(self, model: Extractor, dataset: Scenarios) -> Scores:
        spans = dataset.get_concepts()
        if Ability.MASKED in model.abilities():
            rows = zip(dataset.stimuli, spans, strict=True)
            if items := dict.fromkeys(s.item for s, span in rows if _is_whole_sentence(s, span)):
                raise Incompatible(
                    f"in item {format_names(items, 3)} the distinguishing_word is the whole critical "
                    "sentence, so a masked model would see none of it. Name only the words that differ, or "
                    "use measure=sentence"
                )
            texts = (span.text + get_missing_full_stop(span.text) for span in spans)
            requests = [Masked(replace(span, text=text)) for span, text in zip(spans, texts, strict=True)]
            return _compute_surprisals(model, requests, np.mean)
        return _compute_surprisals(model, list(map(Likelihood, spans)), np.sum)


@configurable
class SurprisalRight(Measure[Scenarios]):
    """The mean surprisal of the distinguishing concept's tokens, and of all that follow them."""

    kind = Scenarios.kind
    needs = frozenset({Ability.CAUSAL})

    def check(self, dataset: Scenarios) -> None:
        dataset.get_concepts()

    def score(self, model: Extractor, dataset: Scenarios) -> Scores:
        spans = [replace(span, end=len(span.text)) for span in dataset.get_concepts()]
        return _compute_surprisals(model, list(map(Likelihood, spans)), np.mean)


@configurable
class Sentence(Measure[StimulusSet]):
    """The surprisal of the whole critical sentence after the setting, or of a choice after its context.

    `normalization` divides it by the count of `tokens` or `characters`, or for `pmi` subtracts the surprisal
    without the context. None selects the dataset's default.
    """

    kind, other_kinds = Scenarios.kind, ("choices",)
    needs = frozenset({Ability.MASKED, Ability.CAUSAL})

    normalization: Normalization | None = None

    def check(self, dataset: StimulusSet) -> None:
        items = dict.fromkeys(s.item for s in dataset.stimuli if not (s.setting or s.filler))
        if items and self._get_normalization(dataset) == "pmi":
            raise Incompatible(
                f"measure.normalization=pmi needs a context, and item {format_names(items, 3)} has none"
            )

    def score(self, model: Extractor, dataset: StimulusSet) -> Scores:
        is_masked, stimuli = Ability.MASKED in model.abilities(), dataset.stimuli
        results = model.log_probs([Likelihood(s.build_scored_span(is_masked)) for s in stimuli])
        values = surprisals = _convert_to_bits([tokens.log_probs.sum() for tokens in results])
        texts = [s.filler.covered if is_masked and s.filler else s.critical for s in stimuli]
        per_character = surprisals / np.array(list(map(len, texts)))
        match normalization := self._get_normalization(dataset):
            case "tokens":
                values = surprisals / np.array([len(tokens.log_probs) for tokens in results])
            case "characters":
                values = per_character
            case "pmi":
                requests = [Likelihood(s.remove_context().build_scored_span(is_masked)) for s in stimuli]
                values = surprisals - _compute_surprisals(model, requests, np.sum).values
        notes = [] if normalization == "none" else [f"scores are normalised by {normalization}"]
        return Scores(values, notes=notes, per_character=per_character)

    def _get_normalization(self, dataset: StimulusSet) -> Normalization:
        return self.normalization or dataset.get_default_normalization()


@configurable
class Ask(Measure[Scenarios]):
    """The log-odds of no against yes, when the model is asked whether the whole text makes sense."""

    kind = Scenarios.kind
    needs = REQUIRED_ABILITIES

    def score(self, model: Extractor, dataset: Scenarios) -> Scores:
        questions, wordings = dataset.questions, dataset.questions.wordings
        rows = [[[fill_question(wording, s.text, s.name) for wording in wordings]] for s in dataset.stimuli]
        labels = [wording.text for wording in wordings]
        scores = score_questions(model, rows, (questions.no, questions.yes), np.ones(len(rows), bool), labels)
        by_template = {label: values[:, 0] for label, values in scores.by_template.items()}
        return replace(scores, values=scores.values.mean(axis=(1, 2)), by_template=by_template)


@configurable
class CosineSentences(Measure[StimulusSet]):
    """The distance between the setting and the critical sentence, each encoded alone."""

    kind, other_kinds = Scenarios.kind, ("choices",)
    needs = frozenset({Ability.VECTORS})

    def check(self, dataset: StimulusSet) -> None:
        if items := dict.fromkeys(stimulus.item for stimulus in dataset.stimuli if not stimulus.setting):
            raise Incompatible(f"there is no setting in item {format_names(items, 3)}")

    def score(self, model: Extractor, dataset: StimulusSet) -> Scores:
        pairs = [(Span.whole(s.setting, s.name), Span.whole(s.critical, s.name)) for s in dataset.stimuli]
        return _compute_cosine_distances(model, pairs)


@configurable
class CosineConcepts(Measure[Scenarios]):
    """The distance between the central and the distinguishing concept, both in the whole text."""

    kind = Scenarios.kind
    needs = frozenset({Ability.VECTORS})

    def check(self, dataset: Scenarios) -> None:
        dataset.get_concepts()
        if items := dict.fromkeys(stimulus.item for stimulus in dataset.stimuli if not stimulus.central):
            raise Incompatible(f"there is no central_word in item {format_names(items, 3)}")

    def score(self, model: Extractor, dataset: Scenarios) -> Scores:
        pairs = [(s.central, s.distinguishing) for s in dataset.stimuli if s.central and s.distinguishing]
        return _compute_cosine_distances(model, pairs)


@configurable
class Column(Measure[StimulusSet]):
    """A score that the table already holds. No model is used."""

    kind, other_kinds = Scenarios.kind, ("choices",)
    uses_model = False

    column: str

    def check(self, dataset: StimulusSet) -> None:
        if not dataset.table.cells.index.is_unique:
            raise Incompatible(
                f"the table has a row for each item, so measure.column={self.column} would give all of an "
                "item's texts the same score. Save it with a row for each item and condition, or each choice"
            )

    def score(self, model: Extractor, dataset: StimulusSet) -> Scores:
        return Scores(dataset.table.numbers(self.column)[:, 0])
