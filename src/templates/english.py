"""English agreement around a noun: its article, and the number of its verb."""

import re
from functools import cache

from ..data.sources import DATA_DIRECTORY

# Words whose first sound is not the one that their first letter suggests.
_SILENT_H = re.compile(r"hour|honest|hono|heir")
# Eight, eighty, eleven, eighteen hundred, eleven thousand.
_NUMBER_WITH_VOWEL_SOUND = re.compile(r"8|1[18](\d\d|(,?\d{3})*)(?!\d)")
_CONSONANT_SOUND = re.compile(r"eu|ewe|once|one\b|onesie|ouija|uni(?![mn]|de)|u[bfklrstv][aeiou]")

# Where an initialism is spelled out, the name of its first letter decides.
_LETTERS_WITH_VOWEL_SOUND = "aefhilmnorsx"
_VOWEL = "[aeiouyà-æè-ïò-öø-ýāēīōū]"
# How an English word can begin, for those letters whose name and sound take different articles.
_PRONOUNCEABLE_START = re.compile(
    rf"(f[jlr]?|hw?|ll?|mn?|r[hw]?|ng?|x|s(ch?|[fhkpt]|ph)?[lrw]?|s(c?h)?[mn]|sht|s[qv]){_VOWEL}|mc|(mrs?|mt|st)$"
)
# Initialisms that could be pronounced as words, but are not.
_INITIALISMS = re.compile(r"(eu|led|suv|sos|hiv|faq|seo|mot|raf|roi|hoa|xor|xbox|xacto)s?")
# Short names in capitals that are pronounced as words.
_ACRONYMS = re.compile(r"SIM|RAM|ROM|LAN|MAC|NAS|MIG|SAM|FOB")
_U_INITIALISMS = re.compile(r"u|u[vks]|(us[ab]|uh[dft]|uv[abc]|url|upc|uav|utv|ucla|ussr)s?")
_U_WORD = re.compile(r"up|urns?|uggs?|ugly|undo|ulna")

# In `deck of cards`, the head noun is the first word.
_POSTMODIFIER = re.compile(r" (of|in|on|for|with) .*")
_SINGULAR_WITH_S = re.compile(
    r".*(ss|us|is|ics|'s)|.{,2}s|alias|asbestos|atlas|bias|canvas|chaos|checkers|christmas|cosmos|diabetes"
    r"|gallows|lens|news|pancreas|rhinoceros|series|species|thermos"
)
_IRREGULAR_PLURALS = re.compile(
    r"bikinis|cattle|children|feet|geese|kiwis|lice|men|menus|mice|oxen|pantyhose|people|skis|taxis|teeth|women"
)
_PLURAL_FORMS = {"is": "are", "was": "were", "has": "have", "does": "do"}
_PLURAL_FORMS |= {"this": "these", "that": "those", "it": "they"}
# Words whose number follows the next noun: `This is `, `there is `, or `Is ` in a question.
_OPENING = re.compile(r"\b((This|That|[Ii]t|[Tt]here|Here) (is|was)|Is|Was|Does) $")
# A verb that comes next, perhaps after an adverb.
_VERB = re.compile(r"^( \w+ly| often| always)? (is|was|has|does)\b")


# Text that ends the noun phrase before it. In `a metal object`, the article belongs to the second noun.
_PHRASE_BOUNDARY = re.compile(
    r" ?$| ?[^\w -]| (is|was|has|does|can|will|and|or|that|which|there|usually|often|always"
    r"|as|at|by|for|from|in|like|of|on|to|with)\b"
)
_QUESTION_OPENING = re.compile(r"\b(Is|Was|Does|Can) $")


def choose_article(word: str) -> str:
    """Return `a` or `an`, by the first sound of `word`."""
    lowercase = word.lower()
    if _is_spelled_out(word):
        return "an" if lowercase[0] in _LETTERS_WITH_VOWEL_SOUND else "a"
    if _SILENT_H.match(lowercase) or _NUMBER_WITH_VOWEL_SOUND.match(lowercase):
        return "an"
    return "an" if lowercase[:1] in "aeiouàáäèéëíïóöúü" and not _CONSONANT_SOUND.match(lowercase) else "a"


def _is_spelled_out(word: str) -> bool:
    """Return whether `word` starts with the name of a letter, as `FM radio`, `hdmi cable` and `X-ray` do."""
    if (match := re.match(r"[^\W\d_]+(?:['’]\w{2,})?", word)) is None:
        return False
    letters = re.sub("['’]", "", match[0].lower())
    if letters[0] == "u":
        is_short_and_uppercase = match[0].isupper() and len(letters) <= 4 and not _U_WORD.fullmatch(letters)
        return is_short_and_uppercase or bool(_U_INITIALISMS.fullmatch(letters))
    # Capitals mark an initialism only where the rest of the name has none, as in `MIT hoodie`.
    is_capitalised_prefix = match[0].isupper() and len(letters) <= 3 and not word.isupper()
    if _INITIALISMS.fullmatch(letters) or (is_capitalised_prefix and not _ACRONYMS.fullmatch(match[0])):
        return True
    # For the other letters, the name and the sound take the same article.
    return letters[0] in "fhlmnrsx" and not _PRONOUNCEABLE_START.match(letters)


def _split_through_head_noun(noun: str) -> list[str]:
    """Case is kept, so that a name such as `Texas` is neither a plural nor a mass noun."""
    return _POSTMODIFIER.sub("", noun).split(" ")


@cache
def is_plural(noun: str) -> bool:
    """Return whether the head of the noun phrase `noun` is a plural."""
    if not (head := _split_through_head_noun(noun)[-1]).islower():
        return bool(re.fullmatch(r"[A-Z]{2,}s", head))  # `DVDs`
    has_plural_suffix = head.endswith("s") and not _SINGULAR_WITH_S.fullmatch(head)
    return has_plural_suffix or bool(_IRREGULAR_PLURALS.fullmatch(head))


@cache
def should_omit_article(noun: str) -> bool:
    """Return whether `noun` is a plural or a mass noun, and so takes no indefinite article."""
    words = _split_through_head_noun(noun)
    return is_plural(noun) or not _load_mass_nouns().isdisjoint([words[-1], " ".join(words[-2:])])


@cache
def _load_mass_nouns() -> frozenset[str]:
    return frozenset((DATA_DIRECTORY / "mass-nouns.txt").read_text(encoding="utf-8").splitlines())


def is_phrase_head(before: str, after: str) -> bool:
    """Return whether a noun between the texts `before` and `after` is certainly the head of its phrase."""
    return bool(_QUESTION_OPENING.search(before) or _PHRASE_BOUNDARY.match(after))


def pluralise_opening(before: str) -> str:
    """Return the text `before` a plural noun in agreement with it: `This is ` becomes `These are `."""
    return _OPENING.sub(_pluralise_match, before)


def pluralise_verb(after: str) -> str:
    """Return the text `after` a plural subject in agreement with it: ` is here.` becomes ` are here.`"""
    return _VERB.sub(_pluralise_match, after)


def _pluralise_match(match: re.Match[str]) -> str:
    words = []
    for word in match[0].split(" "):
        plural = _PLURAL_FORMS.get(word.lower(), word)
        words.append(plural.capitalize() if word.istitle() else plural)
    return " ".join(words)
