"""Sentences with slots, such as `A/An {source} is in the {target}.`"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from string import Formatter

from ..core.errors import ObjectloreError
from ..core.text import get_missing_full_stop, replace_underscores
from ..core.types import Span
from .english import (
    choose_article,
    is_phrase_head,
    is_plural,
    pluralise_opening,
    pluralise_verb,
    should_omit_article,
)

# The slot that takes a whole text, which is inserted unchanged. The other slots take names.
SENTENCE = "sentence"
_ARTICLE = re.compile(r"\b([aA])/[aA]n $")
# What may stand before a slot that is the sentence's subject.
_SUBJECT = re.compile(r'(^|["“\n]|[.?!:] )(the |my |your |our )?$', re.IGNORECASE)


class Template:
    """A sentence `text` that has each of `slots` exactly once.

    `a/an` before a slot becomes the article that fits, and the sentence gets a capital first letter. With
    `agreement`, English mass nouns and plurals get no article, and plurals get `are` for `is`. Raises
    `ObjectloreError`, which calls it the `name` template, if a slot is missing, repeated or unknown.
    """

    def __init__(self, text: str, slots: Collection[str], name: str, agreement: bool = False) -> None:
        self.text, self._name, self._agreement = text, name, agreement
        expected_slots = " and ".join(f"{{{slot}}}" for slot in slots)
        hint = f"It must hold {expected_slots}, once each, and no other slot; "
        hint += "write {{ and }} for plain braces."
        try:
            parsed = list(Formatter().parse(text.strip()))
        except ValueError as error:
            raise ObjectloreError(f"The {name} template {text!r} has a stray brace. {hint}") from error
        # Each literal text, and the slot that follows it or None.
        self.pieces = [(literal, slot) for literal, slot, _, _ in parsed]
        self.slots = [slot for _, slot in self.pieces if slot is not None]
        problems = [f"the unknown slot {{{slot}}}" for slot in self.slots if slot not in slots]
        problems += [f"no {{{slot}}}" for slot in slots if slot not in self.slots]
        problems += [f"{{{slot}}} twice" for slot in slots if self.slots.count(slot) > 1]
        problems += [f"formatting in {{{slot}}}" for _, slot, *formatting in parsed if any(formatting)]
        if problems:
            raise ObjectloreError(f"The {name} template {text!r} has {' and '.join(problems)}. {hint}")

    def add_full_stop(self) -> Template:
        """Return a copy that ends in a full stop, unless the text already ends in punctuation."""
        full_stop = get_missing_full_stop(self.text.format_map(defaultdict(lambda: "x")))
        return Template(self.text.rstrip() + full_stop, self.slots, self._name, self._agreement)

    def fill(self, words: Mapping[str, str], articles: Mapping[str, str] | None = None) -> dict[str, Span]:
        """Return each slot's span in the sentence filled with `words`. `articles` fixes some articles."""
        words = {key: word if key == SENTENCE else replace_underscores(word) for key, word in words.items()}
        text, ranges, after_plural_subject = "", {}, False
        for index, (literal, slot) in enumerate(self.pieces):
            text += pluralise_verb(literal) if after_plural_subject else literal
            if slot is not None:
                head, after = self._find_head_slot(index, slot)
                fixed_article = (articles or {}).get(slot)
                text = self._resolve_article(text, words[slot], words[head], after, fixed_article)
                after_plural_subject = self._is_plural_subject(text, words[slot])
                ranges[slot] = len(text), len(text) + len(words[slot])
                text += words[slot]
        # A slot alone is not a sentence, and the capital of `ß` has two letters, which would shift the spans.
        if len(self.pieces) + bool(self.pieces[0][0]) > 1 and len(text[0].upper()) == 1:
            text = text[0].upper() + text[1:]
        return {slot: Span(text, start, end) for slot, (start, end) in ranges.items()}

    def _resolve_article(self, before: str, word: str, noun: str, after: str, article: str | None) -> str:
        """Resolve a final `a/an` in `before`. `word` comes next, and `after` follows the head `noun`."""
        if not (match := _ARTICLE.search(before)):
            return before
        opening = before[: match.start()]
        if self._agreement and not article and should_omit_article(noun):
            # As a sentence's first word, the noun would get a capital, and so other tokens.
            if match[1] == "A" or not opening:
                return f"{opening}The "
            if is_phrase_head(opening, after):
                return pluralise_opening(opening) if is_plural(noun) else opening
        return f"{opening}{match[1]}{(article or choose_article(word))[1:]} "

    def _find_head_slot(self, index: int, slot: str) -> tuple[str, str]:
        """Return the slot that an article before the piece `index` belongs to, and the text after that slot.

        In `a/an {target} {source}`, that is the source.
        """
        remaining_pieces = self.pieces[index + 1 :]
        if remaining_pieces[:1] == [(" ", "source")]:
            slot, remaining_pieces = "source", remaining_pieces[1:]
        return slot, "".join(literal + "_" * bool(later_slot) for literal, later_slot in remaining_pieces)

    def _is_plural_subject(self, before: str, noun: str) -> bool:
        return self._agreement and bool(_SUBJECT.search(before)) and is_plural(noun)

    def fill_text(self, words: Mapping[str, str]) -> str:
        """Return the sentence filled with `words`."""
        return self.fill(words)[self.slots[0]].text

    def find_connecting_span(self, source: str) -> Span | None:
        """Return the words between `source` and the target, in the sentence cut before the target, if any."""
        spans = self.fill({"source": source, "target": "_"}, {"target": "a"})
        text = spans["target"].text[: spans["target"].start].rstrip()
        between = re.search(r"\s(\w.*)", text[spans["source"].end :])
        return Span(text, len(text) - len(between[1]), len(text)) if between else None
