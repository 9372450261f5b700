"""The log-probability of each word of a text, with the correction for word boundaries.

Where tokens mark the start of a word, the sum over a word's tokens is the probability that a word begins
with them. The correction (Pimentel & Meister 2024; Oh & Schuler 2024) adds the log-probability that a new
word follows, and subtracts the one that the word's own first token included.
"""

from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np

from ...core.errors import ObjectloreError
from ...core.types import FloatArray, IntArray, Likelihood, Span, Tokens
from .encoding import LogitLookup, Query, RequestEncoder, TokenSet


class _BoundarySets(NamedTuple):
    """The tokens that start with a space or end the text, those and any other whitespace, and the rest."""

    space: TokenSet
    whitespace: TokenSet
    no_space: TokenSet


def encode_words(encoder: RequestEncoder, span: Span, is_causal: bool) -> Query | None:
    """Return the query for the words of `span`, which are split at whitespace. None marks an unknown token.

    Only a causal model gets the correction. A word that the tokenizer drops gets NaN.
    """
    ranges = span.find_words()
    span = Span(span.text[: ranges[-1, 1]], span.start, int(ranges[-1, 1]), span.name, span.is_continuation)
    if (query := encoder.encode_request(Likelihood(span))) is None:
        return None
    token_ranges = np.asarray(query.build_result(np.zeros(len(query.lookups))).ranges)
    word_indices = _assign_tokens(span, token_ranges, ranges)
    lookups = list(query.lookups)
    # For each term of a word's sum: the word, the lookup and the sign.
    terms = [(word, index, 1) for index, word in enumerate(word_indices.tolist())]
    if is_causal:
        tokenizer, last = encoder.tokenizer, lookups[-1]
        sets = _build_boundary_sets(tokenizer, len(tokenizer), tokenizer.eos_token_id)
        for index in np.flatnonzero(np.diff(word_indices, prepend=-1)).tolist():
            candidates = [sets.space, sets.whitespace] if index else [sets.space, sets.no_space]
            # If the previous word's last token holds the whitespace, no set applies and no term is needed.
            if tokens := next((ids for ids in candidates if lookups[index].token in ids), None):
                terms.append((word_indices[index], len(lookups), -1))
                if index:
                    terms.append((word_indices[index - 1], len(lookups), 1))
                lookups.append(lookups[index]._replace(token=tokens))
        terms.append((word_indices[-1], len(lookups), 1))
        lookups.append(LogitLookup((*last.ids, cast(int, last.token)), last.position + 1, sets.space))
    words, indices, signs = np.array(terms).T

    def sum_terms(values: FloatArray) -> Tokens:
        sums = np.bincount(words, signs * values[indices], len(ranges))
        return Tokens(
            np.arange(len(ranges)), np.where(np.isin(range(len(ranges)), words), sums, np.nan), ranges
        )

    return Query(lookups, sum_terms)


def _assign_tokens(span: Span, token_ranges: IntArray, word_ranges: IntArray) -> IntArray:
    """Return each token's word index. Whitespace belongs to the word that follows it."""
    word_indices = np.searchsorted(word_ranges[:, 1], token_ranges[:, 0], "right").clip(
        max=len(word_ranges) - 1
    )
    next_starts = np.append(word_ranges[1:, 0], len(span.text))[word_indices]
    for start, end in token_ranges[token_ranges[:, 1] > next_starts].tolist():
        raise ObjectloreError(
            f"{span.text[start:end]!r} in {span} is one token, so its words have no scores of their own."
        )
    return np.asarray(word_indices)


@lru_cache(maxsize=4)
def _build_boundary_sets(tokenizer: Any, vocabulary_size: int, end_token: int | None) -> _BoundarySets:
    """Each token is decoded after a word, since a decoder drops the space at the start of a text.

    `vocabulary_size` is part of the cache's key, as the owner of `tokenizer` may add tokens.
    """
    backend = tokenizer.backend_tokenizer
    word_ids = backend.encode("a", add_special_tokens=False).ids
    word, vocabulary = backend.decode(word_ids), sorted(tokenizer.get_vocab().values())
    texts = backend.decode_batch([[*word_ids, token] for token in vocabulary], skip_special_tokens=True)
    first_characters = {token: text[len(word) :][:1] for token, text in zip(vocabulary, texts, strict=True)}
    end = set() if end_token is None else {end_token}
    spaced = {token for token, character in first_characters.items() if character == " "}
    whitespace = {token for token, character in first_characters.items() if character.isspace()}
    return _BoundarySets(frozenset(spaced | end), frozenset(whitespace | end), frozenset(vocabulary) - spaced)
