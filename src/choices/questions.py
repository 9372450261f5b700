"""The questions of `measure=ask` on choices."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from ..templates.files import parse_sentences
from ..templates.template import Template
from .framing import parse_template

LETTERS = tuple(ascii_uppercase)
_DEFAULT_QUESTION = "{context}\n\n{choices}\n\nWhich is the best choice? Answer with its letter only."


class ChoiceQuestions:
    """The questions under `ask` in `texts`, or else `default`. Each has all of `slots`."""

    def __init__(
        self,
        texts: Mapping[str, Any],
        default: str = _DEFAULT_QUESTION,
        slots: Sequence[str] = ("context", "choices"),
    ) -> None:
        questions = parse_sentences("ask", texts.get("ask") or default)
        self._wordings = [parse_template(text, "ask", list(slots)) for text in questions]
        # The texts that the user gave and those that a measure has read, for the run's record.
        self.given = self._get_texts() if texts.get("ask") else {}
        self.used: dict[str, list[str]] = {}

    def _get_texts(self) -> dict[str, list[str]]:
        return {"ask": [wording.text for wording in self._wordings]}

    @property
    def wordings(self) -> list[Template]:
        """The question templates. Reading them records them in `used`."""
        self.used = self._get_texts()
        return self._wordings


def fill_question(wording: Template, context: str, choices: list[str]) -> str:
    """Return `wording` with `context`, and with `choices` on a lettered line each."""
    lines = [
        f"{letter}. {re.sub(r'\s*\n\s*', ' ', text.strip())}"
        for letter, text in zip(LETTERS, choices, strict=False)
    ]
    return wording.text.format(context=context, choices="\n".join(lines)).strip()
