"""The text that a model reads for a choice: `dataset.template`, filled from the choice's row."""

import re
import shlex
from contextlib import suppress
from string import Formatter
from typing import NamedTuple

from ..affordances.stimuli import Stimulus, is_sentence
from ..core.errors import ObjectloreError, format_names
from ..core.setting_syntax import quote_value
from ..core.text import UNSPACED, clean_prose
from ..core.types import Span
from ..tables.column_names import is_named
from ..tables.table import Table, fold_header
from ..templates.template import Template
from .tables import CONTEXT_HEADERS

_CHOICE_SLOT, _DEFAULT_TEMPLATE = "choice", "{context}"
_DEFAULT_GAP = rf"\[MASK\]|<mask>|_{{3,}}|(?<!\w)_+(?!\w)|(?<={UNSPACED})_+"


class Frame(NamedTuple):
    """The text around a choice. `after` is None if the choice continues `before` by the rule for joining."""

    before: str
    after: str | None = None
    is_gap: bool = False

    @property
    def text(self) -> str:
        """The frame as a reader sees it, with a blank for a choice that text follows."""
        return f"{self.before}___{self.after}" if self.after else self.before.rstrip()

    def build_stimulus(self, item: str, condition: str, choice: str) -> Stimulus:
        """Return the stimulus for `choice` in this frame."""
        if self.after is None:
            return Stimulus(item, condition, self.before, choice)
        if self.is_gap:
            text = self.before + choice + self.after
            return Stimulus(
                item, condition, "", text, filler=Span(text, len(self.before), len(self.before + choice))
            )
        setting = self.before.removesuffix(" ")
        return Stimulus(item, condition, setting, choice + self.after, separator=self.before[len(setting) :])


def parse_template(text: str, name: str, slots: list[str] | None = None) -> Template:
    """Return the template `text`, in which `\\n` is a line break. `slots=None` allows any slots."""
    text = clean_prose(text.replace("\\n", "\n"))
    if slots is None:
        slots = []
        with suppress(ValueError):  # `Template` reports a stray brace
            slots = list(dict.fromkeys(slot for _, slot, _, _ in Formatter().parse(text) if slot))
    return Template(text, slots, name)


def read_frames(table: Table, template_text: str | None, gap: str | None) -> list[Frame]:
    """Return the frame of each row of `table`.

    A slot of `template_text` is `{choice}` or a column. Without `{choice}`, a choice fills `gap` or else
    follows the text. `gap=None` selects the usual marks, and the empty string none.
    """
    if template_text is None:
        _validate_no_unused_context(table)
    template = parse_template(template_text or _DEFAULT_TEMPLATE, "given")
    if re.search(r"\b[aA]/[aA]n \{", template.text):
        raise ObjectloreError(
            "dataset.template has a/an, but choices are inserted as they are. Give each its article."
        )
    columns = {}
    for column in set(template.slots) - {_CHOICE_SLOT}:
        if template_text is not None and not table.has(column):
            header = format_names(table.header, 30)
            raise ObjectloreError(
                f"dataset.template has {{{column}}}, but {table.name} has the columns {header}."
            )
        columns[column] = table.read_prose(column, optional=True)
    gap_pattern = re.compile(_DEFAULT_GAP if gap is None else re.escape(gap))
    frames = []
    for row, item in enumerate(table.read_identifiers("item")):
        parts = [""]
        for literal, slot in template.pieces:
            parts[-1] += literal + (columns[slot][row] if slot in columns else "")
            if slot == _CHOICE_SLOT:
                parts.append("")
        is_gap = len(parts) == 1 and gap != ""
        if is_gap and len(parts := gap_pattern.split(parts[0])) > 2:
            hint = "It can have one. dataset.gap names the mark, and dataset.gap='' none"
            raise table.build_error(row, f"item {item!r} has {len(parts) - 1} gaps. {hint}")
        frames.append(Frame(parts[0].lstrip(), parts[1].rstrip() if len(parts) > 1 else None, is_gap))
    if gap and all(frame.is_gap and frame.after is None for frame in frames):
        raise ObjectloreError(f"dataset.gap is {gap!r}, which no item of {table.name} contains.")
    if template_text is None and any(frame.text for frame in frames):
        setting = _format_template_setting(_DEFAULT_TEMPLATE)
        hint = f"Repeat a merged cell in each row or, if none is meant, give {setting}"
        table.validate_rows([bool(frame.text) for frame in frames], f"only other rows have a context. {hint}")
    return frames


def _validate_no_unused_context(table: Table) -> None:
    """Scores change a great deal with the context, so one that seems to be lost is refused."""
    used = table.list_columns("context")
    default_setting = _format_template_setting(_DEFAULT_TEMPLATE if used else f"{{{_CHOICE_SLOT}}}")
    for index in table.list_columns(None) + ([] if used else table.list_columns("item")):
        header = table.header[index]
        is_prose = _contains_sentences(table, index) and not is_named(header, "remark")
        if is_prose or fold_header(header) in CONTEXT_HEADERS:
            slots = ["context" if i in used else header for i in sorted([*used, index])]
            setting = _format_template_setting(" ".join(f"{{{slot}}}" for slot in slots))
            raise ObjectloreError(
                f"{table.name} has the column {header!r}, which the model would not see. To include it, "
                f"give a template such as {setting}. To leave it out, give {default_setting}."
            )
    if not used and not _contains_sentences(table, "choice"):
        raise ObjectloreError(
            f"{table.name} has no column 'context', and its choices are not whole sentences. Name the column "
            f"as dataset.columns.context or, if there is none, give {default_setting}."
        )


def _contains_sentences(table: Table, column: str | int) -> bool:
    return 2 * sum(map(is_sentence, table.get_texts(column))) > len(table.cells)


def _format_template_setting(text: str) -> str:
    return shlex.quote(f"dataset.template={quote_value(text)}")
