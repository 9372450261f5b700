"""Each pair as a yes-or-no question. It needs no labels."""

from dataclasses import replace
from functools import partial
from itertools import batched, cycle, islice

from ...asking import REQUIRED_ABILITIES, score_questions
from ...core.errors import Incompatible
from ...core.settings import configurable
from ...core.types import Ability, Extractor, Scores, Span
from ...templates.questions import fill_question, has_sentence_slot
from ...templates.template import Template
from ..dataset import RelationMeasure, Relations
from .phrase import reduce_templates


def can_be_asked(dataset: Relations) -> bool:
    """Return whether `dataset` has the templates that its questions need."""
    has_sentence = dataset.sentences.has(_choose_sentence_use(dataset))
    return has_sentence or not dataset.sentences.questions.needs_sentence


def _choose_sentence_use(dataset: Relations) -> str:
    """Return the name of the templates that fill a question's `{sentence}`."""
    return "statement" if dataset.sentences.has("statement") else "phrase"


def compute_log_odds(model: Extractor, dataset: Relations) -> Scores:
    """Return the log-odds of yes against no, of shape (sources, targets, wordings)."""
    questions, wordings = dataset.sentences.questions, _list_wordings(dataset)
    spans = [
        [Span.whole(context + _fill_wording(*wording, pair)) for wording in wordings]
        for pair, context in zip(dataset.list_pairs(), dataset.list_contexts(), strict=True)
    ]
    rows = [list(row) for row in batched(spans, len(dataset.output.list_words()), strict=True)]
    labels = [
        question.text.replace("{sentence}", sentence.text) if sentence else question.text
        for question, sentence in wordings
    ]
    scores = score_questions(model, rows, (questions.yes, questions.no), dataset.gold.labelled_mask, labels)
    by_template = {
        label: dataset.output.subtract_baselines(values) for label, values in scores.by_template.items()
    }
    return replace(scores, values=dataset.output.subtract_baselines(scores.values), by_template=by_template)


def _list_wordings(dataset: Relations) -> list[tuple[Template, Template | None]]:
    """Return each question with the template for its `{sentence}`. Both cycle until each has been used."""
    questions = dataset.sentences.questions.wordings
    direct = [(question, None) for question in questions if not has_sentence_slot(question)]
    if not (frames := list(filter(has_sentence_slot, questions))):
        return [*direct]
    sentences = dataset.sentences[_choose_sentence_use(dataset)]
    return [*direct, *islice(zip(cycle(frames), cycle(sentences)), max(len(frames), len(sentences)))]


def _fill_wording(question: Template, sentence: Template | None, pair: dict[str, str]) -> str:
    if sentence is None:
        return question.fill_text(pair)
    return fill_question(question, sentence.fill_text(pair)).text


@configurable
class Ask(RelationMeasure):
    """The log-odds that the model answers yes when it is asked about a pair."""

    other_kinds = ("properties",)
    needs = REQUIRED_ABILITIES

    calibrate: bool = True
    # Whether to ask only a model that was tuned to answer.
    tuned_only: bool = False

    def check(self, dataset: Relations) -> None:
        _list_wordings(dataset)
        dataset.output.list_words()

    def score(self, model: Extractor, dataset: Relations) -> Scores:
        if self.tuned_only and Ability.ANSWERS not in model.abilities():
            raise Incompatible("the model was not tuned to answer, and measure.tuned_only is set")
        scores = compute_log_odds(model, dataset)
        reduce = partial(reduce_templates, dataset=dataset, calibrate=self.calibrate)
        by_template = {label: reduce(values[..., None]) for label, values in scores.by_template.items()}
        return replace(scores, values=reduce(scores.values), by_template=by_template)
