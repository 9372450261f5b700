"""Normalisation of users' text."""

import re
import unicodedata

_SPACE = re.compile(r"\r\n|\s")
_LINE_BREAK = re.compile("\r\n|[\r\v\f\x85\u2028\u2029]")
_UNUSUAL_SPACE = re.compile(r"[^\S\n\t]")
# Zero-width and control characters that pasted text often contains.
_INVISIBLE = re.compile("[\ufeff\u200b\u00ad\u2060\u200e\u200f\x1a]")
_INNER_UNDERSCORES = re.compile(r"(?<=[^\s_])_+(?=[^\s_])")
# The letters of scripts that put no spaces between words: Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
UNSPACED = (
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u312f\u31f0-\u31ff\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)


def clean(cell: str) -> str:
    """Return `cell` on one line, in NFC, without invisible characters or surrounding whitespace."""
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return unicodedata.normalize("NFC", _SPACE.sub(" ", _INVISIBLE.sub("", cell)).strip())


def clean_prose(text: str) -> str:
    """Like `clean`, but keep line breaks, as LF, and inner tabs. A model reads both as tokens."""
    if text.isascii() and text.isprintable():
        return text.strip()
    text = _UNUSUAL_SPACE.sub(" ", _LINE_BREAK.sub("\n", _INVISIBLE.sub("", text)))
    return "" if text.isspace() else unicodedata.normalize("NFC", text.strip(" \t"))


def replace_underscores(name: str) -> str:
    """Return `name` as it is written in a sentence: `coffee_table` becomes `coffee table`."""
    return _INNER_UNDERSCORES.sub(" ", name) if "_" in name else name


def fold_name(name: str) -> str:
    """Return a key under which names are equal if they differ only in case, spaces and underscores."""
    return " ".join(replace_underscores(name).casefold().split())


def get_missing_full_stop(sentence: str) -> str:
    """Return the full stop to append to `sentence`, or the empty string if it ends in punctuation.

    Without it, a masked model would predict punctuation for a final mask token.
    """
    last_character = sentence.rstrip(" \n\"'”’»«“)]}」』")[-1:]
    if not last_character or unicodedata.category(last_character).startswith("P"):
        return ""
    return "。" if re.search("[\u3040-\u9fff]", sentence) else "."


def list_spellings(word: str) -> list[str]:
    """Return the distinct spellings of `word` in lower case and with a capital first letter."""
    return list(dict.fromkeys([word.lower(), word.capitalize()]))


def count_words(text: str) -> int:
    """Return the number of words in `text`. In a script without spaces, each character is one."""
    return len(re.sub(UNSPACED, " x ", text).split())
