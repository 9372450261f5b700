"""The extractor for an OpenAI-compatible chat server. It can only be asked questions."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import xxhash
from pydantic import Field

from ...core.errors import Incompatible
from ...core.settings import configurable
from ...core.types import Ability, FloatArray, Question, Request, Span, Tokens
from .base import Server
from .client import BadRequest
from .replies import Reply, compute_answer_log_probs, read_reply

# The reply to this identifies a model, even without log-probabilities.
_TEST_QUESTION = Span.whole("List ten unrelated rare nouns, and nothing else.", "the test question")
# A server may reject an unknown field, so the entries of each list are tried in order.
_LOGPROB_FIELDS: list[dict[str, Any]] = [*({"logprobs": True, "top_logprobs": n} for n in (20, 5)), {}]
_VLLM_AND_LLAMA_CPP = {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}
_OLLAMA = {"reasoning_effort": "none"}
_NO_THINKING_FIELDS: list[dict[str, Any]] = [_VLLM_AND_LLAMA_CPP | _OLLAMA, _VLLM_AND_LLAMA_CPP, _OLLAMA, {}]
# Enough for a reply such as `**Answer:** Yes`.
_MAX_ANSWER_TOKENS = 12
_FINGERPRINT_TOKENS = 3
_MIN_FIRST_TOKEN_PROBABILITY = 0.1


class _NegotiatedOptions(NamedTuple):
    """The optional fields that the server takes, and its reply to the test question."""

    fields: dict[str, Any]
    reply: Reply


@configurable
class Chat(Server):
    """A model behind a chat completions server. It supports only `Question` requests."""

    route = "/chat/completions"

    # More fields for every request. One that is None is left out.
    fields: dict[str, Any] = Field(default_factory=dict)

    def abilities(self) -> frozenset[Ability]:
        return frozenset({Ability.ANSWERS})

    def log_probs(self, requests: Sequence[Request]) -> list[Tokens]:
        questions = [request for request in requests if isinstance(request, Question)]
        if len(questions) < len(requests):
            raise Incompatible(f"a chat server gives only {Ability.ANSWERS.value}")
        keys = [question.key for question in questions]
        replies = self._fetch_replies(keys, lambda i: self._request_answer(questions[i]))
        return [Tokens.from_answers(reply[:, 0].tolist()) for reply in replies]

    def _request_answer(self, question: Question) -> FloatArray:
        """Return the log-probabilities of the answers, of shape (answers, 1)."""
        fields, test_reply = self._negotiated_options
        gives_probabilities = bool(test_reply.top_tokens)
        reply = self._send(question.span, fields | ({"max_tokens": 1} if gives_probabilities else {}))
        values = compute_answer_log_probs(reply, question.answers)
        answers_later = reply.starts_with_markup and np.exp(values).sum() < _MIN_FIRST_TOKEN_PROBABILITY
        if answers_later or (gives_probabilities and not reply.top_tokens):
            values = compute_answer_log_probs(self._send(question.span, fields), question.answers)
        return values[:, None]

    def _send(self, question: Span, fields: dict[str, Any]) -> Reply:
        body = {"temperature": 0, "max_tokens": _MAX_ANSWER_TOKENS} | fields | self.fields
        body |= {"model": self.name, "messages": [{"role": "user", "content": question.text}]}
        sent = {key: value for key, value in body.items() if value is not None}
        return read_reply(self._client.post(sent, str(question)), str(question))

    @cached_property
    def _negotiated_options(self) -> _NegotiatedOptions:
        *candidates, fallback = (a | b for a, b in product(_LOGPROB_FIELDS, _NO_THINKING_FIELDS))
        for fields in candidates:
            with suppress(BadRequest):
                return _NegotiatedOptions(fields, self._send(_TEST_QUESTION, fields))
        return _NegotiatedOptions(fallback, self._send(_TEST_QUESTION, fallback))

    def _compute_fingerprint(self) -> FloatArray:
        # The negotiation has just asked the test question, so only later calls ask again.
        is_first = "_negotiated_options" not in vars(self)
        fields, first_reply = self._negotiated_options
        text, tops, model = first_reply if is_first else self._send(_TEST_QUESTION, fields)
        likeliest = [value for _, value in tops[0][:_FINGERPRINT_TOKENS]] if tops else []
        names = [model, len(tops[0]) if tops else text]
        return np.array([xxhash.xxh32_intdigest(repr(names).encode()), *likeliest])

    def _get_request_settings(self) -> object:
        return self.fields
