"""Reading a chat server's reply: how likely it was to start with each answer."""

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import regex

from ...core.errors import ObjectloreError
from ...core.text import UNSPACED, list_spellings
from ...core.types import FloatArray
from .echo import PLACEHOLDER_LOG_PROB

# A shorter list was cut by probability, so its remaining probability is a tighter bound than its last token.
_MIN_FULL_LIST_LENGTH = 5
_MIN_REMAINING_PROBABILITY = 1e-9
_THOUGHT = regex.compile(r"^\s*<think>.*?(</think>|$)", regex.DOTALL)
_ANSWER_PREFIX = regex.compile(r"^[\W_]*((the )?answer( is)?[\W_]+)?")
_MARKUP = regex.compile(rb"[\s*_`#\"']+")

# The likeliest tokens at one position of a reply, with their log-probabilities, likeliest first.
TopTokens = list[tuple[bytes, float]]


class Reply(NamedTuple):
    """A chat completion's text and, where available, its likeliest tokens."""

    text: str
    # One for each token. Empty if the server gave no log-probabilities.
    top_tokens: list[TopTokens]
    # What the server calls the model.
    model: str = ""

    @property
    def starts_with_markup(self) -> bool:
        return bool(self.top_tokens and _MARKUP.fullmatch(self.top_tokens[0][0][0]))


def read_reply(reply: Any, name: str) -> Reply:
    """Return the parsed JSON `reply` as a `Reply`, or raise an error that identifies it as `name`."""
    try:
        choice = reply["choices"][0]
        content = choice["message"].get("content") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        positions = (choice.get("logprobs") or {}).get("content") or ()
        tops = list(takewhile(bool, map(_parse_top_tokens, positions)))
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        raise ObjectloreError(f"The reply for {name} is not a chat completion.") from error
    if any(_sum_probabilities(top) > 1.05 for top in tops):
        raise ObjectloreError(f"The reply for {name} holds log-probabilities that add up to more than 1.")
    return Reply(_THOUGHT.sub("", text), tops, str(reply.get("model", "")))


def _parse_top_tokens(position: dict[str, Any]) -> TopTokens:
    top = []
    for candidate in position.get("top_logprobs") or ():
        # JSON has no -inf, so servers write null or a placeholder for a token that they rule out.
        if candidate["logprob"] is not None and candidate["logprob"] > PLACEHOLDER_LOG_PROB:
            token = bytes(candidate.get("bytes") or ()) or candidate["token"].encode()
            token = token.removeprefix("▁".encode()).removeprefix("Ġ".encode())
            top.append((token, float(candidate["logprob"])))
    return sorted(top, key=lambda candidate: -candidate[1])


def _sum_probabilities(top: TopTokens) -> float:
    return sum(math.exp(min(value, 1)) for _, value in top)


def compute_answer_log_probs(reply: Reply, answers: Sequence[str]) -> FloatArray:
    """Return the log-probability that `reply` starts with each of `answers`, of shape (answers,).

    If it starts with markup, such as `**`, the answers that follow the markup count too.
    """
    if not reply.top_tokens:
        leading_answer = _find_leading_answer(reply.text, answers)
        return np.array([0.0 if answer == leading_answer else -np.inf for answer in answers])
    values, markup_log_prob, unlisted = np.full(len(answers), -np.inf), 0.0, 0.0
    for top in reply.top_tokens:
        values = np.logaddexp(values, markup_log_prob + _sum_listed_log_probs(top, answers))
        unlisted = markup_log_prob + _estimate_unlisted_log_prob(top)
        if not _MARKUP.fullmatch(top[0][0]):
            break
        markup_log_prob += top[0][1]
    return values if np.isneginf(values).all() else np.where(np.isneginf(values), unlisted, values)


def _find_leading_answer(text: str, answers: Sequence[str]) -> str | None:
    """Return the answer that `text` starts with. `Yes or no` and `Yes/No` only repeat the question."""
    text = _ANSWER_PREFIX.sub("", text.casefold())
    for answer in sorted(answers, key=len, reverse=True):
        end = "" if regex.match(UNSPACED, answer) else r"(?![^\W_]|/| or\b)"
        if answer.casefold() in ("a", "i"):  # as in `A knife` or `I think`, it is a word and not a letter
            end += r"(?! (?!is\b)\w|['’]\w)"
        if regex.match(regex.escape(answer.casefold()) + end, text):
            return answer
    return None


def _estimate_unlisted_log_prob(top: TopTokens) -> float:
    """Return an upper bound on the log-probability of a token that is not in `top`."""
    if len(top) >= _MIN_FULL_LIST_LENGTH:
        return top[-1][1]
    return min(top[-1][1], math.log(max(1 - _sum_probabilities(top), _MIN_REMAINING_PROBABILITY)))


def _sum_listed_log_probs(top: TopTokens, answers: Sequence[str]) -> FloatArray:
    """Return each answer's log-probability, summed over the tokens in `top` that spell it.

    A tokenizer may split `Oui` into `O` and `ui`. If no spelling is listed whole, a token that is a prefix of
    exactly one answer therefore counts too.
    """
    forms = [{form.encode() for form in (*list_spellings(answer), answer.upper())} for answer in answers]
    pieces = [(token.strip(), value) for token, value in top if token.strip()]
    values = np.full(len(answers), -np.inf)
    for piece, value in pieces:
        matches = [i for i, answer_forms in enumerate(forms) if piece in answer_forms]
        if not matches:
            matches = [i for i in range(len(forms)) if any(form.startswith(piece) for form in forms[i])]
            if any(other.startswith(piece) and other in forms[i] for other, _ in pieces for i in matches):
                continue
        if len(matches) == 1:
            values[matches[0]] = np.logaddexp(values[matches[0]], value)
    return values
