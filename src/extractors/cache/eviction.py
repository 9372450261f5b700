"""The cache's size, and eviction of the least recently used shards.

Only files with the cache's own name patterns are deleted. A shard is immutable, and a reader that misses one
recomputes its entries, so any process may delete any shard at any time.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

# Increment this whenever an existing key would map to other numbers.
CACHE_FORMAT = "v2"
# The file in a namespace's directory that contains the model's name.
MODEL_FILE = "model.txt"
_NAMESPACE = re.compile(r"[0-9a-f]{32}")
_SHARD = re.compile(r"\d{20}-[0-9a-f]{8}\.npz")
_TEMPORARY_FILE = re.compile(r"\.[0-9a-f]{32}\.(partial|lock)")
# In seconds. A killed job leaves these files behind, but a running one may hold its lock for hours.
_MAX_TEMPORARY_FILE_AGE = {"partial": 3600, "lock": 7 * 24 * 3600}
_MTIME_RESOLUTION_SECONDS = 2


class CacheFile(NamedTuple):
    """A shard or a temporary file. These sort by `last_used`, which is a timestamp."""

    last_used: float
    size: int
    path: str


class _SizeLimit(NamedTuple):
    root: Path
    max_bytes: float
    protected_since: float


_active_limit: ContextVar[_SizeLimit | None] = ContextVar("active_cache_limit", default=None)


@contextmanager
def limit_cache_size(root: Path, gigabytes: float) -> Iterator[None]:
    """Keep the cache under `root` within `gigabytes`, during the block and when it ends.

    Inside the block, shards that were used since its start are not evicted, even if they exceed the limit.
    """
    limit = _SizeLimit(root, gigabytes * 1e9, time.time() - _MTIME_RESOLUTION_SECONDS)
    token = _active_limit.set(limit)
    try:
        yield
    finally:
        _active_limit.reset(token)
        _evict_to_limit(limit._replace(protected_since=float("inf")))


def evict_entries() -> None:
    """Apply the limit of the enclosing `limit_cache_size`, if any. Call it after writing a shard."""
    if (limit := _active_limit.get()) is not None:
        _evict_to_limit(limit)


def mark_used(shard: Path) -> None:
    """Record that `shard` was read now, unless the cache is read-only."""
    with suppress(OSError):  # a read-only cache
        os.utime(shard)


def list_shards_by_model(root: Path) -> dict[str, list[CacheFile]]:
    """Return the shards under `root` by model name. The name is empty for shards of no single model."""
    shards_by_model: dict[str, list[CacheFile]] = {}
    for directory in _list_namespaces(root):
        name = ""
        with suppress(OSError, ValueError):
            name = Path(directory, MODEL_FILE).read_text("utf-8")
        if shards := list(_iter_files(directory, _SHARD)):
            shards_by_model.setdefault(name, []).extend(shards)
    return shards_by_model


def remove_file(file: CacheFile) -> bool:
    """Delete `file`, and return whether it no longer exists."""
    try:
        Path(file.path).unlink(missing_ok=True)
    except OSError:
        return False
    return True


def _evict_to_limit(limit: _SizeLimit) -> None:
    directories = _list_namespaces(limit.root)
    shards = sorted(shard for directory in directories for shard in _iter_files(directory, _SHARD))
    total_bytes = sum(shard.size for shard in shards)
    for shard in shards:
        if total_bytes <= limit.max_bytes or shard.last_used >= limit.protected_since:
            break
        total_bytes -= shard.size * remove_file(shard)
    for directory in directories:
        for file in _iter_files(directory, _TEMPORARY_FILE):
            if time.time() - file.last_used > _MAX_TEMPORARY_FILE_AGE[file.path.rpartition(".")[2]]:
                remove_file(file)


def _list_namespaces(root: Path) -> list[str]:
    return [entry.path for entry in _list_entries(root.expanduser() / CACHE_FORMAT, _NAMESPACE)]


def _iter_files(directory: str, name_pattern: re.Pattern[str]) -> Iterator[CacheFile]:
    for entry in _list_entries(directory, name_pattern):
        with suppress(OSError):  # another job has just removed it
            stat = entry.stat()
            yield CacheFile(stat.st_mtime, stat.st_size, entry.path)


def _list_entries(directory: str | Path, name_pattern: re.Pattern[str]) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(directory) as entries:
        return [entry for entry in entries if name_pattern.fullmatch(entry.name) and not entry.is_symlink()]
    return []
