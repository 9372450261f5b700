"""Matching a server's echoed tokens to the prompt, by their text. Servers' own offsets are unreliable."""

import codecs
import math
import re
from typing import Any

import numpy as np

from ...core.errors import ObjectloreError
from ...core.types import FloatArray, Span

_SPECIAL = re.compile(r"<.+>|\[\w+\]|")
_SHIFTED_MESSAGE = (
    "its log-probabilities are off by one position. llama-cpp-python does this when a GGUF adds no BOS "
    "token; set model.bos to that token's text. The next_target measures send none, "
    "and so cannot use such a server"
)
# No real token is this unlikely.
PLACEHOLDER_LOG_PROB = -1000


def align_echo(span: Span, reply: Any, bos: str) -> FloatArray:
    """Return the start, end and log-probability of each token of `span.text`, of shape (tokens, 3).

    `reply` echoes the prompt `bos + span.text`. A null log-probability becomes NaN. Raises `ObjectloreError`
    if the reply does not cover the prompt with valid log-probabilities.
    """
    try:
        return _align(span.text, reply, bos)
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise ObjectloreError(
            f"The reply for {span} holds no log-probabilities of the prompt. The server must support "
            "echo=true with logprobs, as vLLM and llama-cpp-python do."
        ) from error
    except ValueError as error:
        raise ObjectloreError(f"The reply for {span} cannot be used: {error}.") from error


def _align(text: str, reply: Any, bos: str) -> FloatArray:
    choice = reply["choices"][0]
    echoed = choice["logprobs"]
    tokens, values = [_decode_token(token) for token in echoed["tokens"]], echoed["token_logprobs"]
    if len(tokens) != len(values):
        raise ValueError(f"it has {len(tokens)} tokens but {len(values)} log-probabilities")
    if values[0] is not None:
        raise ValueError("it does not cover the prompt, or is shifted: the first log-probability is not null")
    is_special = _SPECIAL.fullmatch(tokens[0]) and not text.startswith(tokens[0] or " ")
    first = 1 if tokens[0] == bos or is_special else 0
    if first and bos and tokens[1] == bos:
        raise ValueError("the server adds its own BOS token, so model.bos must be empty")
    # SentencePiece puts a space before the text. As a token of its own, it goes with the first word.
    lone_space = tokens[first] == " " or (tokens[first] == "" and text[0].isascii())
    if lone_space:
        offsets = _compute_offsets(text, tokens[first + 1 :])
        offsets.insert(0, offsets[0])
    else:
        offsets = _compute_offsets(text, [tokens[first].removeprefix(" "), *tokens[first + 1 :]])
    generated = first + len(offsets)
    if generated == len(tokens) and choice.get("text", "").partition(text)[2]:
        raise ValueError(_SHIFTED_MESSAGE)
    # At temperature 0 the generated token is the likeliest one, if the log-probabilities are aligned.
    alternatives = (echoed.get("top_logprobs") or [])[generated : generated + 1]
    if alternatives and alternatives[0] and max(alternatives[0].values()) > values[generated] + 0.5:
        raise ValueError(_SHIFTED_MESSAGE)
    if any(value is None or not -math.inf < value <= 1e-4 for value in values[1:generated]):
        raise ValueError("a log-probability is missing, positive or not finite")
    scored = values[1:generated]
    if min(scored, default=0) <= PLACEHOLDER_LOG_PROB or (len(scored) > 1 and not any(scored)):
        raise ValueError("its log-probabilities are placeholders, such as 0 or -9999, and not the model's")
    return np.column_stack([offsets, np.array(values[first:generated], float)])


def _decode_token(token: str) -> str:
    """Return a token's complete characters. Servers drop, replace or escape the bytes of a split one."""
    if token.startswith("bytes:"):
        return bytes(codecs.decode(token[6:], "unicode_escape"), "latin-1").decode(errors="ignore")
    return token.replace("\ufffd", "")


def _compute_offsets(text: str, tokens: list[str]) -> list[tuple[int, int]]:
    """Tokens with no text are bytes of split characters. Each gets the range of all of those characters."""
    offsets: list[tuple[int, int]] = []
    offset = fragment_count = 0
    for token in [*tokens, "\0"]:
        if offset == len(text):
            break
        if text[offset] == " " and not token.startswith(" ") and not fragment_count:
            # Some servers strip a token's leading space.
            token = " " + token
        if not token and not text[offset].isascii():
            fragment_count += 1
            continue
        start = offset
        while offset < len(text) and not text.startswith(token, offset) and not text[offset].isascii():
            offset += 1
        offsets += [(start, max(offset, start + 1))] * fragment_count
        if offset == len(text) and fragment_count:
            break
        if not token or not text.startswith(token, offset):
            raise ValueError(f"it does not cover the prompt at {text[start : start + 20]!r}")
        offsets.append((offset if fragment_count else start, offset + len(token)))
        offset, fragment_count = offset + len(token), 0
    return offsets
