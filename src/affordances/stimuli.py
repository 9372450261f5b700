"""A table of scenarios as texts and spans."""

from dataclasses import dataclass, replace

import regex as re  # whose \w takes in the vowel signs of Indic scripts

from ..core.errors import ObjectloreError
from ..core.text import UNSPACED, get_missing_full_stop
from ..core.types import Span
from ..tables.column_names import is_named
from ..tables.table import NO_COLUMN, Table, fold_header

# Written as a setting, it says that the row is meant to have none.
_NO_SETTING = "(none)"
_EMPTY = {"", "na", "n/a", "nan", "null", "none", "-", "–"}
_DITTO = {'"', "''", "〃", "same", "ditto", "idem", "see above", "as above"}
SETTING_HEADERS = (
    "context",
    "contexts",
    "settings",
    "background",
    "preamble",
    "premise",
    "prefix",
    "prompt",
    "stem",
)
# Where a word may start or end: not between two letters, unless the script puts no spaces between words.
_EDGE = rf"(?:(?<!\w)|(?!\w)|(?<={UNSPACED})|(?={UNSPACED}))"
_SENTENCE = re.compile(rf"^(\S+\s+){{3}}\S|\w \w+[.!?]$|{UNSPACED}[。！？]|{UNSPACED}{{8}}")


@dataclass(frozen=True)
class Stimulus:
    item: str
    condition: str
    setting: str
    critical: str
    # Both concepts are spans of the whole text: the setting joined with the critical sentence.
    distinguishing: Span | None = None
    central: Span | None = None
    # What stands between the setting and the critical sentence. None applies `choose_separator`.
    separator: str | None = None
    # For a text with a gap, the span that fills it.
    filler: Span | None = None

    @property
    def text(self) -> str:
        """The setting joined with the critical sentence."""
        return Span.after(self.setting, self.critical, separator=self.separator).text

    @property
    def name(self) -> str:
        return f"item {self.item!r} ({self.condition})"

    def remove_context(self) -> Stimulus:
        """Return a stimulus for the `filler` or else the critical sentence, after at most its leading space.

        Without that space, most tokenizers would give other tokens than in the context.
        """
        span = self.filler or Span.after(self.setting, self.critical, separator=self.separator)
        space = " " if span.text[: span.start].endswith(" ") else ""
        return Stimulus(self.item, self.condition, space, span.covered, separator="")

    def build_scored_span(self, is_masked: bool) -> Span:
        """Return the critical sentence after the setting or, for a masked model, any `filler`.

        With `is_masked`, the text ends in punctuation.
        """
        full_stop = get_missing_full_stop(self.critical) if is_masked else ""
        if is_masked and self.filler:
            return replace(self.filler, text=self.filler.text + full_stop, name=self.name)
        span = Span.after(self.setting, self.critical + full_stop, self.name, self.separator)
        # A separator is scored as a part of the first token, unless more whitespace follows it.
        if self.separator and self.critical[0].isspace():
            return replace(span, start=len(self.setting))
        return span


def read_stimuli(table: Table) -> list[Stimulus]:
    """Return a stimulus for each row of `table`, in its order."""
    columns = (
        table.read_identifiers("item"),
        table.read_identifiers("condition"),
        _read_settings(table),
        table.read_prose("critical"),
        table.text("distinguishing_word", optional=not table.has("distinguishing_word")),
        table.text("central_word", optional=True),
    )
    stimuli: dict[tuple[str, str], Stimulus] = {}
    for row, (item, condition, setting, sentence, *concepts) in enumerate(zip(*columns, strict=True)):
        name = f"item {item!r} ({condition})"
        if (item, condition) in stimuli:
            raise table.build_error(row, f"{name} stands twice. Keep one")
        # A line break at either end of the whole text is stray. One between its two parts is meant.
        sentence = sentence.rstrip() if setting else sentence.strip()
        try:
            critical, ranges = _locate_concepts(sentence, [concept for concept in concepts if concept])
        except ValueError as error:
            raise table.build_error(row, f"in {name}, {error}") from error
        text = Span.after(setting, critical).text
        shift = len(text) - len(critical)
        spans = (Span(text, start + shift, end + shift, name) for start, end in ranges)
        distinguishing, central = (next(spans) if concept else None for concept in concepts)
        stimuli[item, condition] = Stimulus(item, condition, setting, critical, distinguishing, central)
    return list(stimuli.values())


def _validate_no_unnamed_setting(table: Table) -> None:
    item_count = len(set(table.text("item")))
    for index in table.list_columns(None):
        holds_sentences = 2 * sum(map(is_sentence, table.get_texts(index))) > item_count
        is_label = is_named(table.header[index], "label", "remark")
        if (holds_sentences and not is_label) or fold_header(table.header[index]) in SETTING_HEADERS:
            raise ObjectloreError(
                f"{table.name} has no column 'setting', but {table.header[index]!r} may be one. If its "
                "texts come before the critical one, set dataset.columns.setting to that name. If not, set "
                f"dataset.columns.setting={NO_COLUMN}."
            )


def _read_settings(table: Table) -> list[str]:
    """Scores change a great deal with the setting, so one that seems to be lost is refused."""
    if not table.has("setting") and table.names.get("setting") != NO_COLUMN:
        _validate_no_unnamed_setting(table)
    settings, items = table.text("setting", optional=True), table.read_identifiers("item")
    settings = ["" if setting.casefold() in _EMPTY else setting for setting in settings]
    with_setting = {item for item, setting in zip(items, settings, strict=True) if setting}
    for row, (item, setting) in enumerate(zip(items, settings, strict=True)):
        if setting.casefold() in _DITTO or (not setting and item in with_setting):
            raise table.build_error(
                row,
                f"item {item!r} has a setting in another row, but not here, as when merged cells are saved "
                f"as CSV. Repeat it in each row or, where none is meant, write {_NO_SETTING}",
            )
    return [
        "" if setting.casefold() in ("", _NO_SETTING) else prose.lstrip()
        for setting, prose in zip(settings, table.read_prose("setting", optional=True), strict=True)
    ]


def is_sentence(text: str) -> bool:
    """Return whether `text` has four words, or two and a final punctuation mark."""
    return _SENTENCE.search(text) is not None


def _locate_concepts(sentence: str, concepts: list[str]) -> tuple[str, list[tuple[int, int]]]:
    """Return `sentence` without the brackets that mark `concepts`, and each one's range in it."""
    ranges, brackets = [], set()
    for concept in concepts:
        words = r"\s+".join(map(re.escape, concept.split()))
        marked = list(re.finditer(rf"(?<=\[){words}(?=\])", sentence, re.IGNORECASE))
        matches = marked or list(re.finditer(_EDGE + words + _EDGE, sentence, re.IGNORECASE))
        if len(matches) != 1:
            fault = f"stands {len(matches)} times in" if matches else "is missing, as whole words, from"
            raise ValueError(
                f"{concept!r} {fault} the critical sentence. Spell it as the sentence does, "
                f"and mark the one meant with square brackets, as in [{concept}]"
            )
        ranges.append(matches[0].span())
        if marked:
            brackets |= {matches[0].start() - 1, matches[0].end()}

    def shift_position(position: int) -> int:
        return position - sum(bracket < position for bracket in brackets)

    plain = "".join(character for i, character in enumerate(sentence) if i not in brackets)
    return plain, [(shift_position(start), shift_position(end)) for start, end in ranges]
