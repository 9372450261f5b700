"""Each job's status. A sweep keeps a list of them too, as a job may not write into a finished directory."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from ..core.files import write_bytes, write_json


@dataclass(frozen=True)
class Status:
    """What status.json holds."""

    launch: str
    job: int
    names: dict[str, str]
    overrides: dict[str, str]
    status: Literal["not started", "running", "stopped", "complete", "skipped", "failed"] = "running"
    reason: str | None = None


@dataclass(frozen=True)
class Job:
    """An entry in a sweep's list."""

    status: Status
    directory: Path
    # Whether an earlier command had finished it.
    was_finished: bool = False
    # The W&B run's URL, or its directory if it is offline.
    wandb: str | None = None


def get_sweep_directory(hydra: Any) -> Path:
    """Return the sweep's absolute directory, from the `hydra` section of a config."""
    return Path(hydra.runtime.cwd, hydra.sweep.dir)


# The latest state of the jobs that ran in this process, by the sweep's launch. A full disk cannot lose these.
_jobs_in_process: dict[str, dict[int, Job]] = defaultdict(dict)


def record_job(hydra: Any, job: Job) -> None:
    """Write the current state of `job` into the sweep's list."""
    _jobs_in_process[job.status.launch][job.status.job] = job
    entry = asdict(job) | {"directory": str(job.directory)}
    write_json(_get_job_list_directory(hydra) / f"{job.status.job}.json", entry)


def read_jobs(hydra: Any) -> dict[int, Job]:
    """Return the jobs that this command has started, by their numbers."""
    jobs = {}
    for path in _get_job_list_directory(hydra).glob("*.json"):
        with suppress(OSError, ValueError):
            entry = json.loads(path.read_bytes())
            status = Status(**entry["status"])
            jobs[status.job] = Job(**entry | {"status": status, "directory": Path(entry["directory"])})
    return jobs | _jobs_in_process[hydra.job.env_set.OBJECTLORE_LAUNCH]


def find_write_error(hydra: Any) -> OSError | None:
    """Return the error that a job now gets when it records its status, such as that of a full disk."""
    path = _get_job_list_directory(hydra) / "write-test"
    try:
        write_bytes(path, b"\n")
        path.unlink()
    except OSError as error:
        return error
    return None


def _get_job_list_directory(hydra: Any) -> Path:
    return get_sweep_directory(hydra) / ".jobs" / str(hydra.job.env_set.OBJECTLORE_LAUNCH)
