"""Word frequencies, from the lists that ship with wordfreq."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from .core.errors import ObjectloreError
from .core.text import replace_underscores


def get_word_frequencies(words: Iterable[str], language: str, zipf: bool) -> list[float]:
    """Return the relative frequency of each of `words` or, with `zipf`, log₁₀ of its count per billion.

    Raises `ObjectloreError` if wordfreq has no list or no tokenizer for `language`.
    """
    import wordfreq

    get_frequency = wordfreq.zipf_frequency if zipf else wordfreq.word_frequency
    try:
        return [get_frequency(replace_underscores(word), language) for word in words]
    except ImportError as error:
        raise ObjectloreError(
            f"Word frequencies for dataset.language={language} need: pip install 'wordfreq[cjk]'"
        ) from error
    except (LookupError, ValueError) as error:
        raise ObjectloreError(
            f"There are no word frequencies for dataset.language={language}: {error}. "
            "For scenarios, give a frequency column."
        ) from error


@cache
def has_word_frequencies(language: str) -> bool:
    """Return whether wordfreq has a list and a tokenizer for `language`."""
    from wordfreq import available_languages
    from wordfreq.tokens import tokenize

    with suppress(ImportError):
        if language.partition("-")[0] in available_languages():
            return bool(tokenize("a", language))
    return False


def split_words(text: str, language: str) -> list[str]:
    """Return the case-folded words of `text`, by the tokenizer for `language` if there is one."""
    from wordfreq.tokens import simple_tokenize, tokenize

    text = replace_underscores(text)
    return list(tokenize(text, language) if has_word_frequencies(language) else simple_tokenize(text))


def detect_non_english_language(names: Sequence[str]) -> str | None:
    """Return the language of most of `names`, or None unless that is clearly not English."""
    import wordfreq

    # A code such as `s12` belongs to no language.
    names = [replace_underscores(name) for name in names if not re.search(r"[^\W\d]\d", name)]
    common_english = wordfreq.get_frequency_dict("en", "small")
    words_by_name = [re.findall(r"\w+", name.casefold()) for name in names]
    # The other languages' lists take seconds to load.
    if sum(all(word in common_english for word in words) for words in words_by_name) >= 0.8 * len(names):
        return None
    if (language := detect_language(" ".join(names))) == "en":
        return None
    english, other = (wordfreq.get_frequency_dict(code, "best") for code in ("en", language))
    foreign_count = unknown_count = 0
    for words in words_by_name:
        foreign_count += any(other.get(word, 0) > 10 * english.get(word, 0) for word in words)
        unknown_count += not any(word in english or word in other for word in words)
    is_foreign = 2 * foreign_count > len(names) - unknown_count and 4 * foreign_count > len(names)
    return language if is_foreign else None


def detect_language(text: str) -> str:
    """Return the code of the language in which the words of `text` are most frequent."""
    import wordfreq

    words = set(re.findall(r"\w+", text.casefold()))

    def score_language(language: str) -> float:
        frequencies = wordfreq.get_frequency_dict(language, "small")
        return sum(9 + math.log10(frequencies[word]) for word in words if word in frequencies)

    return str(max(wordfreq.available_languages("small"), key=score_language))
