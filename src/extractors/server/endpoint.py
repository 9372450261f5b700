"""The extractor for an OpenAI-compatible completions server that echoes a prompt's log-probabilities."""

from collections.abc import Sequence

import numpy as np
import xxhash

from ...core.errors import Incompatible, ObjectloreError
from ...core.settings import configurable
from ...core.types import (
    WHITESPACE_TOKEN,
    Ability,
    Cloze,
    FloatArray,
    Likelihood,
    Question,
    Request,
    Span,
    Tokens,
    needs_masks,
)
from ..offsets import find_span_tokens
from .base import Server
from .echo import align_echo

_FINGERPRINT_TEXT = "She put the kettle on, found two clean cups and looked out at the rain in the"
_ECHO = {"echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}


@configurable
class Endpoint(Server):
    """A causal model behind a completions server. It supports `Likelihood` and first-token `Cloze`."""

    route = "/completions"

    # Text to put before every prompt, for a server that adds no BOS token itself.
    bos: str = ""

    def abilities(self) -> frozenset[Ability]:
        return frozenset({Ability.CAUSAL})

    def identity(self) -> dict[str, str]:
        return super().identity() | {"bos": self.bos}

    def log_probs(self, requests: Sequence[Request]) -> list[Tokens]:
        if any(map(needs_masks, requests)):
            raise Incompatible(f"a server lacks {Ability.MASKED.value}")
        if any(isinstance(request, Cloze) and request.token != 0 for request in requests):
            raise Incompatible("a server scores a word's later tokens only after its earlier ones")
        if any(isinstance(request, Question) for request in requests):
            raise Incompatible(f"a completions server gives no {Ability.ANSWERS.value}")
        # A text may be sent with the BOS and without it.
        prompts = [(request.span, "" if isinstance(request, Cloze) else self.bos) for request in requests]
        keys = [(bos, span.text) for span, bos in prompts]
        echoes = self._fetch_replies(keys, lambda i: self._request_echo(*prompts[i]))
        return [_extract_tokens(*pair) for pair in zip(requests, echoes, strict=True)]

    def _request_echo(self, span: Span, bos: str) -> FloatArray:
        """Return the result of `align_echo` for the text of `span`, sent after `bos`."""
        body = {"model": self.name, "prompt": bos + span.text} | _ECHO
        return align_echo(span, self._client.post(body, str(span)), bos)

    def _compute_fingerprint(self) -> FloatArray:
        return self._request_echo(Span.whole(_FINGERPRINT_TEXT, "the test prompt"), self.bos)[1:, 2]

    def _get_request_settings(self) -> object:
        return self.bos


def _extract_tokens(request: Request, echo: FloatArray) -> Tokens:
    span = request.span
    offsets = [(int(start), int(end)) for start, end, _ in echo]
    positions = list(find_span_tokens(span, offsets))
    start, end = offsets[positions[0]][0], offsets[positions[-1]][1]
    if not (span.text[start : span.start] + span.text[span.end : end]).isascii():
        raise ObjectloreError(
            f"The server's tokens do not show where {span.covered!r} starts and ends in {span}. "
            "Set it off with spaces or ASCII punctuation."
        )
    if np.isnan(echo[positions[0], 2]):
        if not isinstance(request, Likelihood) or request.need_first:
            raise ObjectloreError(
                f"The server gives no log-probability for the first token of {span}. "
                "Put a word before it, or set model.bos if the server adds no BOS token."
            )
        positions = positions[1:]
    if isinstance(request, Cloze):
        positions = positions[:1]
    # A server shows no ids, so a token's text stands for one.
    texts = [span.text[slice(*offsets[i])] for i in positions]
    ids = [xxhash.xxh32_intdigest(text.encode()) if text.strip() else WHITESPACE_TOKEN for text in texts]
    return Tokens(np.array(ids, np.int64), echo[positions, 2], echo[positions, :2].astype(np.int64))
