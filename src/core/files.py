"""Atomic writes, which a killed or concurrent job cannot leave incomplete, and reading text files."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .errors import ObjectloreError

# The encodings that spreadsheets and editors write. Rarer ones would match some small files by chance.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1259), 850, 866, 874, 932, 949)),
    *("mac-roman", "mac-cyrillic", "iso8859-2", "koi8-r", "gb18030", "big5", "euc-jp"),
)


@contextmanager
def open_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file for writing, and rename it to `path` when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with temporary_path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        error.filename = str(path)  # a failed write names no file, and a failed open names the temporary one
        raise
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def remove_partial_files(directory: Path) -> None:
    """Delete what a killed `open_atomically` left in `directory`. No other process may be writing there."""
    for path in directory.glob(f".{'[0-9a-f]' * 32}.partial"):
        with suppress(OSError):
            path.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    """Write `content` to `path` atomically, and create its parent directories."""
    with open_atomically(path) as file:
        file.write(content)


def write_json(path: Path, value: object) -> None:
    """Write `value` to `path` atomically, as indented JSON. Raises `ValueError` for NaN."""
    write_bytes(path, (json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode())


def shorten_path(path: Path) -> Path:
    """Return `path` relative to the working directory if it is inside it, and otherwise unchanged."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def read_text(path: Path) -> tuple[str, str]:
    """Return the text of the file at `path` and the name of its encoding, as `decode_text` does."""
    return decode_text(path.read_bytes(), str(path))


def decode_text(content: bytes, name: str) -> tuple[str, str]:
    """Return the text of `content` and the name of its detected encoding.

    Raises `ObjectloreError`, which names the file as `name`, if `content` is not text.
    """
    import chardet

    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    try:
        return content.decode(encoding or ""), encoding or ""
    except LookupError, UnicodeDecodeError:
        raise ObjectloreError(f"{name} is not a text table or other text. Save it as UTF-8.") from None
