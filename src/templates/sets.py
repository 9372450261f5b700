"""The templates of a relation, gathered from its config, a user's file and the command line."""

from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import Incompatible, ObjectloreError
from ..core.text import clean_prose
from .files import parse_sentences, read_templates, validate_uses
from .questions import QUESTION_KEYS, Questions
from .template import Template

_PAIR_SLOTS = ("source", "target")
# Each use of a template, and the slots that it must have.
_SLOTS_BY_USE: dict[str, tuple[str, ...]] = {
    "source": ("source",),
    "target": ("target",),
    **dict.fromkeys(("phrase", "statement", "masked", "next_target", "next_source"), _PAIR_SLOTS),
    "next_target_neutral": ("target",),
    "next_source_neutral": ("source",),
}
_USES_WITH_LISTS = {"source", "target", "phrase", "statement"}
# A template that replaces the key's also removes these, which were written to go with the replaced one.
_DEPENDENT_USES = {
    "template": ("next_target", "next_source", "next_target_neutral", "next_source_neutral"),
    "phrase": ("statement",),
    "ask": ("statement",),
    "next_target": ("next_target_neutral",),
    "next_source": ("next_source_neutral",),
}
# Table 8 of Henlein & Mehler (2022).
_ENGLISH_NOUN = (
    *(f"{subject} is a/an {{}}." for subject in ("This", "That", "There", "Here")),
    "A/An {} is here.",
    "A/An {} is there.",
)
_ENGLISH_ADJECTIVE = ("This is {}.", "That is {}.", "It is {}.")
# Chosen on THINGS and CoDa.
_DEFAULT_QUESTIONS = (
    'Is the following sentence plausible? Answer yes or no.\n"{sentence}"',
    'Does the following sentence make sense? Answer yes or no.\n"{sentence}"',
    'Is the following statement true? Answer yes or no.\n"{sentence}"',
)


def is_english(language: str) -> bool:
    """Return whether the language tag `language` is English or a variant of it."""
    return language.lower().split("-")[0] == "en"


class TemplateSet:
    """A relation's templates, by their use, such as `phrase` or `masked`.

    `general_template`, which is `dataset.template`, overrides the templates in `file`. Those override
    `configured`, and those the defaults for `language`. With `adjective_targets`, the default sentences treat
    a target as an adjective. `agreement` is passed to `Template`, for English only.
    """

    def __init__(
        self,
        configured: dict[str, Any],
        file: Path | None,
        general_template: Any,
        language: str,
        adjective_targets: bool = False,
        agreement: bool = False,
    ) -> None:
        agreement = agreement and is_english(language)
        parse = partial(_parse_uses, agreement=agreement)
        target_frames = _ENGLISH_ADJECTIVE if adjective_targets else _ENGLISH_NOUN
        defaults = {}
        for slot, english_frames in ("source", _ENGLISH_NOUN), ("target", target_frames):
            frames = english_frames if is_english(language) else ["{}"]
            defaults[slot] = [frame.replace("{}", f"{{{slot}}}") for frame in frames]
        self._english = parse(defaults) if is_english(language) else {}
        self._by_use = (self._english or parse(defaults)) | parse(configured)
        self._used: set[str] = set()
        file_texts = read_templates(file)
        self.questions = Questions(configured | file_texts, _DEFAULT_QUESTIONS, _PAIR_SLOTS, agreement)
        for texts in file_texts, {"template": general_template}:
            overrides = parse(texts)
            for use in {*overrides, *(key for key, text in texts.items() if text is not None)}:
                for dependent_use in _DEPENDENT_USES.get(use, ()):
                    self._by_use.pop(dependent_use, None)
            self._by_use |= overrides

    def get_texts(self) -> dict[str, list[str]]:
        """Return the texts of all templates, and of the questions that the user gave, by their use."""
        by_use = {use: [template.text for template in self._by_use[use]] for use in sorted(self._by_use)}
        return by_use | self.questions.given

    def get_used_texts(self) -> dict[str, list[str]]:
        """Return the texts of the templates and questions that a measure has read, by their use."""
        used_texts = {use: texts for use, texts in self.get_texts().items() if use in self._used}
        return used_texts | self.questions.used

    def select_template(self, use: str, template: Template) -> TemplateSet:
        """Return a copy that has only `template` for `use`. Its questions stay the same."""
        selected = copy(self)
        statements = {"statement": self._by_use["phrase"]} if self.has("phrase") else {}
        selected._by_use, selected._used = statements | self._by_use | {use: [template]}, set()
        return selected

    def is_english_default(self, use: str) -> bool:
        """Return whether the templates for `use` are the built-in English ones."""
        return self._by_use[use] is self._english.get(use)

    def has(self, use: str) -> bool:
        """Return whether there is a template for `use`."""
        return use in self._by_use

    def __getitem__(self, use: str) -> list[Template]:
        """Return the templates for `use`, and record them as read. Raises `Incompatible` if it has none."""
        if use in self._by_use:
            self._used.add(use)
            return self._by_use[use]
        example = """'dataset.template="The {source} is usually {target}."'"""
        hint = example if use in ("phrase", "masked") else f"{use!r} in a YAML file, as dataset.template_file"
        raise Incompatible(f"this dataset has no {use} template; give {hint}")


def _parse_uses(texts: dict[str, Any], agreement: bool) -> dict[str, list[Template]]:
    """The key `template` applies to every use that its sentences fit. A use that is named overrides it."""
    validate_uses(texts, ["template", *_SLOTS_BY_USE, *QUESTION_KEYS])
    values = {use: value for use, value in texts.items() if value is not None and use not in QUESTION_KEYS}
    by_use = {use: _parse_templates(use, value, agreement) for use, value in values.items()}
    general = by_use.pop("template", [])
    implied = {"phrase": general, "masked": general[:1]}
    for slot in _PAIR_SLOTS:
        implied[f"next_{slot}"] = [template for template in general if template.slots[-1] == slot][:1]
    return {use: templates for use, templates in implied.items() if templates} | by_use


def _parse_templates(use: str, value: Any, agreement: bool) -> list[Template]:
    texts = parse_sentences(use, value)
    if len(texts) > 1 and use not in {"template", *_USES_WITH_LISTS}:
        raise ObjectloreError(f"The {use!r} template is one sentence, not a list of {len(texts)}.")
    name, slots = "given" if use == "template" else use, _SLOTS_BY_USE.get(use, _PAIR_SLOTS)
    templates = [Template(clean_prose(text).strip(), slots, name, agreement) for text in texts]
    last = use.removeprefix("next_")
    if use in ("next_source", "next_target") and templates[0].slots[-1] != last:
        raise ObjectloreError(f"The {use} template {texts[0]!r} must have {{{last}}} after the other slot.")
    return templates
