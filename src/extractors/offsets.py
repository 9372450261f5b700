"""The tokens of a span, determined from their character offsets."""

from collections.abc import Sequence

from ..core.errors import ObjectloreError
from ..core.types import Span


def find_span_tokens(span: Span, offsets: Sequence[tuple[int, int] | None]) -> range:
    """Return the indices of the tokens of `span`, including one that holds only its leading space.

    `offsets` has each token's character range, or None for an added token. The range is empty if the
    tokenizer dropped the span. Raises `ObjectloreError` if the span starts or ends inside a token.
    """
    inside = [i for i, pair in enumerate(offsets) if pair and pair[0] < span.end and pair[1] > span.start]
    if not inside:
        return range(0)
    first, last = inside[0], inside[-1]
    (start, _), (_, end) = offsets[first] or (0, 0), offsets[last] or (0, 0)
    if span.is_continuation and has_token_across_start(span, offsets):
        raise ObjectloreError(
            f"{span.covered[:40]!r} starts inside a token of {span}, so it has no score of its own. "
            "Separate the context and the continuation with a space."
        )
    # Punctuation may share a token with the span's own, as in `).`; letters may not.
    for edge, overhang in ("starts", span.text[start : span.start]), ("ends", span.text[span.end : end]):
        if any(character.isalnum() for character in overhang):
            raise ObjectloreError(
                f"{span.covered!r} {edge} inside a token of {span}, so it has no score of its own. "
                "Use whole words, set off by spaces or punctuation."
            )
    before = offsets[first - 1] if first else None
    starts_at_word = span.start == start and not span.covered[:1].isspace()
    if starts_at_word and before and before[1] == start and span.text[slice(*before)] in ("", " "):
        first -= 1  # the word's leading space is a token of its own
    return range(first, last + 1)


def has_token_across_start(span: Span, offsets: Sequence[tuple[int, int] | None]) -> bool:
    """Return whether a token has characters on both sides of `span.start`.

    Whitespace that a tokenizer attaches to the following word does not count.
    """
    for start, end in filter(None, offsets):
        if start < span.start < end:
            before, after = span.text[start : span.start], span.text[span.start : end]
            if not before.isspace() or after.isspace():
                return True
    return False
