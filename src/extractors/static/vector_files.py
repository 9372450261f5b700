"""Finding a few words in a file of millions of vectors, parsing only their rows."""

import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader, TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import ObjectloreError, format_names
from ...core.progress import track_progress
from ...core.types import FloatArray
from .fasttext import MAGIC, scan_fasttext

_BUFFER_BYTES = 2**20
_PROGRESS_INTERVAL_ROWS = 50_000

_QUOTED = re.compile(rb'^"(.*)"(?=\s)')

VectorsByKey = dict[bytes, FloatArray]
# The requested vectors, their width, and the file's first keys.
ScanResult = tuple[VectorsByKey, int, list[bytes]]


class Vectors(NamedTuple):
    """The vectors that were found in a file, and their width."""

    by_word: dict[str, FloatArray]
    width: int
    # A few of the file's keys, to show how it spells them.
    example_keys: list[str]


def read_vectors(path: Path, words: set[str], member: str | None = None) -> Vectors:
    """Return the vectors of those `words` that the file at `path` has. Of two equal keys, the first is used.

    `member` names a file inside a zip archive. Raises `ObjectloreError` if the file is unreadable or damaged.
    """
    requested_keys = {word.encode() for word in words}
    keys: list[bytes] = []
    try:
        with _open(path, member) as (file, name, report):
            if file.peek(4)[:4] == MAGIC:
                vectors, width = scan_fasttext(file, requested_keys)
            elif ".bin" in Path(name.lower()).suffixes or b"\0" in file.peek(_BUFFER_BYTES)[:4096]:
                vectors, width, keys = _scan_binary(file, requested_keys, report)
            else:
                vectors, width, keys = _scan_text(_iter_lines(file), requested_keys, report)
    except (ValueError, EOFError, OSError, struct.error, zipfile.BadZipFile, zlib.error) as error:
        raise ObjectloreError(f"Cannot read the vectors in {path}: {error}.") from error
    if words := {key.decode() for key, vector in vectors.items() if not np.isfinite(vector).all()}:
        raise ObjectloreError(
            f"In {path}, the vector of {format_names(sorted(words))} holds NaN or infinity."
        )
    example_keys = [key.decode(errors="replace")[:40] for key in keys[-5:]]
    return Vectors({key.decode(): vector for key, vector in vectors.items()}, width, example_keys)


@contextmanager
def _open(path: Path, member: str | None) -> Iterator[tuple[BufferedReader, str, Callable[[], None]]]:
    """Yield the decompressed stream, its file name, and a function that reports progress."""
    from smart_open.compression import compression_wrapper

    with ExitStack() as stack:
        raw = stack.enter_context(path.open("rb", buffering=0))
        advance = stack.enter_context(track_progress(path.stat().st_size, f"Scanning {path.name}"))
        name, reported = path.name, 0
        stream: Any
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(raw))
            name = _choose_member(archive, member)
            stream = archive.open(name)
        else:
            stream = compression_wrapper(raw, "rb", filename=name)

        def report() -> None:
            nonlocal reported
            advance(raw.tell() - reported)
            reported = raw.tell()

        yield stack.enter_context(BufferedReader(stream, _BUFFER_BYTES)), name, report


def _choose_member(archive: zipfile.ZipFile, member: str | None) -> str:
    names = [name for name in archive.namelist() if not (name.endswith("/") or name.startswith("__MACOSX"))]
    if member in names or (member is None and len(names) == 1):
        return member or names[0]
    raise ValueError(f"it holds {format_names(names)}; choose one with model.member=NAME")


def _parse_header(line: bytes) -> tuple[int, int] | None:
    fields = line.split()
    return (int(fields[0]), int(fields[1])) if len(fields) == 2 and b"".join(fields).isdigit() else None


def _count_trailing_numbers(line: bytes) -> int:
    fields = line.split()[1:]
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)


def _iter_lines(file: BufferedReader) -> Iterator[bytes]:
    start = file.peek(_BUFFER_BYTES)
    if b"\r" in start and b"\n" not in start:  # a key may hold a CR, so only then does one end a line
        return (line.encode("latin-1") for line in TextIOWrapper(file, "latin-1", newline="\r"))
    return chain([file.readline(2**24)], file)


def _strip_key_quotes(lines: Iterable[bytes]) -> Iterator[bytes]:
    """R's `write.table` puts each word in quotes."""
    return (_QUOTED.sub(lambda match: match[1].replace(b'\\"', b'"'), line, count=1) for line in lines)


def _scan_text(file: Iterator[bytes], requested_keys: set[bytes], report: Callable[[], None]) -> ScanResult:
    first_lines = [next(file).removeprefix(b"\xef\xbb\xbf"), *islice(file, 20)]
    header = _parse_header(first_lines[0])
    if len(first_lines) > 1 and all(_QUOTED.match(line) for line in first_lines[1:] if line.strip()):
        names_columns = all(field.startswith(b'"') for field in first_lines[0].split())
        first_lines = list(_strip_key_quotes([b"" if names_columns else first_lines[0], *first_lines[1:]]))
        file = _strip_key_quotes(file)
    # The commonest count, as a key may end in a number and the last row may be cut.
    counts = [_count_trailing_numbers(line) for line in first_lines if line.strip()]
    width = header[1] if header else max(counts, key=counts.count, default=0)
    if width < 2:
        raise ValueError("its rows are not a word followed by numbers with decimal points")
    first_words = {key.split()[0] for key in requested_keys if key.strip()}
    vectors: VectorsByKey = {}
    row_count, line_number, last = 0, 0, (0, b"")
    try:
        for line_number, line in islice(enumerate(chain(first_lines, file), 1), bool(header), None):
            start = line[:1024].split(None, 1)
            if not start:
                continue
            row_count, last = row_count + 1, (line_number, line)
            if start[0] in first_words:
                key, vector = _parse_row(line_number, line, width)
                if key in requested_keys:
                    vectors.setdefault(key, vector)
                elif (
                    key.rsplit(None, 1)[0] in requested_keys
                    and b"." in key
                    and _count_trailing_numbers(line) > width
                ):
                    raise ValueError(f"row {line_number} has more than {width} numbers")
            if not line_number % _PROGRESS_INTERVAL_ROWS:
                report()
    except EOFError as error:
        raise ValueError(f"it is cut off near row {line_number + 1}") from error
    _parse_row(*last, width)
    if header and row_count != header[0]:
        raise ValueError(
            f"its header promises {header[0]} vectors, but it ends after row {last[0]} with {row_count}"
        )
    keys = [line.rsplit(None, width)[0] for line in first_lines[bool(header) :] if line.strip()]
    return vectors, width, keys


def _parse_row(line_number: int, line: bytes, width: int) -> tuple[bytes, FloatArray]:
    key, *values = line.rsplit(None, width) or [b""]
    try:
        return key.strip(), np.array(values, np.float32).reshape(width)
    except ValueError:
        message = f"row {line_number} is cut off or damaged: it does not end in {width} numbers"
        raise ValueError(message) from None


def _scan_binary(file: BufferedReader, requested_keys: set[bytes], report: Callable[[], None]) -> ScanResult:
    """Scan word2vec's format: a text header, then each key, a space and its float32 values."""
    if (header := _parse_header(file.readline(100))) is None:
        raise ValueError("it is neither text, nor word2vec or fastText binary. Pickled models are not loaded")
    row_count, width = header
    vectors: VectorsByKey = {}
    keys = []
    block, offset, vector_bytes = b"", 0, 4 * width
    for row in range(1, row_count + 1):
        while (space := block.find(b" ", offset)) < 0 or space + 1 + vector_bytes > len(block):
            if not (chunk := file.read(_BUFFER_BYTES)):
                raise ValueError(f"row {row} of {row_count} is cut off")
            block, offset = block[offset:] + chunk, 0
            report()
        key = block[offset:space].lstrip(b"\n")
        if row <= 20:
            keys.append(key)
        if key in requested_keys:
            vectors.setdefault(key, np.frombuffer(block, "<f4", width, space + 1).copy())
        offset = space + 1 + vector_bytes
    if (block[offset:] + file.read(_BUFFER_BYTES)).strip():
        raise ValueError(f"it goes on after the {row_count} binary rows that its header promises")
    return vectors, width, keys
