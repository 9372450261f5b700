"""Encoding spans and requests as the token sequences to run, and the output positions to read."""

import logging
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import ObjectloreError, format_names
from ...core.types import WHITESPACE_TOKEN, Cloze, FloatArray, Likelihood, Masked, Span, Tokens
from ..offsets import find_span_tokens, has_token_across_start

log = logging.getLogger(__name__)

TokenIds = tuple[int, ...]
TokenSet = frozenset[int]
# In an encoder-decoder's sequence, it separates the encoder's tokens from the decoder's.
DECODER_SEPARATOR = -1
# Candidates for a prefix that keeps a tokenizer from treating a continuation as the start of a text.
_CONTINUATION_PREFIXES = ("0", "a", "|")


class SpanTokens(NamedTuple):
    """A token sequence, and the positions of a span's tokens in it."""

    ids: TokenIds
    positions: range


class LogitLookup(NamedTuple):
    """The log-probability of `token`, or of any token in that set, in the output for `ids` at `position`."""

    ids: TokenIds
    position: int
    token: int | TokenSet


class Query(NamedTuple):
    """An encoded request."""

    lookups: list[LogitLookup]
    # Maps the log-probabilities of `lookups` to the request's result.
    build_result: Callable[[FloatArray], Tokens]


class EncodedText(NamedTuple):
    """A text's token ids, with each token's character range and word index."""

    ids: TokenIds
    # None for a token that the tokenizer added, such as BOS.
    offsets: list[tuple[int, int] | None]
    words: list[int | None]


class RequestEncoder:
    """Encodes spans and requests for a model with `tokenizer` and at most `context_length` tokens.

    `bos` holds a causal model's first tokens. `padded` is for a model that was trained on texts padded to its
    context length, with no attention mask. The methods return None for a text that has an unknown token.
    """

    def __init__(
        self, tokenizer: Any, context_length: int, bos: TokenIds, causal: bool, padded: bool
    ) -> None:
        self.tokenizer, self._context_length, self._bos, self._causal = tokenizer, context_length, bos, causal
        self._padding = (tokenizer.pad_token_id,) * context_length if padded else ()
        self._unknown_id = tokenizer.unk_token_id
        self._reported_characters: set[str] = set()
        self._special = set(tokenizer.all_special_ids)
        self._encode = lru_cache(maxsize=1024)(self._tokenize)
        self._is_blank = lru_cache(maxsize=None)(lambda token: not tokenizer.decode([token]).strip())

    def encode_span(self, span: Span) -> SpanTokens | None:
        """Return the sequence to run for the vectors of `span`."""
        if (located := self.locate_span(span)) is None:
            return None
        text, positions = located
        if not self._causal:
            return SpanTokens(text.ids + self._padding[len(text.ids) :], positions)
        # Position 0 is an attention sink, whose vector has many times the norm of the others.
        bos = self._get_first_tokens(span) if positions.start == 0 else ()
        self.validate_length(len(bos) + len(text.ids), span)
        # Nothing after the span can change its vectors.
        ids = bos + text.ids[: positions.stop]
        return SpanTokens(ids, range(positions.start + len(bos), len(ids)))

    def encode_request(self, request: Likelihood | Masked | Cloze) -> Query | None:
        """Return the lookups that `request` needs."""
        if (located := self.locate_span(request.span)) is None:
            return None
        text, positions = located
        match request:
            case Likelihood() if self._causal:
                lookups = self._build_causal_lookups(request.span, text, positions)
            case Likelihood():
                lookups = self._build_pseudo_likelihood_lookups(request.span, text, positions)
            case Masked():
                lookups = [self._build_masked_lookup(text, positions, i) for i in positions]
            case Cloze():
                if (gap := self._build_cloze_input(request, text, positions)) is None:
                    return None
                chosen = positions[request.token]
                lookups, positions = [LogitLookup(*gap, text.ids[chosen])], range(chosen, chosen + 1)
        labels = [WHITESPACE_TOKEN if self._is_blank(lookup.token) else lookup.token for lookup in lookups]
        ranges = [text.offsets[i] or (0, 0) for i in positions]
        return Query(lookups, lambda values: Tokens(np.array(labels), values, np.array(ranges)))

    def build_prompt(self, ids: TokenIds) -> TokenIds:
        """Return the sequence whose last output predicts the first token of the reply to `ids`."""
        return ids

    def _build_causal_lookups(self, span: Span, text: EncodedText, positions: range) -> list[LogitLookup]:
        added_count = next(i for i, offset in enumerate(text.offsets) if offset is not None)
        bos = self._bos if positions.start > added_count else self._get_first_tokens(span)
        shift = len(bos) - added_count
        self.validate_length(len(text.ids) + shift, span)
        input_ids = bos + text.ids[added_count : positions.stop - 1]
        return [LogitLookup(input_ids, shift + i - 1, text.ids[i]) for i in positions]

    def _build_pseudo_likelihood_lookups(
        self, span: Span, text: EncodedText, positions: range
    ) -> list[LogitLookup]:
        return [self._build_masked_lookup(text, self._find_rest_of_word(span, text, i), i) for i in positions]

    def _build_masked_lookup(self, text: EncodedText, hidden: range, position: int) -> LogitLookup:
        ids = text.ids[: hidden.start] + self._build_masks(len(hidden)) + text.ids[hidden.stop :]
        return LogitLookup(ids, position, text.ids[position])

    def _find_rest_of_word(self, span: Span, text: EncodedText, position: int) -> range:
        stop = position + 1
        while stop < len(text.ids) and self._is_word_continuation(span.text, text, stop):
            stop += 1
        return range(position, stop)

    def _build_cloze_input(self, cloze: Cloze, text: EncodedText, slot: range) -> tuple[TokenIds, int] | None:
        """Return the sequence to run, and the position whose output fills the gap."""
        if self._causal:
            input_ids = text.ids[: slot.start] or self._get_first_tokens(cloze.span)
            return input_ids, len(input_ids) - 1
        ids = text.ids[: slot.start] + self._build_masks(cloze.masks) + text.ids[slot.stop :]
        first = slot.start
        if cloze.hidden:
            if (other := self.locate_span(Span(cloze.span.text, *cloze.hidden, cloze.span.name))) is None:
                return None
            start, stop = other[1].start, other[1].stop
            if start < slot.start:
                first -= stop - start - 1
            else:
                start, stop = (position + cloze.masks - len(slot) for position in (start, stop))
            ids = ids[:start] + self._build_masks(1) + ids[stop:]
        return ids, first

    def _get_first_tokens(self, span: Span) -> TokenIds:
        """Return the tokens that precede a text whose first word is scored or embedded."""
        if not self._bos:
            raise ObjectloreError(
                f"This model has no BOS token, so the first word of {span} has no score or vector. "
                "Put a word before it, or name a token as model.bos."
            )
        return self._bos

    def _build_masks(self, count: int) -> TokenIds:
        if self.tokenizer.mask_token_id is None:
            raise ObjectloreError("This model's tokenizer has no mask token.")
        return (self.tokenizer.mask_token_id,) * count

    @staticmethod
    def _is_word_continuation(raw: str, text: EncodedText, position: int) -> bool:
        """SentencePiece splits words at spaces only, so punctuation is told apart here."""
        offsets = text.offsets[position]
        if offsets is None or text.words[position] != text.words[position - 1]:
            return False
        before = text.offsets[position - 1] or offsets
        return raw[slice(*offsets)][:1].isalnum() or not raw[slice(*before)][-1:].isalnum()

    def locate_span(self, span: Span) -> tuple[EncodedText, range] | None:
        """Return the encoded text of `span` and the positions of its tokens."""
        text = self._encode(span.text)
        if span.is_continuation and has_token_across_start(span, text.offsets):
            text = self._tokenize_separately(span) or text
        self.validate_length(len(text.ids), span)
        tokens = zip(text.ids, text.offsets, strict=True)
        unknown = {span.text[slice(*pair)] for token, pair in tokens if pair and token == self._unknown_id}
        if unreported := unknown - self._reported_characters:
            names = format_names(sorted(unreported))
            log.warning("The model has no token for %s, so texts that hold it get no score.", names)
            self._reported_characters |= unreported
        if unknown:
            return None
        positions = find_span_tokens(span, text.offsets)
        return (text, positions) if positions else None

    def validate_length(self, length: int, span: Span) -> None:
        """Raise `ObjectloreError`, which names `span`, if `length` exceeds the model's context length."""
        if length > self._context_length:
            raise ObjectloreError(
                f"The text of {span} has {length} tokens, and this model reads at most "
                f"{self._context_length}. Shorten it, or use a model with a longer context."
            )

    def _tokenize_separately(self, span: Span) -> EncodedText | None:
        """Return the context's tokens followed by the continuation's, or None if they cannot be separated."""
        context = self._encode(span.text[: span.start])
        # The tokens that the tokenizer appends, such as SEP, come with the continuation.
        context_length = max((i + 1 for i, offset in enumerate(context.offsets) if offset), default=0)
        for prefix in _CONTINUATION_PREFIXES:
            prefixed = Span.after(prefix, span.text[span.start :], separator="")
            continuation = self._encode(prefixed.text)
            if has_token_across_start(prefixed, continuation.offsets):
                continue
            prefix_length = find_span_tokens(Span(prefixed.text, 0, len(prefix)), continuation.offsets).stop
            shift = span.start - len(prefix)
            offsets = [offset and (offset[0] + shift, offset[1] + shift) for offset in continuation.offsets]
            words = [None if word is None else word + len(context.ids) for word in continuation.words]
            return EncodedText(
                context.ids[:context_length] + continuation.ids[prefix_length:],
                context.offsets[:context_length] + offsets[prefix_length:],
                context.words[:context_length] + words[prefix_length:],
            )
        return None

    def compute_token_ids(self, text: str) -> TokenIds:
        """Return the token ids of `text`, with any that the tokenizer adds."""
        return self._encode(text).ids

    def _tokenize(self, raw: str) -> EncodedText:
        options = {"return_offsets_mapping": True, "split_special_tokens": True, "truncation": False}
        encoded = self.tokenizer(raw, verbose=False, **options).encodings[0]
        ids: list[int] = []
        offsets: list[tuple[int, int] | None] = []
        words: list[int | None] = []
        for token, offset, word in zip(encoded.ids, encoded.offsets, encoded.word_ids, strict=True):
            pieces = [token]
            if word is not None and token in self._special:
                # A SentencePiece vocabulary holds `<s>` as an ordinary piece, so it is spelt out.
                name = self.tokenizer.convert_ids_to_tokens(token)
                if raw[slice(*offset)].strip() == name:
                    model = self.tokenizer.backend_tokenizer.model
                    pieces = [piece.id for letter in name for piece in model.tokenize(letter)]
            ids += pieces
            offsets += [None if word is None else offset] * len(pieces)
            words += [word] * len(pieces)
        return EncodedText(tuple(ids), offsets, words)
