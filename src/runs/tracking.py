"""Weights & Biases. It is called after the results are on disk, never prompts and never raises."""

import logging
import math
import os
import shlex
import time
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Annotated, Any, ClassVar, Literal

import pandas as pd
from pydantic import Field

from ..core.files import shorten_path, write_bytes
from ..core.hashing import data_digest
from ..core.settings import configurable
from .locking import lock_directory
from .result import Result
from .secrets import redact_secrets
from .storage import read_run
from .wandb_upload import RunContent, is_logged_in, save_offline, upload

log = logging.getLogger(__name__)

_MAX_TAG_LENGTH = 64
_LOCAL_SETTINGS = ("wandb", "cache_dir", "cache_limit_gb")
# How long runs stay offline after W&B has failed, so that not every job of a sweep waits for it.
_OFFLINE_SECONDS = 900


@configurable
class Tracker:
    """The `wandb` settings. Logging the same run again has no effect."""

    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    project: str = "objectlore"
    entity: str | None = None
    group: str | None = None
    timeout: Annotated[float, Field(ge=1, le=3600)] = 60
    # Ends a run's name.
    suffix: str = ""

    _offline_until: ClassVar[float] = -math.inf

    def with_sweep(self, directory: Path, job: int | None = None) -> Tracker:
        """Return a copy that groups its runs by the sweep's `directory`, and names them after `job`."""
        path = shorten_path(directory.absolute())
        group = self.group or (path.name if path.is_absolute() else "_".join(path.parts[-2:])) or "sweep"
        return replace(self, group=group, suffix="" if job is None else f"-{job}")

    def log_run(self, directory: Path, result: Result) -> str | None:
        """Log `result`, saved in `directory`. Return the run's URL, its offline directory, or None."""
        record = result.record
        settings = {key: value for key, value in record["config"].items() if key not in _LOCAL_SETTINGS}
        versions = {"revision": record["model"].get("revision"), "data_sha256": record["data_sha256"]}
        config = record["names"] | {"settings": _strip_paths(settings)} | versions

        names = list(record["names"].values())
        tags = list(dict.fromkeys(name[:_MAX_TAG_LENGTH] for name in names))
        options = {"name": "-".join(names) + self.suffix, "job_type": "run", "config": config, "tags": tags}
        options |= self._get_run_options([record["finished"], record["config"]])
        tables = result.tables | {"scores": result.scores}
        metrics = {key: value for key, value in result.metrics.items() if not math.isnan(value)}
        options["notes"] = "\n".join(record["findings"])
        images = [directory / name for name in read_run(directory).files if name.endswith(".png")]
        return self._send(RunContent(directory, options, tables, metrics, images, result.loss_curve))

    def log_comparison(self, directory: Path, jobs: pd.DataFrame) -> str | None:
        """Log a sweep's table of `jobs` as a run of its own. The return value is as for `log_run`."""
        # A reason may quote any file's path.
        table = jobs.drop(columns="reason").map(_strip_paths)
        options = self._get_run_options([str(directory), table.to_csv()])
        options |= {"name": "comparison", "job_type": "comparison"}
        return self._send(RunContent(directory, options, {"comparison": table}))

    @property
    def _requested_mode(self) -> str:
        return os.environ.get("WANDB_MODE", "online") if self.mode == "auto" else self.mode

    def _get_run_options(self, key: object) -> dict[str, Any]:
        """Return the options of `wandb.init`. The id is a hash of `key`, so that uploads are idempotent."""
        run_id = data_digest(key)[:12]
        return {"id": run_id, "project": self.project, "entity": self.entity, "group": self.group}

    def _send(self, content: RunContent) -> str | None:
        if self._requested_mode == "disabled":
            return None
        # It holds the run's URL, or the name of its offline directory.
        link_file = content.directory / "wandb" / f"logged-{content.options['id']}.txt"
        try:
            if not link_file.exists():
                with lock_directory(link_file.parent):
                    if not link_file.exists():
                        link = self._try_upload(content) or save_offline(content).name
                        write_bytes(link_file, link.encode())
            link = link_file.read_text("utf-8")
        except Exception as error:
            _warn("offline", error)
            return None
        return link if link.startswith("http") else str(link_file.parent / link)

    def _try_upload(self, content: RunContent) -> str | None:
        if self._requested_mode != "online" or time.monotonic() < Tracker._offline_until:
            return None
        try:
            return upload(content, self.timeout) if is_logged_in(content) else None
        except Exception as error:
            Tracker._offline_until = time.monotonic() + _OFFLINE_SECONDS
            _warn("online", error)
            return None


def _warn(mode: str, error: Exception) -> None:
    reason = redact_secrets(str(error)).partition("\n")[0]
    log.warning("Logging %s to W&B failed; the results on disk are complete. %s", mode, reason)


def _strip_paths(value: Any) -> Any:
    """An absolute path may hold the user's name, so only its last part is sent."""
    if isinstance(value, dict):
        return {key: _strip_paths(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_strip_paths(inner) for inner in value]
    if isinstance(value, str) and PurePath(path := value.strip("\"'")).is_absolute():
        return PurePath(path).name
    return value


def format_sync_hint(offline_runs: list[str]) -> str:
    """Return one command that uploads all `offline_runs`. `wandb sync` is not recursive, so it has globs."""
    paths = [Path(run) for run in offline_runs]
    common = Path(os.path.commonpath(paths))
    patterns = {"/*" * (len(path.relative_to(common).parts) - 2) + "/wandb/offline-run-*" for path in paths}
    base = shlex.quote(str(shorten_path(common)))
    targets = base if len(paths) == 1 else " ".join(base + pattern for pattern in sorted(patterns))
    return f"W&B is offline. To upload: wandb sync {targets}"
