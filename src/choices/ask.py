"""Asking a model for the letter of the correct choice."""

import math
from collections import defaultdict

import numpy as np
from scipy.special import log_softmax

from .. import asking
from ..core.errors import Incompatible, format_names
from ..core.hashing import data_digest
from ..core.settings import configurable
from ..core.types import Extractor, FloatArray, Measure, Scores, Span
from ..templates.template import Template
from .dataset import Choices
from .items import Item
from .questions import LETTERS, fill_question

# It stands for a letter that a server without probabilities did not give.
_MIN_LOG_PROB = -100.0


@configurable
class Ask(Measure[Choices]):
    """The surprisal of a choice's letter among the letters, in nats.

    It is the mean over the rotations of the choices, in which each choice has each letter once. A model that
    prefers a letter whatever the choices are therefore gives them all the same score.
    """

    kind = Choices.kind
    needs = asking.REQUIRED_ABILITIES

    def check(self, dataset: Choices) -> None:
        if names := [item.name for item in dataset.items if len(item.choices) > len(LETTERS)]:
            raise Incompatible(
                f"item {format_names(names, 3)} has more than {len(LETTERS)} choices to ask about"
            )

    def score(self, model: Extractor, dataset: Choices) -> Scores:
        return score_items(model, dataset.items, dataset.questions.wordings)


def score_items(model: Extractor, all_items: list[Item], wordings: list[Template]) -> Scores:
    """Return the score that `Ask` defines for each row of `all_items`, as a mean over `wordings`."""
    items_by_size = defaultdict(list)
    for item in all_items:
        items_by_size[len(item.choices)].append(_sort_choices(item))
    values: FloatArray = np.empty((sum(len(item.rows) for item in all_items), len(wordings)))
    replies: list[FloatArray] = []
    # The commonest size comes first, as its questions decide whether the model answers at all.
    for size, items in sorted(items_by_size.items(), key=lambda entry: -len(entry[1])):
        questions = [span for item in items for span in _build_questions(item, wordings)]
        if not replies:
            asking.validate_sample_answers(model, questions, LETTERS[:size])
        replies.append(log_probs := asking.compute_answer_log_probs(model, questions, LETTERS[:size]))
        surprisals = _average_rotations(log_probs.reshape(len(items), len(wordings), size, size))
        values[np.array([item.rows for item in items])] = surprisals.transpose(0, 2, 1)
    mean_neither, notes = _summarise_replies(model, replies)
    by_template = {wording.text: values[:, index] for index, wording in enumerate(wordings)}
    return Scores(values.mean(axis=1), {"neither": mean_neither}, notes=notes, by_template=by_template)


def _build_questions(item: Item, wordings: list[Template]) -> list[Span]:
    """Return the question in each of `wordings`, for each rotation of the choices of `item`."""
    rotations = [item.choices[shift:] + item.choices[:shift] for shift in range(len(item.choices))]
    texts = (fill_question(wording, item.context, choices) for wording in wordings for choices in rotations)
    return [Span.whole(text, f"item {item.name!r}") for text in texts]


def _summarise_replies(model: Extractor, replies: list[FloatArray]) -> tuple[float, list[str]]:
    """Return the mean probability of no letter, and notes. Raises `NotAnswering` if that is too large.

    Each of `replies` holds log-probabilities, of shape (questions, letters).
    """
    letters = LETTERS[: max(log_probs.shape[1] for log_probs in replies)]
    neither = np.concatenate(list(map(asking.compute_neither, replies)))
    asking.validate_answering(neither, letters)
    mean_neither = float(np.ma.masked_invalid(neither).mean() or 0)
    notes = asking.describe_answering(model, mean_neither, letters)
    missing_proportions = np.concatenate([np.isneginf(log_probs).mean(axis=1) for log_probs in replies])
    if (unanswered_mask := missing_proportions == 1).any():
        notes.append(asking.describe_unanswered(unanswered_mask))
    if missing_proportions[~unanswered_mask].any():
        notes.append(f"in a reply without probabilities, each other letter scores {-_MIN_LOG_PROB:.0f}")
    return mean_neither, notes


def _sort_choices(item: Item) -> Item:
    """Return `item` with its choices in an order that depends on neither the file nor the correct one."""
    order = sorted(
        range(len(item.choices)), key=lambda index: data_digest([item.context, item.choices[index]])
    )
    choices, rows = [item.choices[index] for index in order], [item.rows[index] for index in order]
    return item._replace(choices=choices, rows=rows, correct_index=order.index(item.correct_index))


def _average_rotations(log_probs: FloatArray) -> FloatArray:
    """Return the shape (items, wordings, choices) from `log_probs`, (items, wordings, shifts, letters).

    An item without any answer gets NaN.
    """
    size = log_probs.shape[-1]
    with np.errstate(invalid="ignore"):  # NaN for a text that the model cannot read
        surprisals = -log_softmax(np.where(np.isneginf(log_probs), _MIN_LOG_PROB, log_probs), axis=-1)
    by_choice = np.stack([np.roll(surprisals[:, :, shift], shift, axis=-1) for shift in range(size)], axis=-1)
    # Sorted terms have the same sum for every choice, if they are the same terms.
    means = np.sort(by_choice, axis=-1).mean(axis=-1)
    means[np.isneginf(log_probs).all(axis=(1, 2, 3))] = math.nan
    return np.asarray(means)
