"""From text, JSON, xlsx, Parquet, SPSS or a DataFrame to numbered rows of cells."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ..core import limits
from ..core.errors import ObjectloreError
from ..core.files import decode_text
from .binary_formats import read_parquet, read_spss, read_workbook
from .cells import normalise_row
from .exports import PCIBEX_MARKER, parse_pcibex

# R's write.table quotes the header and the row names. Its default delimiter is a space.
_R_TABLE = re.compile(r'"[^"]*"(?:(?P<space> "[^"]*")+ *[\r\n]+|(?:[\t;,]"[^"]*")+ *[\r\n]+"\d+")')


class Sheet(NamedTuple):
    """One way to split a file into rows: one of its sheets, or its text under one delimiter."""

    read_rows: Callable[[], Iterable[Sequence[Any]]]
    delimiter: str = ""
    notes: tuple[str, ...] = ()
    # 0 if the first row holds the names of a format's fields, and is no row of the file.
    first_row_number: int = 1
    # Whether text is kept exactly, with any surrounding spaces.
    is_verbatim: bool = False

    def iter_rows(self) -> Iterator[tuple[int, list[object]]]:
        """Yield each row that is not empty: its number, and its cells without trailing empty ones."""
        for number, row in enumerate(self.read_rows(), self.first_row_number):
            cells = normalise_row(row, self.is_verbatim)
            while cells and cells[-1] == "":
                cells.pop()
            if cells:
                yield number, cells


def read_sheets(source: Path | pd.DataFrame, verbatim: bool = False) -> list[Sheet]:
    """Return the ways to split `source` into rows. `verbatim` keeps the text of each cell exactly."""
    return [sheet._replace(is_verbatim=verbatim) for sheet in _read_source(source, verbatim)]


def _read_source(source: Path | pd.DataFrame, verbatim: bool) -> list[Sheet]:
    """A file's content decides its format."""
    if isinstance(source, pd.DataFrame):
        return [Sheet(_list_frame_rows(source).copy)]
    path = source.expanduser()
    if not path.is_file():
        raise ObjectloreError(f"There is no file {path.absolute()}.")
    limits.validate_table_size(path, path.stat().st_size)
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PK\x03\x04" or path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        return [Sheet(rows.copy, notes=notes) for rows, notes in read_workbook(path)]
    if read_frame := {b"PAR1": read_parquet, b"$FL2": read_spss, b"$FL3": read_spss}.get(signature):
        return [Sheet(_list_frame_rows(read_frame(path)).copy, first_row_number=0)]
    content = _read_gzip_file(path) if signature.startswith(b"\x1f\x8b") else path.read_bytes()
    text, encoding = decode_text(content, str(path))
    # A file does not name its encoding, so the run shows a word that depends on it.
    is_certain = text.isascii() or encoding.lower().startswith("utf")
    example = None if is_certain else re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", text)
    hint = "if that is garbled, save it as UTF-8"
    notes = (f"read as {encoding}, as in {example[0]!r}; {hint}",) if example else ()
    return [sheet._replace(notes=notes) for sheet in _split_text(path, text, verbatim)]


def _read_gzip_file(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            content = file.read(limits.MAX_TABLE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ObjectloreError(f"{path} is a damaged gzip file: {error}") from error
    if len(content) > limits.MAX_TABLE_BYTES:
        raise ObjectloreError(f"Unpacked, {path} exceeds the limit of {limits.MAX_TABLE_BYTES >> 20} MB.")
    return content


def _split_text(path: Path, text: str, verbatim: bool) -> list[Sheet]:
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        return [Sheet(_list_record_rows(_parse_json(path, text)).copy, first_row_number=0)]
    if PCIBEX_MARKER in text:
        return [Sheet(_list_record_rows(parse_pcibex(text)).copy, first_row_number=0)]
    delimiters = " " if (match := _R_TABLE.match(text)) and match["space"] else "\t;,|"
    return [
        Sheet(partial(_parse_delimited, text, delimiter, verbatim), delimiter) for delimiter in delimiters
    ]


def _parse_delimited(text: str, delimiter: str, verbatim: bool) -> Iterator[list[str]]:
    lines, escape = io.StringIO(text, newline=""), "\\" if delimiter == " " else None
    # Strict, so that an open quote cannot include the rows below it.
    rows = csv.reader(
        lines, delimiter=delimiter, escapechar=escape, skipinitialspace=not verbatim, strict=True
    )
    if _R_TABLE.match(text):  # the column of row names has no header
        header, first_row = next(rows), next(rows, [])
        yield from (["", *header] if len(first_row) == len(header) + 1 else header, first_row)
    yield from rows


def _parse_json(path: Path, text: str) -> list[Any]:
    """Return the objects of a JSON list, or of each line. An empty line gives an empty object."""
    is_list, records = text.lstrip().startswith("["), list[Any]()
    for line in [text] if is_list else re.split("\r\n|[\r\n]", text):
        try:
            records.append(json.loads(line.rstrip() or "{}"))
        except json.JSONDecodeError as error:
            reason = f"line {len(records) + error.lineno}: this is not JSON ({error.msg})"
            raise ObjectloreError(f"{path}, {reason}. Write one object on each line.") from error
    for number, record in enumerate(records := records[0] if is_list else records, 1):
        if not isinstance(record, dict):
            raise ObjectloreError(f"{path}, row {number}: write each row as an object with named fields.")
    return records


def _list_record_rows(records: Sequence[dict[str, Any]]) -> list[Sequence[Any]]:
    keys = list(dict.fromkeys(key for record in records for key in record))
    return [keys, *(list(map(record.get, keys)) for record in records)]


def _list_frame_rows(frame: pd.DataFrame) -> list[Sequence[Any]]:
    if not pd.api.types.is_integer_dtype(frame.index) or frame.index.name:
        frame = frame.reset_index(drop=frame.index.name in frame.columns, allow_duplicates=True)
    return [*frame.columns.to_frame().to_numpy().T.tolist(), *frame.astype(object).to_numpy().tolist()]
