"""The separator between a context and its continuation."""

import regex

from .text import UNSPACED

# Quotation marks that open in one language and close in another, so their position decides.
_QUOTE = "[\"'‘’“”»›]"
_STARTS_WITH_CLOSING_PUNCTUATION = regex.compile(
    rf"""
    (?!\.\w)[\p{{Terminal_Punctuation}}\p{{Pe}}…%]  # but not `.5` or `.NET`
    | {_QUOTE}+($|\s|(?!\.\.)[\p{{Terminal_Punctuation}}\p{{Pe}}])
    | ”
    | ['’](s|t|d|m|ll|re|ve)\b
    """,
    regex.VERBOSE,
)
_ENDS_WITH_OPENING_PUNCTUATION = regex.compile(rf"(\p{{Ps}}|[¿¡]|(^|[\s:\p{{Ps}}])(?![»›”]){_QUOTE})\Z")
# The letters of scripts without spaces, and the full-width punctuation that is written with them.
_UNSPACED_CHARACTER = regex.compile(rf"{UNSPACED}|[\u3001-\u303f\uff01-\uff65]")
_SPACED_WORD = regex.compile(rf"(?:(?!{UNSPACED})\p{{L}})+")


def choose_separator(context: str, continuation: str) -> str:
    """Return one space, or the empty string where a writer would put no space between the two texts."""
    if not context or not continuation or context[-1].isspace() or continuation[0].isspace():
        return ""
    if _STARTS_WITH_CLOSING_PUNCTUATION.match(continuation):
        return ""
    if _ENDS_WITH_OPENING_PUNCTUATION.search(context[-2:]):
        return ""
    return "" if _is_unspaced_boundary(context, continuation) else " "


def _is_unspaced_boundary(context: str, continuation: str) -> bool:
    """Where two scripts meet, as at a Latin brand name in Chinese text, the context's main script decides."""
    ends_unspaced = bool(_UNSPACED_CHARACTER.match(context[-1]))
    starts_unspaced = bool(_UNSPACED_CHARACTER.match(continuation[0]))
    if ends_unspaced == starts_unspaced:
        return ends_unspaced
    return len(_UNSPACED_CHARACTER.findall(context)) > len(_SPACED_WORD.findall(context))
