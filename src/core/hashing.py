"""Hashes of values and of files."""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import xxhash

from .errors import ObjectloreError
from .files import write_bytes

_MIN_CACHED_FILE_BYTES = 2**24


def data_digest(value: object) -> str:
    """Return the SHA-256 of `value`, which must be serialisable as JSON, in hexadecimal.

    Stored runs contain these digests, so the algorithm must never change.
    """
    return hash_bytes(json.dumps(value).encode())


def hash_key(value: object) -> bytes:
    """Return a fast 16-byte hash of the JSON-serialisable `value`, for use in the cache."""
    return xxhash.xxh3_128_digest(json.dumps(value).encode())


def hash_file(path: Path, cache_dir: Path, algorithm: str | None = None) -> str:
    """Return the hexadecimal digest of the file at `path`, by hashlib's `algorithm` or else by XXH3.

    A large file's digest is cached under `cache_dir` until the file's metadata change.
    """
    stat, digest_directory = path.stat(), cache_dir.expanduser() / "digests"
    metadata = stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    file_state = hash_key([algorithm, str(path.resolve()), *metadata])
    # A file that changed a moment ago could change again within one tick of the file system's clock.
    is_cacheable = stat.st_size >= _MIN_CACHED_FILE_BYTES and time.time() - stat.st_ctime >= 3
    # The digest is the suffix of an empty file's name, which cannot be half written.
    if is_cacheable and (cached_digest := next(digest_directory.glob(f"{file_state.hex()}.*"), None)):
        return cached_digest.suffix[1:]
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, algorithm or xxhash.xxh3_128).hexdigest()
    if is_cacheable:
        with suppress(OSError):
            write_bytes(digest_directory / f"{file_state.hex()}.{digest}", b"")
    return digest


def validate_digest(name: str, expected_digest: str, compute_digest: Callable[[], str]) -> None:
    """Raise `ObjectloreError` if the model files called `name` no longer hash to `expected_digest`."""
    with suppress(FileNotFoundError):
        if compute_digest() == expected_digest:
            return
    raise ObjectloreError(
        f"The content of {name} changed after the model was loaded, so no result was computed from it. "
        "Load the model or run the command again, once its files are completely written."
    )


def hash_bytes(content: bytes) -> str:
    """Return the SHA-256 of `content` in hexadecimal."""
    return hashlib.sha256(content).hexdigest()
