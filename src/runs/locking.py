"""A run's directory has one writer at a time."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.errors import ObjectloreError
from ..core.files import shorten_path
from .storage import is_finished

log = logging.getLogger(__name__)

_LOCK_FILE = ".lock"


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create `directory` and hold its lock, after waiting for any other holder. A finished run needs none.

    The operating system releases the lock of a process that dies.
    """
    if is_finished(directory):
        yield
        return
    lock = FileLock(directory / _LOCK_FILE)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        if is_locked(directory):
            log.info("Waiting for another job, which is working in %s", shorten_path(directory))
        lock.acquire()
    except OSError as error:
        raise ObjectloreError(f"Cannot write the results to {directory}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()
        if is_finished(directory):
            with suppress(OSError):
                (directory / _LOCK_FILE).unlink()


def is_locked(directory: Path) -> bool:
    """Return whether a live process holds the lock of `directory`."""
    if not (directory / _LOCK_FILE).exists():
        return False
    try:
        with FileLock(directory / _LOCK_FILE, blocking=False):
            return False
    except Timeout:
        return True
