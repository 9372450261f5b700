"""The yes-or-no questions of `measure=ask`, and the two words that answer them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import regex

from ..core.errors import ObjectloreError
from ..core.text import clean, get_missing_full_stop
from ..core.types import Span
from .files import parse_sentences
from .template import SENTENCE, Template

QUESTION_KEYS = ("ask", "answers")
_WORD = regex.compile(r"\w+")


class Questions:
    """The question templates and answer words in `texts`, under `ask` and `answers`, or else `defaults`.

    A question has either the slot `{sentence}` or all of `slots`. `agreement` is passed to `Template`. Raises
    `ObjectloreError` if a question or the answers are invalid.
    """

    def __init__(
        self,
        texts: Mapping[str, Any],
        defaults: Sequence[str],
        slots: Collection[str] = (),
        agreement: bool = False,
    ) -> None:
        # The texts that the user gave, for the run's record.
        self.given: dict[str, list[str]] = {}
        if texts.get("ask") is not None:
            questions = parse_sentences("ask", texts["ask"])
            # YAML reads \n as a line break only between double quotes.
            lines = (text.replace("\\n", "\n").strip().splitlines() for text in questions)
            self.given["ask"] = ["\n".join(map(clean, question)) for question in lines]
        if texts.get("answers") is not None:
            self.given["answers"] = _parse_answers(texts["answers"])
        self.yes, self.no = self.given.get("answers", ("yes", "no"))
        if "ask" not in self.given and (self.yes.lower(), self.no.lower()) != ("yes", "no"):
            raise ObjectloreError(
                f"The answers are {self.yes!r} and {self.no!r}, but the default questions ask for yes or no. "
                "Give your own question too, as 'ask'."
            )
        self._wordings = []
        for text in self.given.get("ask", defaults):
            has_slots = any(f"{{{slot}}}" in text for slot in slots)
            self._wordings.append(
                Template(text, slots if has_slots else [SENTENCE], "ask", has_slots and agreement)
            )
        # Set when a measure reads `wordings`.
        self.used: dict[str, list[str]] = {}

    @property
    def wordings(self) -> list[Template]:
        """The question templates. Reading them records them in `used`."""
        self.used = self.given | {"ask": [template.text for template in self._wordings]}
        return self._wordings

    @property
    def needs_sentence(self) -> bool:
        """Whether any question has the slot `{sentence}`."""
        return any(map(has_sentence_slot, self._wordings))


def has_sentence_slot(question: Template) -> bool:
    """Return whether the only slot of `question` is `{sentence}`."""
    return question.slots == [SENTENCE]


def fill_question(question: Template, sentence: str, name: str = "") -> Span:
    """Return the span of `question` about `sentence`, which gets a full stop if it lacks one."""
    return Span.whole(question.fill_text({SENTENCE: sentence + get_missing_full_stop(sentence)}), name)


def _parse_answers(value: Any) -> list[str]:
    words = [clean(word) for word in value if isinstance(word, str)] if isinstance(value, list) else []
    are_two_words = len(words) == 2 == len(value) and all(map(_WORD.fullmatch, words))
    if not are_two_words or words[0].lower() == words[1].lower():
        raise ObjectloreError(
            f"The answers are {value!r}. Give the word for yes and the word for no, each in quotes, as in: "
            'answers: ["ja", "nein"]'
        )
    return words
