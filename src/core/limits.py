"""Limits on input size. They are far above real use, and reject a wrong file before it exhausts memory."""

from pathlib import Path

from .errors import ObjectloreError

MAX_TABLE_BYTES = 200 * 2**20
MAX_TABLE_ROWS = 2_000_000
MAX_CELL_CHARACTERS = 20_000
MAX_WORD_CHARACTERS = 200
MAX_CHOICES = 100
MAX_PAIRS = 2_000_000
# knn, svm and ridge hold a few matrices of sources × sources.
MAX_PROBE_SOURCES = 15_000


def validate_table_size(path: Path, byte_count: int) -> None:
    """Raise `ObjectloreError`, which names `path`, if `byte_count` exceeds `MAX_TABLE_BYTES`."""
    if byte_count > MAX_TABLE_BYTES:
        raise ObjectloreError(f"{path} holds {byte_count >> 20} MB; the limit is {MAX_TABLE_BYTES >> 20} MB.")


def validate_row_count(name: str | Path, row_count: int) -> None:
    """Raise `ObjectloreError`, which names the table as `name`, if `row_count` exceeds `MAX_TABLE_ROWS`."""
    if row_count > MAX_TABLE_ROWS:
        raise ObjectloreError(f"{name} has more than {MAX_TABLE_ROWS:,} rows, which is the limit.")
