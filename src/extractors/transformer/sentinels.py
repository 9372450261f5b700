"""An encoder-decoder's masks: a sentinel token stands for a gap, and the decoder writes what fills it."""

from typing import Any

from ...core.types import Cloze, Span
from .encoding import DECODER_SEPARATOR, EncodedText, LogitLookup, RequestEncoder, TokenIds


def find_sentinel_ids(tokenizer: Any) -> TokenIds:
    """Return the ids of the first two sentinel tokens, or no ids if `tokenizer` lacks them."""
    vocabulary = tokenizer.backend_tokenizer
    for space in ("", "▁"):
        ids = tuple(vocabulary.token_to_id(f"{space}<extra_id_{number}>") for number in (0, 1))
        if None not in ids:
            return ids
    return ()


def find_decoder_start_token(config: Any, tokenizer: Any) -> int:
    """Return the id of the token that the decoder's input starts with."""
    decoder_bos = getattr(getattr(config, "decoder", None), "bos_token_id", None)
    candidates = getattr(config, "decoder_start_token_id", None), decoder_bos, tokenizer.pad_token_id
    return int(next((token for token in candidates if token is not None), 0))


class SentinelEncoder(RequestEncoder):
    """The encoder for sentinels. One masks any number of tokens, each scored after the earlier ones."""

    def __init__(self, tokenizer: Any, context_length: int, start_token: int) -> None:
        super().__init__(tokenizer, context_length, bos=(), causal=False, padded=False)
        self._start_token, self._sentinels = start_token, find_sentinel_ids(tokenizer)

    def build_prompt(self, ids: TokenIds) -> TokenIds:
        return (*ids, DECODER_SEPARATOR, self._start_token)

    def _build_pseudo_likelihood_lookups(
        self, span: Span, text: EncodedText, positions: range
    ) -> list[LogitLookup]:
        lookups, word = [], range(0)
        for i in positions:
            if i not in word:
                word = self._find_rest_of_word(span, text, i)
            lookups.append(self._build_masked_lookup(text, word, i))
        return lookups

    def _build_masked_lookup(self, text: EncodedText, hidden: range, position: int) -> LogitLookup:
        opening = self._build_decoder_prompt(text, [hidden], hidden)
        filler = text.ids[hidden.start : hidden.stop - 1]
        return LogitLookup(opening + filler, len(opening) - 1 + position - hidden.start, text.ids[position])

    def _build_cloze_input(self, cloze: Cloze, text: EncodedText, slot: range) -> tuple[TokenIds, int] | None:
        gaps = [slot]
        if cloze.hidden:
            if (other := self.locate_span(Span(cloze.span.text, *cloze.hidden, cloze.span.name))) is None:
                return None
            gaps.append(other[1])
        opening = self._build_decoder_prompt(text, gaps, slot)
        return opening, len(opening) - 1

    def _build_decoder_prompt(self, text: EncodedText, gaps: list[range], target_gap: range) -> TokenIds:
        """Return `text` with a sentinel for each of `gaps`, and the decoder's tokens before `target_gap`."""
        gaps, ids = sorted(gaps, key=lambda gap: gap.start), list(text.ids)
        for index, gap in reversed(list(enumerate(gaps))):
            ids[gap.start : gap.stop] = [self._sentinels[index]]
        return (*self.build_prompt(tuple(ids)), self._sentinels[gaps.index(target_gap)])
