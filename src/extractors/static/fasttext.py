"""Words' vectors from a fastText `.bin`, reading only the rows that they are made of."""

import io
import struct
from typing import Any

import numpy as np

from ...core.types import FloatArray

MAGIC = struct.pack("<i", 793712314)


def scan_fasttext(file: io.BufferedReader, requested_keys: set[bytes]) -> tuple[dict[bytes, FloatArray], int]:
    """Return the vectors of those `requested_keys` that are in the vocabulary of `file`, and their width.

    fastText itself would build a vector for any string. Raises `ValueError` for a quantised or truncated
    file.
    """
    from gensim.models.fasttext import ft_ngram_hashes

    def unpack(layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, file.read(struct.calcsize(layout)))

    arguments = unpack("<14id")
    width, buckets, min_ngram, max_ngram = arguments[2], *arguments[10:13]
    entry_count, word_count, _, _, pruned = unpack("<3i2q")
    rows_by_key: dict[bytes, list[int]] = {}
    for index in range(entry_count):
        key = _read_key(file)
        file.read(9)  # its count and type
        if key in requested_keys and index < word_count and key not in rows_by_key:
            has_subwords = buckets and max_ngram
            hashes = ft_ngram_hashes(key.decode(), min_ngram, max_ngram, buckets) if has_subwords else []
            rows_by_key[key] = [index, *(word_count + bucket for bucket in hashes)]
    if pruned > 0 or unpack("<?")[0]:
        raise ValueError("it is a quantised fastText model; use the full .bin or the .vec")
    row_count, _ = unpack("<2q")
    start, row_bytes, rows = file.tell(), 4 * width, {}
    for row in sorted({row_count - 1}.union(*rows_by_key.values())):
        file.seek(start + row * row_bytes)
        if len(content := file.read(row_bytes)) < row_bytes:
            raise ValueError(f"it is cut off before row {row + 1} of {row_count}")
        rows[row] = np.frombuffer(content, "<f4")
    vectors = {key: np.mean([rows[row] for row in key_rows], axis=0) for key, key_rows in rows_by_key.items()}
    return vectors, width


def _read_key(file: io.BufferedReader) -> bytes:
    key = bytearray()
    while (byte := file.read(1)) != b"\0":
        if not byte:
            raise ValueError("it is cut off inside its vocabulary")
        key += byte
    return bytes(key)
