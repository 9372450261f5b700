"""Hydra launchers under which a worker process that dies fails its own job alone.

Every command imports this module, so joblib and submitit are imported on use.
"""

import math
import os
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any

from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobStatus, run_job, setup_globals
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from hydra_plugins.hydra_submitit_launcher import submitit_launcher
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
from omegaconf import DictConfig, open_dict

_THREAD_VARIABLES = [f"{library}_NUM_THREADS" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")]
# A worker whose sweep was killed exits after this idle time.
_IDLE_SECONDS = 60
# A NaN objective lets the sweep go on. Its summary then reports the job as failed.
_DEAD_JOB_RETURN = JobReturn(status=JobStatus.COMPLETED, _return_value=math.nan)


def _run_job(
    context: HydraContext, task: TaskFunction, sweep: DictConfig, state: Any, number: int, overrides: Any
) -> JobReturn:
    Singleton.set_state(state)
    setup_globals()
    config = context.config_loader.load_sweep_config(sweep, list(overrides))
    with open_dict(config):
        config.hydra.job.id = config.hydra.job.num = number
    return run_job(task, config, "hydra.sweep.dir", "hydra.sweep.subdir", context)


class ParallelLauncher(Launcher):
    """Runs `n_jobs` jobs at once on this machine. `n_jobs=-1` runs one for each core.

    Each worker is a process pool of size 1, since the death of one process breaks its whole pool.
    """

    def __init__(self, n_jobs: int) -> None:
        from joblib import cpu_count, effective_n_jobs

        self._worker_count = effective_n_jobs(n_jobs)
        thread_count = str(max(1, cpu_count() // self._worker_count))
        self._environment = {name: os.environ.get(name, thread_count) for name in _THREAD_VARIABLES}
        self._workers: list[Any] = []
        # A search launches batch after batch, and its workers should keep their models loaded.
        self._idle_workers: SimpleQueue[Any] = SimpleQueue()

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self._shared_arguments = hydra_context, task_function, config, Singleton.get_state()

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        threads = ThreadPoolExecutor(self._worker_count)
        try:
            return list(threads.map(self._run_in_worker, count(initial_job_idx), job_overrides))
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in self._workers:
                worker.shutdown(kill_workers=True)
            raise

    def _run_in_worker(self, number: int, overrides: Sequence[str]) -> JobReturn:
        worker, future = self._submit_job(*self._shared_arguments, number, overrides)
        with suppress(BrokenExecutor):
            result = future.result()
            self._idle_workers.put(worker)
            return result
        return _DEAD_JOB_RETURN

    def _submit_job(self, *arguments: Any) -> tuple[Any, Future[JobReturn]]:
        from joblib.externals import loky

        with suppress(Empty, BrokenExecutor):  # no worker is idle, or it died while it was
            worker = self._idle_workers.get_nowait()
            return worker, worker.submit(_run_job, *arguments)
        worker = loky.ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, env=self._environment)
        self._workers.append(worker)
        return worker, worker.submit(_run_job, *arguments)


class SlurmLauncher(submitit_launcher.SlurmLauncher):
    """Submits the jobs as one SLURM array, and waits for all of them even if some die."""

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        import submitit

        parameters = {}
        for key, value in self.params.items():
            parameters[key if hasattr(BaseQueueConf, key) else f"{self._EXECUTOR}_{key}"] = value
        directory, requeues = parameters.pop("submitit_folder"), parameters.pop("slurm_max_num_timeout", 0)
        executor = submitit.AutoExecutor(directory, self._EXECUTOR, slurm_max_num_timeout=requeues)
        executor.update_parameters(**parameters)
        self._launch_environment, state, jobs = self._get_environment(), Singleton.get_state(), []
        with executor.batch():
            for number, overrides in enumerate(job_overrides, initial_job_idx):
                jobs.append(executor.submit(self, list(overrides), "hydra.sweep.dir", number, "", state))
        return [_DEAD_JOB_RETURN if job.exception() else job.results()[0] for job in jobs]

    def _get_environment(self) -> dict[str, str | None]:
        """Return the variables to set in each job. None unsets one."""
        return dict.fromkeys(_THREAD_VARIABLES, str(self.params["cpus_per_task"] or 1))

    def __call__(self, *arguments: Any, **options: Any) -> JobReturn:
        """Run one job, in its own process."""
        from threadpoolctl import threadpool_limits

        # The variables reach only the libraries that are not yet loaded.
        threadpool_limits(self.params["cpus_per_task"] or 1)
        for name, value in self._launch_environment.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        return super().__call__(*arguments, **options)


class LocalLauncher(SlurmLauncher):
    """Starts all jobs at once on this machine, through submitit."""

    _EXECUTOR = "local"

    def _get_environment(self) -> dict[str, str | None]:
        environment = super()._get_environment()
        if self.params["gpus_per_node"] is None:  # the local executor then hides all GPUs
            environment["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES")
        return environment
