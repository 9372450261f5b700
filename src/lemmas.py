"""The content words of a text and their lemmas, by which two names are compared."""

import re
from contextlib import suppress
from functools import cache

from .core.text import UNSPACED
from .word_frequency import get_word_frequencies, has_word_frequencies, split_words

# In English, this excludes `of`, `with` and about 30 other words, and keeps the noun `can`.
_MAX_CONTENT_ZIPF = 6.5
# The languages for which simplemma has another code.
_DICTIONARIES = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}


def list_content_words(text: str, language: str) -> list[str]:
    """Return the words of `text` in lower case, without numbers, single letters and the commonest words."""
    # The tokenizer folds `ß` and `ς`, which the lemmatiser needs.
    spellings = {word.casefold(): word.lower() for word in re.findall(r"[^\W_]+", text)}
    words = [re.sub("['’]s$", "", word) for word in split_words(text, language)]
    return [spellings.get(word, word) for word in words if _is_content_word(word, language)]


@cache
def _is_content_word(word: str, language: str) -> bool:
    if not any(map(str.isalpha, word)) or (len(word) == 1 and not re.match(UNSPACED, word)):
        return False
    if not has_word_frequencies(language):
        return True
    return get_word_frequencies([word], language, zipf=True)[0] < _MAX_CONTENT_ZIPF


@cache
def find_lemmas(word: str, language: str) -> frozenset[str]:
    """Return the case-folded `word` and its possible lemmas in `language`.

    The word is included since it may be another's lemma: `buildings` gives `building`, which gives `build`.
    """
    import simplemma

    code = language.partition("-")[0]
    spellings = {word, word.capitalize()}  # German nouns are listed with a capital
    with suppress(ValueError):  # simplemma has no dictionary for the language
        spellings |= {simplemma.lemmatize(spelling, _DICTIONARIES.get(code, code)) for spelling in spellings}
    if code == "en":  # without a sentence, `leaves` and `shelves` are taken for verbs
        spellings |= {re.sub("ves$", "f", word), re.sub("(?<=s)es$", "", word)}
    return frozenset(map(str.casefold, spellings))


def find_content_lemmas(name: str, language: str) -> set[str]:
    """Return the lemmas of the content words of `name` or, if it has no such word, the name itself."""
    words = list_content_words(name, language)
    return {lemma for word in words for lemma in find_lemmas(word, language)} or {name.casefold()}
