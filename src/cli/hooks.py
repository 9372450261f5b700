"""Callbacks and log handlers for `conf/hydra`. Every command imports this, so it avoids slow imports."""

import logging
import os
import sys
from collections.abc import Sequence
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from ..runs.hydra_errors import describe_error
from .optional_settings import validate_optional_settings
from .planning import PlannedJob, plan_jobs, validate_directories
from .streams import configure_standard_streams


class SweepHooks(Callback):
    """Validates the output directories before any job starts, and records the sweep for its summary."""

    # The sweep that this process has started. The command summarises it, however it ends.
    started: DictConfig | None = None
    planned: Sequence[PlannedJob] = ()

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        _validate_output_directory(config, "hydra.run.dir", "hydra.sweep.dir", "a single run")

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        _validate_output_directory(config, "hydra.sweep.dir", "hydra.run.dir", "a sweep")
        # `${now:...}` keeps its first value, so reading this fixes it for all the jobs.
        str(config.hydra.job.env_set.OBJECTLORE_LAUNCH)
        try:
            validate_optional_settings(config.hydra)
            SweepHooks.planned = plan_jobs(config)
            validate_directories(SweepHooks.planned)
        except Exception as error:  # Hydra would turn it into a warning
            sys.exit(f"Error: {describe_error(error)}")
        SweepHooks.started = config


def _validate_output_directory(config: DictConfig, used_key: str, ignored_key: str, mode: str) -> None:
    """Exit if the command line names its output directory only by the key that Hydra ignores in `mode`."""
    overrides = dict(override.lstrip("+").partition("=")[::2] for override in config.hydra.overrides.hydra)
    if ignored_key in overrides and used_key not in overrides:
        directory = overrides[ignored_key]
        # Hydra would turn an exception into a warning.
        sys.exit(f"Error: {ignored_key}={directory} has no effect on {mode}. Use {used_key}={directory}.")


class ConsoleHandler(logging.StreamHandler):  # type: ignore[type-arg]
    """Writes to stdout or stderr. A launcher's worker does not run `main`, so it configures them here."""

    def __init__(self, stream_name: str) -> None:
        configure_standard_streams()
        super().__init__(getattr(sys, stream_name))


class ConsoleFormatter(logging.Formatter):
    """The message alone. Tracebacks go to the job's log file, unless `OBJECTLORE_DEBUG` is set."""

    def format(self, record: logging.LogRecord) -> str:
        return super().format(record) if os.environ.get("OBJECTLORE_DEBUG") else record.getMessage()


class BelowWarning(logging.Filter):
    """Passes the records below WARNING, which go to stdout."""

    def filter(self, record: logging.LogRecord) -> bool:
        return record.levelno < logging.WARNING
