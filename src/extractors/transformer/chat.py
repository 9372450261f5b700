"""Encoding a `Question`: the chat template, and each answer's token sequences."""

import re
from contextlib import suppress
from datetime import date
from functools import cache
from typing import Any

import numpy as np
from jinja2 import TemplateError

from ...core.errors import ObjectloreError
from ...core.text import list_spellings
from ...core.types import FloatArray, Question, Tokens
from .checkpoint import ChatFrame
from .encoding import LogitLookup, Query, RequestEncoder, TokenIds

_QUESTION_PLACEHOLDER, _REPLY_PLACEHOLDER = "QUESTION7f3a", "REPLY7f3a"
_NO_THINKING = {"enable_thinking": False, "thinking": False}
# Some templates tell the model today's date, which would change its scores from day to day.
_TODAY = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_FIXED_DAY = date(2025, 1, 1)
_OPEN_THOUGHT = re.compile(r"([<\[])((\w+:)?(think|thought)[>\]])\s*$", re.IGNORECASE)


def extract_chat_frame(tokenizer: Any) -> ChatFrame | None:
    """Return the chat template's text before a question and up to the reply, or None if it fails."""
    # The template of a model that also sees images may take a message only as a list of parts.
    for content in (str, lambda text: [{"type": "text", "text": text}]):
        question = {"role": "user", "content": content(_QUESTION_PLACEHOLDER)}
        prompt = _render(tokenizer, [question], add_generation_prompt=True)
        if prompt.count(_QUESTION_PLACEHOLDER) == 1:
            reply = {"role": "assistant", "content": content(_REPLY_PLACEHOLDER)}
            answered = _render(tokenizer, [question, reply])
            before, after = _extend_to_reply(prompt, answered).split(_QUESTION_PLACEHOLDER)
            return before, after
    return None


def _render(tokenizer: Any, messages: list[dict[str, Any]], **options: bool) -> str:
    with suppress(TemplateError, TypeError, ValueError):
        template = _TODAY.sub(lambda call: repr(_FIXED_DAY.strftime(call[2])), tokenizer.get_chat_template())
        options |= _NO_THINKING
        return str(tokenizer.apply_chat_template(messages, chat_template=template, tokenize=False, **options))
    return ""


def _extend_to_reply(prompt: str, answered: str) -> str:
    """Some templates open a thinking section regardless of their options. This skips that section."""
    if thought := _OPEN_THOUGHT.search(prompt):
        return f"{prompt}\n{thought[1]}/{thought[2]}\n\n"
    # A finished turn shows what stands between the two, such as the name of the channel for answers.
    before_reply, placeholder, _ = answered.partition(_REPLY_PLACEHOLDER)
    extends_prompt = placeholder and before_reply.startswith(prompt)
    between = before_reply.removeprefix(prompt).rstrip(" ") if extends_prompt else ""
    return prompt + between if between.strip() and "think" not in between.lower() else prompt


def encode_question(encoder: RequestEncoder, frame: ChatFrame | None, question: Question) -> Query | None:
    """Return the query for `question` inside the chat `frame`, or None if it has an unknown token."""
    if (ids := _encode_prompt(encoder, frame, question)) is None:
        return None
    prompt = encoder.build_prompt(ids)
    lookups: list[LogitLookup] = []
    # For each answer, the lookups that belong to each of its spellings.
    slices_by_answer: list[list[slice]] = [[] for _ in question.answers]
    for answer_slices, answer in zip(slices_by_answer, question.answers, strict=True):
        for spelling in _tokenize_spellings(encoder.tokenizer, answer):
            answer_slices.append(slice(len(lookups), len(lookups) + len(spelling)))
            sequence = prompt + spelling[:-1]
            lookups += [LogitLookup(sequence, len(prompt) - 1 + i, token) for i, token in enumerate(spelling)]

    def sum_spellings(values: FloatArray) -> Tokens:
        sums_by_answer = ([values[part].sum() for part in slices] for slices in slices_by_answer)
        return Tokens.from_answers([np.logaddexp.reduce(sums) for sums in sums_by_answer])

    return Query(lookups, sum_spellings)


def _encode_prompt(encoder: RequestEncoder, frame: ChatFrame | None, question: Question) -> TokenIds | None:
    if (located := encoder.locate_span(question.span)) is None:
        return None
    text, positions = located
    if frame is None:
        return text.ids
    (before, after), question_text, tokenizer = frame, question.span.text, encoder.tokenizer
    if any(marker in question_text for marker in _list_special_tokens(tokenizer)):  # it must stay text
        question_ids = text.ids[positions.start : positions.stop]
        ids = _tokenize(tokenizer, before) + question_ids + _tokenize(tokenizer, after)
    else:
        ids = _tokenize(tokenizer, before + question_text + after)
    encoder.validate_length(len(ids), question.span)
    return ids


def _tokenize(tokenizer: Any, text: str) -> TokenIds:
    return tuple(tokenizer(text, add_special_tokens=False, verbose=False).input_ids)


@cache
def _list_special_tokens(tokenizer: Any) -> list[str]:
    return [str(token) for token in tokenizer.added_tokens_decoder.values() if token.special]


@cache
def _tokenize_spellings(tokenizer: Any, answer: str) -> list[TokenIds]:
    """Tokenise each spelling with and without a leading space. Upper case counts only as a single token."""
    token_sequences: set[TokenIds] = set()
    for spelling in (*list_spellings(answer), answer.upper()):
        sequences = {_tokenize(tokenizer, space + spelling) for space in ("", " ")}
        # SentencePiece puts a space before any text, and so never gives the token that has none.
        bare = tokenizer.backend_tokenizer.token_to_id(spelling)
        if bare is not None and tokenizer.decode([bare]).strip() == spelling:
            sequences.add((bare,))
        token_sequences |= {ids for ids in sequences if len(ids) == 1 or spelling in list_spellings(answer)}
    valid = sorted(ids for ids in token_sequences if ids and tokenizer.unk_token_id not in ids)
    if not valid:
        raise ObjectloreError(f"This model has no tokens for the answer {answer!r}.")
    # A sequence that continues another is already part of that one's probability.
    return [ids for ids in valid if token_sequences.isdisjoint(ids[:end] for end in range(1, len(ids)))]
