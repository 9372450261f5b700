"""The search for finished runs below some directories."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import ObjectloreError
from .storage import RECORD_FILE, STATUS_FILE, StoredRun, is_finished, read_run


def find_runs(roots: Sequence[Path]) -> tuple[list[StoredRun], list[str]]:
    """Return the complete runs below `roots`, oldest first, and a line for each directory that is left out.

    Raises `ObjectloreError` if a root is missing, or if there is no complete run.
    """
    directories: set[Path] = set()
    for root in roots:
        if not root.is_dir():
            raise ObjectloreError(f"There is no directory {root}.")
        directories |= {
            path.parent.resolve() for path in (*root.rglob(RECORD_FILE), *root.rglob(STATUS_FILE))
        }
    runs, left_out = [], []
    for directory in sorted(directories):
        try:
            runs.append(read_run(directory))
        except ObjectloreError as error:
            left_out.append(_describe_unfinished_job(directory) or str(error))
    if not runs:
        message = f"There is no complete run in {', '.join(map(str, roots))}."
        raise ObjectloreError("\n".join([message, *left_out]))
    return sorted(runs, key=lambda run: run.record["finished"]), left_out


def _describe_unfinished_job(directory: Path) -> str | None:
    if is_finished(directory):
        return None
    try:
        status = json.loads((directory / STATUS_FILE).read_bytes())
        return f"{directory}: {status['status']}. {status.get('reason') or 'It has not finished.'}"
    except OSError, ValueError, KeyError, TypeError:
        return None
