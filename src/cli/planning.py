"""A sweep's jobs before any of them starts, so that a conflict of directories is reported at once."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf, open_dict

from ..core.errors import ObjectloreError
from ..core.files import shorten_path
from ..runs.identity import describe_setting_difference, is_result_setting
from ..runs.secrets import redact_secrets
from .status import get_sweep_directory

_BY_NUMBER = "${hydra.job.num}"


class PlannedJob(NamedTuple):
    """A job's overrides and output directory, before it starts."""

    overrides: dict[str, str]
    directory: Path


def parse_overrides(overrides: Any) -> dict[str, str]:
    """Return `overrides` as a dict of keys and unparsed values, without Hydra's settings."""
    pairs = (override.lstrip("+~").partition("=")[::2] for override in overrides)
    return {key: value for key, value in pairs if not key.startswith("hydra")}


def plan_jobs(config: DictConfig) -> list[PlannedJob]:
    """Return the jobs of the sweep in `config`, or none for a search, which chooses its jobs as it runs."""
    hydra = config.hydra
    if not hydra.sweeper._target_.endswith(BasicSweeper.__name__):
        return []
    configured = [f"{key}={value}" for key, value in (hydra.sweeper.params or {}).items()]
    typed: Any = OmegaConf.to_container(hydra.overrides.task)
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    (jobs,) = BasicSweeper.split_arguments(parser.parse_overrides([*configured, *typed]), None)
    directories = [_get_job_directory(config, number, overrides) for number, overrides in enumerate(jobs)]
    return list(map(PlannedJob, map(parse_overrides, jobs), directories, strict=True))


def _get_job_directory(config: DictConfig, number: int, overrides: list[str]) -> Path:
    sweep: Any = OmegaConf.to_container(config.hydra.sweep)
    if sweep["subdir"] == _BY_NUMBER:  # composing every job would take seconds
        return get_sweep_directory(config.hydra) / str(number)
    job_config = GlobalHydra.instance().config_loader().load_sweep_config(config, overrides)
    with open_dict(job_config):
        job_config.hydra.job.id = job_config.hydra.job.num = number
    HydraConfig.instance().set_config(job_config)
    return get_sweep_directory(job_config.hydra) / str(job_config.hydra.sweep.subdir)


def validate_directories(jobs: Sequence[PlannedJob]) -> None:
    """Raise `ObjectloreError` if two `jobs` share a directory, or if one holds a run with other arguments.

    Each job later compares its settings, data and model with the stored record too.
    """
    by_directory = defaultdict(list)
    for number, job in enumerate(jobs):
        by_directory[job.directory].append(number)
    for directory, (first, *others) in by_directory.items():
        if others:
            raise ObjectloreError(
                f"Jobs {first} and {others[0]} would both write to {shorten_path(directory)}. Let "
                "hydra.sweep.subdir differ between the jobs, or leave it out."
            )
    for job in (job for job in jobs if job.directory.is_dir()):
        _validate_stored_overrides(job)


def _validate_stored_overrides(job: PlannedJob) -> None:
    from ..runs.storage import build_conflict_error, is_finished

    with suppress(OSError, yaml.YAMLError):
        path = job.directory / ".hydra" / "overrides.yaml"
        stored_overrides = parse_overrides(yaml.safe_load(path.read_bytes()) or ())
        stored, requested = (
            {key: value for key, value in redact_secrets(overrides).items() if is_result_setting(key)}
            for overrides in (stored_overrides, job.overrides)
        )
        if is_finished(job.directory) and (difference := describe_setting_difference(stored, requested)):
            raise build_conflict_error(job.directory, difference)
