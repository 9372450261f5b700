"""One job of the command line, in whichever process a launcher put it."""

import contextlib
import logging
import math
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from ..core.errors import Incompatible, ObjectloreError, format_names
from ..core.files import remove_partial_files, shorten_path, write_bytes, write_json
from ..runs.build import Plan, get_short_names, make_plan
from ..runs.compose import GROUPS, register_config_dir
from ..runs.job import run_job
from ..runs.locking import lock_directory
from ..runs.result import Result
from ..runs.secrets import redact_secrets
from ..runs.storage import STATUS_FILE, has_complete_status, is_finished
from ..runs.tracking import format_sync_hint
from .optional_settings import get_config_dir, remove_inapplicable_settings
from .status import Job, Status, get_sweep_directory, record_job

log = logging.getLogger(__name__)

_LOG_FILE = "run.log"


def run_hydra_job(cfg: DictConfig, hydra: Any) -> float:
    """Return the objective. A job that fails returns NaN in a sweep, so that the others go on."""
    hydra_job = _HydraJob(cfg, hydra)
    objective = hydra_job.run()
    if not hydra_job.in_sweep and hydra_job.job.status.status != "complete":
        sys.exit(1)
    return objective


class _RunLogHandler(logging.FileHandler):
    """Drops a line that does not fit on the disk. The console has it too."""

    def handleError(self, record: logging.LogRecord) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handleError(record)


class _HydraJob:
    """One job's status and log files. They are written only if its directory holds no finished run."""

    def __init__(self, cfg: DictConfig, hydra: Any) -> None:
        self.hydra, self.in_sweep = hydra, hydra.mode.name == "MULTIRUN"
        self.cfg, overrides = remove_inapplicable_settings(cfg, hydra)
        settings = redact_secrets({key: value for key, value in overrides.items() if key not in GROUPS})
        names = get_short_names(self.cfg, hydra.runtime.choices, settings)
        number = hydra.job.num if self.in_sweep else 0
        self.directory, self.owns_directory = Path(hydra.runtime.output_dir), False
        self.job = Job(Status(hydra.job.env_set.OBJECTLORE_LAUNCH, number, names, settings), self.directory)

    def run(self) -> float:
        """Run the job, and return its objective, or NaN after logging why it failed."""
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(contextlib.chdir(self.hydra.runtime.cwd))
                self._update_status()
                stack.enter_context(lock_directory(self.directory))
                if not is_finished(self.directory):
                    stack.enter_context(self._initialize_directory())
                return self._run_plan(self._build_plan())
            except Exception as error:
                with contextlib.suppress(OSError):  # on a full disk, only this process knows the status
                    self._handle_error(error)
                return math.nan

    def _build_plan(self) -> Plan:
        if config_dir := get_config_dir(self.hydra):
            register_config_dir(config_dir)
        plan = make_plan(self.cfg, self.hydra.runtime.choices, self.job.status.overrides)
        self._update_status(names=plan.names)
        return plan

    def _run_plan(self, plan: Plan) -> float:
        tracker = plan.tracker
        if self.in_sweep:
            tracker = tracker.with_sweep(get_sweep_directory(self.hydra), self.job.status.job)
        result, link = run_job(plan, self.directory, tracker, self._mark_complete)
        self.job = replace(self.job, wandb=link)
        self._update_status()
        if link and link.startswith("http"):
            log.info("  W&B: %s", link)
        elif link and not self.in_sweep:
            log.info("  %s", format_sync_hint([link]))
        if self.in_sweep:
            log.info("")
        objective = plan.dataset.objective or result.record["headline"][0]
        if objective not in result.metrics:
            raise ObjectloreError(f"dataset.objective must be a metric: {format_names(result.metrics)}.")
        return float(result.metrics[objective])

    def _mark_complete(self, result: Result) -> None:
        self.job = replace(self.job, was_finished=not self.owns_directory)
        self._update_status(status="complete")
        if self.job.was_finished:
            if not has_complete_status(self.directory):  # it was killed just after it had saved its result
                write_json(self.directory / STATUS_FILE, asdict(self.job.status))
            name = " / ".join(self.job.status.names.values()) if self.in_sweep else repr(result)
            log.info("%s\n  already finished: %s", name, shorten_path(self.directory))

    def _handle_error(self, error: Exception) -> None:
        is_expected = isinstance(error, ObjectloreError | OSError)
        reason = redact_secrets(str(error) if is_expected else f"{type(error).__name__}: {error}")
        if self.in_sweep and isinstance(error, Incompatible):
            log.info("Skipped: %s\n", reason)
            self._update_status(status="skipped", reason=reason)
            return
        job = f" in {' / '.join(self.job.status.names.values())}" if self.in_sweep else ""
        has_traceback = self.owns_directory and not is_expected
        trace = f" (the traceback is in {self.directory / _LOG_FILE})" if has_traceback else ""
        log.error("Error%s: %s%s", job, reason, trace, exc_info=not is_expected)
        self._update_status(status="failed", reason=reason)

    def _update_status(self, **changes: Any) -> None:
        self.job = replace(self.job, status=replace(self.job.status, **changes))
        try:
            if self.owns_directory and changes:
                write_json(self.directory / STATUS_FILE, asdict(self.job.status))
        finally:
            if self.in_sweep:
                record_job(self.hydra, self.job)

    @contextlib.contextmanager
    def _initialize_directory(self) -> Iterator[None]:
        """Write the files that Hydra would, and log into the directory while the context is open."""
        self.owns_directory = True
        remove_partial_files(self.directory)
        self._update_status(status="running")
        configs = {"config": self.cfg, "hydra": {"hydra": self.hydra}, "overrides": self.hydra.overrides.task}
        for name, config in configs.items():
            write_bytes(self.directory / ".hydra" / f"{name}.yaml", OmegaConf.to_yaml(config).encode())
        handler = _RunLogHandler(self.directory / _LOG_FILE, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        # Once the result is saved, the directory's files no longer change.
        handler.addFilter(lambda _: self.job.status.status != "complete")
        logging.root.addHandler(handler)
        try:
            yield
        finally:
            logging.root.removeHandler(handler)
            with contextlib.suppress(OSError):
                handler.close()
