"""Executing and saving a run, or reading the finished one. The command and `objectlore.run` use it."""

import json
import logging
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from ..core.errors import ObjectloreError
from ..core.files import shorten_path
from .build import Plan
from .execute import build_origin, execute
from .identity import RunIdentity
from .result import Result
from .storage import CONFLICT_HINT, build_conflict_error, is_finished, read_run, write_run
from .tracking import Tracker

log = logging.getLogger(__name__)


def run_job(
    plan: Plan, directory: Path, tracker: Tracker | None, on_result: Callable[[Result], None] | None = None
) -> tuple[Result, str | None]:
    """Return the result of `plan` and the link to its W&B run. The caller holds the lock of `directory`.

    A finished run there is read, never replaced. Raises `ObjectloreError` if its identity is not the plan's.
    `on_result` is called once the result is on disk, and `tracker` after that.
    """
    if is_finished(directory):
        result = _read_matching_result(directory, plan)
    else:
        result = execute(plan)
        write_run(directory, result)
        log.info("%r\n  results: %s", result, shorten_path(directory))
    if on_result:
        on_result(result)
    return result, tracker.log_run(directory, result) if tracker else None


def _read_matching_result(directory: Path, plan: Plan) -> Result:
    # JSON converts the values to the types in a stored record, such as tuples to lists.
    requested = RunIdentity(json.loads(json.dumps(build_origin(plan))))
    try:
        stored = read_run(directory)
    except ObjectloreError as error:
        raise ObjectloreError(f"{error} {CONFLICT_HINT}") from error
    if difference := stored.identity.describe_difference(requested):
        raise build_conflict_error(directory, difference)
    if (stored_version := stored.record["versions"]["objectlore"]) != version("objectlore"):
        log.warning(
            f"{shorten_path(directory)} was computed by objectlore {stored_version}, whose numbers may "
            "differ from this version's. Delete it to compute it again."
        )
    return stored.to_result()
