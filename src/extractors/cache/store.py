"""The representation cache, shared by all runs.

A namespace is a directory named by a hash of all that its entries have in common, such as the model, dtype
and pooling. It holds shards: `.npz` files that never change once they appear. A shard lists its entries'
keys and has one array for each part of an entry, such as a layer. Zip's CRC-32 guards every array.
"""

import json
import logging
import time
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from filelock import FileLock

from ...core.errors import ObjectloreError
from ...core.files import open_atomically, write_bytes
from ...core.hashing import hash_key
from ...core.types import FloatArray, Tokens
from .eviction import CACHE_FORMAT, MODEL_FILE, evict_entries, mark_used

log = logging.getLogger(__name__)

_MAX_SHARD_BYTES = 64 * 2**20
_FLUSH_INTERVAL_SECONDS = 5.0

# The parts of one entry, each rows × columns with the same number of rows.
Entry = dict[str, FloatArray]
# Takes the indices of the missing keys, and yields (index, entry) in any order.
Compute = Callable[[list[int]], Iterable[tuple[int, Entry]]]


class Cache:
    """The entries of one `namespace` under the directory `root`.

    `model` is the name under which `objectlore-cache` lists them. `validate` runs before each write, and must
    raise if `namespace` no longer describes the model's files.
    """

    def __init__(
        self, root: Path, *namespace: object, model: str = "", validate: Callable[[], None] = lambda: None
    ) -> None:
        self._root, self._model, self._validate = root.expanduser(), model, validate
        self._directory = self._root / CACHE_FORMAT / hash_key(namespace).hex()

    def fetch(self, keys: Sequence[object], part: str, compute: Compute) -> list[FloatArray]:
        """Return the array `part` of the entry for each of `keys`.

        `compute` supplies missing or damaged entries. Raises `ObjectloreError` if those cannot be written.
        """
        hashes = [hash_key(key) for key in keys]
        cached_parts = self._read(set(hashes), part)
        if missing := {key: index for index, key in enumerate(hashes) if key not in cached_parts}:
            # Concurrent jobs that request the same keys wait for the first to compute them.
            with self._acquire_lock(xxhash.xxh3_128_hexdigest(b"".join(sorted(set(hashes))))):
                cached_parts |= self._read(set(missing), part)
                if indices := [index for key, index in missing.items() if key not in cached_parts]:
                    for key, entry in self._store((hashes[i], entry) for i, entry in compute(indices)):
                        cached_parts[key] = entry[part].copy()
        self._write_model_name()
        return [cached_parts[key] for key in hashes]

    def fetch_tokens(
        self, keys: Sequence[object], compute: Callable[[list[int]], Iterable[tuple[int, Tokens]]]
    ) -> list[Tokens]:
        """Like `fetch`, for entries that are `Tokens`."""

        def as_entries(missing: list[int]) -> Iterator[tuple[int, Entry]]:
            for index, (ids, log_probs, ranges) in compute(missing):
                yield index, {"tokens": np.column_stack([ids, log_probs, np.asarray(ranges)])}  # (tokens, 4)

        tables = self.fetch(keys, "tokens", as_entries)
        return [Tokens(rows[:, 0].astype(int), rows[:, 1], rows[:, 2:].astype(int)) for rows in tables]

    def get_or_compute(self, key: object, compute: Callable[[], Any]) -> Any:
        """Return the cached value for `key`, or else that of `compute`. It must be serialisable as JSON."""

        def as_entry(_: list[int]) -> Iterator[tuple[int, Entry]]:
            yield 0, {"json": np.frombuffer(json.dumps(compute()).encode(), np.uint8)}

        return json.loads(self.fetch([key], "json", as_entry)[0].tobytes())

    def _read(self, requested_keys: set[bytes], part: str) -> dict[bytes, FloatArray]:
        cached_parts: dict[bytes, FloatArray] = {}
        # Oldest first, so that an entry which two jobs wrote reads the same from then on.
        for path in sorted(self._directory.glob("*.npz")):
            if len(cached_parts) == len(requested_keys):
                break
            try:
                with zipfile.ZipFile(path) as shard:
                    keys = _read_array(shard, "keys").view("V16").ravel().tolist()
                    hit_keys = requested_keys.intersection(keys) - cached_parts.keys()
                    if hit_keys:
                        bounds, values = _read_array(shard, "bounds"), _read_array(shard, part)
                        hits = ((i, key) for i, key in enumerate(keys) if key in hit_keys)
                        cached_parts |= {key: values[bounds[i] : bounds[i + 1]].copy() for i, key in hits}
                        mark_used(path)
            except PermissionError, FileNotFoundError:
                continue
            except zipfile.BadZipFile, OSError, ValueError, KeyError, EOFError, RuntimeError:
                log.warning("The cache file %s is damaged, so its entries are computed again.", path)
                with suppress(OSError):
                    path.unlink()
        return cached_parts

    def _store(self, entries: Iterable[tuple[bytes, Entry]]) -> Iterator[tuple[bytes, Entry]]:
        """Yield `entries`, and write them to shards every few seconds, so that a killed job loses little."""
        pending: dict[bytes, Entry] = {}
        pending_bytes, last_write_time = 0, time.monotonic()
        try:
            for key, entry in entries:
                pending[key] = entry
                pending_bytes += sum(part.nbytes for part in entry.values())
                yield key, entry
                is_due = time.monotonic() - last_write_time > _FLUSH_INTERVAL_SECONDS
                if is_due or pending_bytes > _MAX_SHARD_BYTES:
                    completed, pending = pending, {}
                    self._write(completed)
                    pending_bytes, last_write_time = 0, time.monotonic()
        finally:
            if pending:
                self._write(pending)

    def _write(self, entries: dict[bytes, Entry]) -> None:
        self._validate()
        names = list(next(iter(entries.values())))
        arrays: Any = {name: np.concatenate([entry[name] for entry in entries.values()]) for name in names}
        arrays["keys"] = np.frombuffer(b"".join(entries), np.uint8).reshape(-1, 16)
        arrays["bounds"] = np.cumsum([0, *(len(entry[names[0]]) for entry in entries.values())])
        path = self._directory / f"{time.time_ns():020d}-{uuid.uuid4().hex[:8]}.npz"
        with self._translate_write_errors(), open_atomically(path) as file:
            np.savez(file, allow_pickle=False, **arrays)
        self._write_model_name()
        evict_entries()

    def _write_model_name(self) -> None:
        if self._model and self._directory.is_dir() and not (self._directory / MODEL_FILE).exists():
            with suppress(OSError):  # a read-only cache
                write_bytes(self._directory / MODEL_FILE, self._model.encode(errors="replace"))

    def _acquire_lock(self, name: str) -> AbstractContextManager[object]:
        with self._translate_write_errors():
            self._directory.mkdir(parents=True, exist_ok=True)
            return FileLock(self._directory / f".{name}.lock").acquire()

    @contextmanager
    def _translate_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ObjectloreError(
                f"Cannot write to the cache in {self._root}: {error.strerror or error}. "
                "Free some space or allow writing there, or choose another with cache_dir=DIRECTORY."
            ) from error


def _read_array(shard: zipfile.ZipFile, name: str) -> Any:
    with shard.open(f"{name}.npy") as file:
        try:
            array = np.lib.format.read_array(file, allow_pickle=False)
        finally:
            file.read()  # the checksum is only compared at the member's end
    return array
