"""The `objectlore` command."""

import argparse
import atexit
import gc
import os
import signal
import sys

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from omegaconf import DictConfig

from hydra_plugins.objectlore import launchers

from ..runs.hydra_errors import describe_error
from ..runs.overrides import quote_override
from .hooks import SweepHooks
from .optional_settings import mark_optional_settings
from .streams import configure_standard_streams


def run_task(cfg: DictConfig) -> float:
    """Run one job. The import is deferred so that `--help` does not wait for pandas."""
    from .job import run_hydra_job

    return run_hydra_job(cfg, HydraConfig.get())


def _skip_last_collection() -> None:
    gc.freeze()
    # Triton, which comes with torch, would report at length that its objects were not collected.
    sys.stderr.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def main() -> None:
    """Run the `objectlore` command with the arguments in `sys.argv`."""
    # Importing torch makes millions of objects that are never freed. The default thresholds, and the
    # last collection at exit, would spend a third of a short run on them.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    configure_standard_streams()
    # Hydra then raises its errors instead of printing them at length.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    if sys.version_info < (3, 15):  # argparse's check of the help texts fails on one of Hydra's
        argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    # Hydra's own search for plugins does not see an editable install.
    for launcher in launchers.ParallelLauncher, launchers.SlurmLauncher, launchers.LocalLauncher:
        Plugins.instance().register(launcher)
    # A scheduler that pre-empts a job sends this first.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    command_line, message, was_stopped = list(sys.argv), None, False
    try:
        sys.argv[1:] = mark_optional_settings([quote_override(argument) for argument in sys.argv[1:]])
        hydra.main("pkg://objectlore.conf", "config", version_base="1.3")(run_task)()
    except KeyboardInterrupt:
        print("Stopped. What was computed is in the cache.", file=sys.stderr)
        was_stopped = True
    except Exception as error:
        if os.environ.get("OBJECTLORE_DEBUG"):
            raise
        message = describe_error(error)
    succeeded = message is None
    if SweepHooks.started is not None:
        from .sweep_summary import summarise_sweep

        try:
            was_aborted = was_stopped or message is not None
            succeeded &= summarise_sweep(SweepHooks.started, SweepHooks.planned, command_line, was_aborted)
        except OSError as error:
            succeeded, message = False, message or str(error)
    sys.exit(130 if was_stopped else f"Error: {message}" if message else int(not succeeded))
