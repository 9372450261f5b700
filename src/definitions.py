"""`dataset.definitions`: the word that stands for a source in a sentence, and the sense that it has."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from .core import limits
from .core.errors import ObjectloreError, format_names
from .core.hashing import data_digest
from .core.text import fold_name, get_missing_full_stop, replace_underscores
from .core.types import Ability, Extractor, Span
from .data.sources import DATA_DIRECTORY
from .tables.reading import NoHeader, TableFile
from .tables.schema import Schema
from .tables.source_rows import SOURCE_HEADERS

# The value of `dataset.definitions`: a table, or the name of the bundled one.
type DefinitionSource = Path | pd.DataFrame | None
_BUNDLED_NAME = "things"
_SCHEMA = Schema(
    ("source", "word", "definition"),
    required=("source",),
    aliases={"source": SOURCE_HEADERS, "definition": ("gloss", "meaning", "description")},
)
# The weight of a definition in a source's vector, relative to that of its word.
_ENTRY_WEIGHT = 2
# As in `bat (1)` or `bat (animal)`.
_SENSE_SUFFIX = re.compile(r"(?<=\S)\s*\([^()]*\)$")


class _Entry(NamedTuple):
    word: str
    # It is empty if the table gives only a word.
    definition: str


class Definitions:
    """The table in `source`. A name that it lacks is its own word, and has no definition."""

    def __init__(self, source: DefinitionSource) -> None:
        self._entries = {} if source is None else _read_entries(source)
        self._entries_by_folded_name = {
            fold_name(name): self._entries[name] for name in sorted(self._entries)
        }
        self._was_text_read = False

    def _find_entry(self, name: str) -> _Entry | None:
        return self._entries.get(name) or self._entries_by_folded_name.get(fold_name(name))

    def get_word(self, name: str) -> str:
        """Return the word that stands for the source `name` in a sentence."""
        return entry.word if (entry := self._find_entry(name)) else name

    def get_definition(self, name: str) -> str:
        """Return the definition of the source `name`, or "" if it has none, and record it as read."""
        definition = entry.definition if (entry := self._find_entry(name)) else ""
        self._was_text_read |= bool(definition)
        return definition

    def has_definition(self, name: str) -> bool:
        """Return whether the source `name` has a definition."""
        return bool((entry := self._find_entry(name)) and entry.definition)

    def format_entry(self, name: str) -> str:
        """Return `word: definition` for the source `name`, or "" if it has no definition."""
        definition = self.get_definition(name)
        return f"{replace_underscores(self.get_word(name))}: {definition}" if definition else ""

    def format_context(self, name: str) -> str:
        """Return the entry of `name` as a prefix for a sentence, or "" if it has no definition."""
        entry = self.format_entry(name)
        return f"{entry}{get_missing_full_stop(entry)} " if entry else ""

    def extend_spans(
        self, model: Extractor, names: Sequence[str], spans_by_name: list[list[Span]]
    ) -> list[list[Span]]:
        """Return `spans_by_name` with each name's entry added, so that it has its weight in their mean."""
        entries = list(map(self.format_entry, names))
        if not any(entries):
            return spans_by_name
        entry_spans = [
            [Span.whole(entry, f"the definition of {name!r}")] * len(spans) if entry else spans
            for name, entry, spans in zip(names, entries, spans_by_name, strict=True)
        ]
        if Ability.CONTEXT not in model.abilities():
            # Static vectors lack an invented word, which then has the vector of its definition alone.
            vectors = model.embed([spans[0] for spans in (*spans_by_name, *entry_spans)])
            is_unknown = np.isnan(vectors).any(axis=1)
            spans_by_name = [(entry_spans if is_unknown[i] else spans_by_name)[i] for i in range(len(names))]
        return [
            first + _ENTRY_WEIGHT * second for first, second in zip(spans_by_name, entry_spans, strict=True)
        ]

    def compute_digests(self, names: Sequence[str]) -> dict[str, str]:
        """Return the side input for the entries of `names`. Raises `ObjectloreError` if none has an entry."""
        if not self._entries:
            return {}
        if not any(entries := list(map(self._find_entry, names))):
            raise ObjectloreError(
                f"dataset.definitions has none of the sources {format_names(names, 3)}. Its sources look "
                f"like {format_names(self._entries, 3)}."
            )
        return {"definitions": data_digest([entry and list(entry) for entry in entries])}

    def describe_use(self, names: Sequence[str]) -> list[str]:
        """Return the note on what the measure read for the sources `names`. It is called after scoring."""
        if not self._entries:
            return []
        if not self._was_text_read:
            return ["only the words of dataset.definitions were used, and no definition"]
        missing = [name for name in names if not self.has_definition(name)]
        count = f"{len(names) - len(missing):,} of {len(names):,} sources"
        note = f"the model read definitions for {count}, so the result is partly the dictionary's"
        return [f"{note}; there is none for {format_names(missing)}" if missing else note]


def _read_entries(source: Path | pd.DataFrame) -> dict[str, _Entry]:
    if isinstance(source, Path) and str(source) == _BUNDLED_NAME and not source.is_file():
        source = DATA_DIRECTORY / "definitions.csv"
    message = "The table of dataset.definitions needs the columns 'source' and 'definition' or 'word'."
    try:
        table = TableFile(source).read(_SCHEMA)
    except NoHeader as error:
        raise NoHeader(message) from error
    if not (text_columns := table.list_columns("word", "definition")):
        raise ObjectloreError(message)
    table = table.clear_unknown_values(*text_columns)
    entries: dict[str, _Entry] = {}
    columns = table.text("source"), table.text("word", optional=True), table.text("definition", optional=True)
    for row, (name, word, definition) in enumerate(zip(*columns, strict=True)):
        entry = _Entry(word or _SENSE_SUFFIX.sub("", name), definition)
        if len(entry.word) > limits.MAX_WORD_CHARACTERS:
            raise table.build_error(row, f"the word has more than {limits.MAX_WORD_CHARACTERS} characters")
        if entries.setdefault(name, entry) != entry:
            hint = f"Give each sense a name of its own, such as '{name} (1)'"
            raise table.build_error(row, f"{name!r} has another definition in an earlier row. {hint}")
    return entries
