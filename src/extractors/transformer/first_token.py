"""The token that a causal model sees before a text, so that the text's first word has a probability."""

import re
from typing import Any

from ...core.errors import ObjectloreError

# Tokens that separate documents in pre-training, whatever else a chat template uses them for.
_SEPARATORS = ("<|endoftext|>", "<|end_of_text|>", "<|begin_of_text|>", "<|startoftext|>", "<s>", "</s>")
_MARKER = re.compile(r"<.+>|\[.+\]")
_NOT_A_SEPARATOR = re.compile(
    r"im_|eot|eom|turn|header|role|user|assistant|system|human|inst|\|(start|end|return)\||pad|unk|mask", re.I
)


def get_added_prefix_ids(tokenizer: Any) -> list[int]:
    """Return the ids that `tokenizer` adds before a text."""
    encoded = tokenizer("a").encodings[0]
    return list(encoded.ids[: encoded.word_ids.index(0)]) if 0 in encoded.word_ids else []


def choose_first_token(tokenizer: Any, config: Any) -> str:
    """Return the BOS that `tokenizer` adds, or else the document separator, or else the empty string."""
    if added := get_added_prefix_ids(tokenizer):
        return "".join(tokenizer.convert_ids_to_tokens(added))
    special = {str(token) for token in tokenizer.added_tokens_decoder.values() if token.special}
    vocabulary = special | set(tokenizer.get_added_vocab())
    configured = getattr(config, "bos_token_id", None)
    in_range = isinstance(configured, int) and 0 <= configured < len(tokenizer)
    configured_token = tokenizer.convert_ids_to_tokens(configured) if in_range else None
    candidates = [tokenizer.bos_token, configured_token, tokenizer.eos_token, *_SEPARATORS]
    chat_template = str(tokenizer.chat_template or "")
    for token in map(str, filter(None, candidates)):
        if token in _SEPARATORS and token in vocabulary:
            return token
        is_marker = token in special and _MARKER.fullmatch(token)
        if is_marker and not _NOT_A_SEPARATOR.search(token) and token not in chat_template:
            return token
    return ""


def encode_first_token(tokenizer: Any, text: str) -> tuple[int, ...]:
    """Return the ids of the first token `text`. Raises `ObjectloreError` if it is not one token."""
    added = get_added_prefix_ids(tokenizer)
    if text == "".join(tokenizer.convert_ids_to_tokens(added)):
        return tuple(added)
    ids = tokenizer(text, add_special_tokens=False).input_ids
    if text and (len(ids) != 1 or (ids[0] == tokenizer.unk_token_id and text != tokenizer.unk_token)):
        raise ObjectloreError(
            f"model.bos={text!r} is not one token of this model. Give a token as its tokenizer spells it."
        )
    return tuple(ids)
