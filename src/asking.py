"""The probabilities of a model's answers to questions, for every kind of dataset."""

from itertools import chain

import numpy as np
import pandas as pd

from .core.errors import NotAnswering
from .core.text import list_spellings
from .core.types import Ability, BoolArray, Extractor, FloatArray, Likelihood, Question, Scores, Span

REQUIRED_ABILITIES = frozenset({Ability.ANSWERS, Ability.CAUSAL})
# A model is not answering if more of its probability falls on other words,
_MAX_NEITHER_PROBABILITY = 0.9
# or if more of a server's replies contain neither answer.
_MAX_UNANSWERED_PROPORTION = 0.5
# These are asked first, so that a model that does not answer is rejected quickly.
_PRECHECK_QUESTION_COUNT = 24
_PLAIN_PROMPT = "Question: {}\nAnswer:"


def score_questions(
    model: Extractor,
    rows: list[list[list[Span]]],
    answers: tuple[str, str],
    evaluated_mask: BoolArray,
    labels: list[str],
) -> Scores:
    """Return log P(`answers[0]`) − log P(`answers[1]`) for each question in `rows`.

    `rows` and the scores have the shape (rows, columns, wordings), and `labels` names the wordings. Only the
    rows in `evaluated_mask` affect other rows' scores or the metrics. Raises `NotAnswering` if too much of
    the model's probability falls on other words.
    """
    questions = np.array(rows, object)
    validate_sample_answers(model, list(questions[evaluated_mask].ravel()), answers)
    log_probs = compute_answer_log_probs(model, list(questions.ravel()), answers)
    log_probs = log_probs.reshape(*questions.shape, 2)
    neither = compute_neither(log_probs[evaluated_mask])
    validate_answering(neither, answers)

    values, notes = _compute_log_odds(log_probs, evaluated_mask)
    neither_by_wording = pd.DataFrame(neither.reshape(-1, len(labels))).mean().to_numpy()
    mean_neither = float(neither_by_wording.mean())
    table = pd.DataFrame({"question": labels, "neither": neither_by_wording})
    by_template = dict(zip(labels, np.moveaxis(values, 2, 0), strict=True))
    scores = Scores(values, {"neither": mean_neither}, tables={"questions": table}, by_template=by_template)
    return scores.with_notes(*describe_answering(model, mean_neither, answers), *notes)


def validate_sample_answers(model: Extractor, questions: list[Span], answers: tuple[str, ...]) -> None:
    """Ask a sample of `questions`, and raise `NotAnswering` if `model` clearly gives none of `answers`."""
    indices = np.random.default_rng(0).permutation(len(questions))[:_PRECHECK_QUESTION_COUNT]
    log_probs = compute_answer_log_probs(model, [questions[i] for i in indices], answers)
    validate_answering(compute_neither(log_probs), answers, (1 + _MAX_NEITHER_PROBABILITY) / 2)


def compute_answer_log_probs(model: Extractor, questions: list[Span], answers: tuple[str, ...]) -> FloatArray:
    """Return the log-probability of each of `answers`, of shape (questions, answers)."""
    if Ability.ANSWERS in model.abilities():
        results = model.log_probs([Question(question, answers) for question in questions])
        # A question that the model cannot read has a single NaN.
        return np.array([np.broadcast_to(result.log_probs, len(answers)) for result in results])
    spellings = list(map(list_spellings, answers))
    requests = [
        Likelihood(Span.after(_PLAIN_PROMPT.format(question.text), spelling, question.name))
        for question in questions
        for spelling in chain(*spellings)
    ]
    sums = np.reshape([result.log_probs.sum() for result in model.log_probs(requests)], (len(questions), -1))
    with np.errstate(invalid="ignore"):  # NaN for a text that the model cannot read
        parts = np.hsplit(sums, np.cumsum(list(map(len, spellings)))[:-1])
        return np.column_stack([np.logaddexp.reduce(part, axis=1) for part in parts])


def compute_neither(log_probs: FloatArray) -> FloatArray:
    """Return the probability of none of the answers, from `log_probs` of shape (..., answers)."""
    return np.asarray((1 - np.exp(log_probs).sum(axis=-1)).clip(min=0))


def validate_answering(
    neither: FloatArray, answers: tuple[str, ...], max_probability: float = _MAX_NEITHER_PROBABILITY
) -> None:
    """Raise `NotAnswering` if the mean of `neither` exceeds `max_probability`."""
    valid = neither[~np.isnan(neither)]
    if valid.size and valid.mean() > max_probability:
        raise NotAnswering(
            f"the model is not answering: {valid.mean():.1%} of its probability falls on "
            f"{_format_answers(answers)}. It may not be tuned to follow instructions, or it may think "
            "before it answers"
        )


def describe_answering(model: Extractor, mean_neither: float, answers: tuple[str, ...]) -> list[str]:
    """Return the notes on how `model` was asked, and on `mean_neither`."""
    notes = [f"{mean_neither:.1%} of the model's probability fell on {_format_answers(answers)}"]
    if Ability.ANSWERS not in model.abilities():
        notes.append("the model has no chat template, so it was asked in a plain prompt")
    return notes


def _format_answers(answers: tuple[str, ...]) -> str:
    return f"neither {' nor '.join(map(repr, answers))}"


def describe_unanswered(unanswered_mask: BoolArray) -> str:
    """Return a note on the replies in `unanswered_mask`. Raises `NotAnswering` if there are too many."""
    summary = f"{unanswered_mask.sum()} of {unanswered_mask.size} replies hold neither answer"
    if unanswered_mask.mean() > _MAX_UNANSWERED_PROPORTION:
        raise NotAnswering(f"the model is not answering: {summary}")
    return f"{summary}. Each counts as undecided, and what got no answer at all is left out"


def _compute_log_odds(log_probs: FloatArray, evaluated_mask: BoolArray) -> tuple[FloatArray, list[str]]:
    """Return the log-odds, and notes that count a server's replies without probabilities or an answer."""
    with np.errstate(invalid="ignore"):
        log_odds = log_probs[..., 0] - log_probs[..., 1]
    ungraded_mask = np.isinf(log_odds)
    unanswered_mask = np.asarray(np.isneginf(log_probs).all(axis=-1))
    notes = []
    graded = log_odds[evaluated_mask][np.isfinite(log_odds[evaluated_mask])]
    if unanswered_mask.any():
        notes.append(describe_unanswered(unanswered_mask[evaluated_mask]))
        log_odds[unanswered_mask & ~np.all(unanswered_mask, axis=(1, 2), keepdims=True)] = 0
    if ungraded_mask[evaluated_mask].sum() > len(graded):
        log_odds = (np.sign(log_odds) + 1) / 2
        notes.append("the server gives no probabilities, so each answer counts as 1 or 0")
    elif ungraded_mask.any():
        for sign in (1, -1):
            same_sign = graded[sign * graded > 0]
            typical = np.median(same_sign) if same_sign.size else sign * np.abs(graded).min()
            log_odds[log_odds == sign * np.inf] = typical
        count = ungraded_mask[evaluated_mask].sum()
        notes.append(f"{count} replies had no probabilities, and count as typical of their answer")
    return log_odds, notes
