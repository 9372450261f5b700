"""A sweep that is killed, stopped or loses a worker."""

import json
import os
import shlex
import subprocess
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest

from objectlore import ObjectloreError, run
from objectlore.runs.storage import read_run
from tests import forked
from tests.support import BIN, run_cli, write_toy_arguments, write_toy_relation

TWELVE = ["measure=cosine,knn,ridge", "seed=0,1,2,3", "dataset.permutations=20"]
# A measure that does to its own process, once, what a machine might.
FATES = """
import os, pathlib, signal, time
from objectlore.core.settings import configurable
from objectlore.relations.measures.similarity import Cosine

@configurable
class Fated(Cosine):
    fate: str

    def score(self, model, dataset):
        once = pathlib.Path(self.fate)
        if self.fate.startswith("SIG") and not once.exists():
            once.touch()
            os.kill(os.getpid(), getattr(signal, self.fate))
        time.sleep(3 if self.fate == "slow" else 0)
        scores = super().score(model, dataset)
        scores.metrics["sees_gpu"] = os.environ.get("CUDA_VISIBLE_DEVICES", "all") == self.fate
        return scores
"""


def build_sweep_arguments(directory, fates, *more):
    (directory / "mine/measure").mkdir(parents=True)
    (directory / "mine/measure/fated.yaml").write_text("_target_: fated.Fated\nfate: none\n")
    (directory / "mine/fated.py").write_text(FATES)
    return [
        "--config-dir=mine",
        "-m",
        *write_toy_arguments(directory),
        "measure=fated",
        f"measure.fate={fates}",
        *more,
    ]


def read_file_states(directory):
    """The content and time of each of the job's own files."""
    paths = (path for path in directory.rglob("*") if path.is_file() and "wandb" not in path.parts)
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths if path.name != ".lock"}


def list_finished_jobs(sweep):
    return [
        path.parent
        for path in sweep.glob("*/status.json")
        if json.loads(path.read_text())["status"] == "complete"
    ]


def kill_all(pid):
    with suppress(psutil.NoSuchProcess):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


# Not slurm_local, which would start all twelve at once in every round.
@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["basic", "parallel"])
def test_killed_and_resumed_sweep_matches_an_uninterrupted_one(tmp_path, launcher):
    arguments = ["-m", *write_toy_arguments(tmp_path), *TWELVE]
    run_cli(tmp_path, *arguments, "hydra.sweep.dir=calm")
    arguments += [f"hydra/launcher={launcher}", "hydra.sweep.dir=s", "cache_dir=cache"]
    generator, sweep, seen, kills = np.random.default_rng(0), tmp_path / "s", {}, 0
    while len(done := list_finished_jobs(sweep)) < 12:
        process, target_count = (
            forked.start(tmp_path, arguments, {"WANDB_MODE": "offline"}),
            len(done) + generator.integers(4),
        )
        while process.is_alive() and len(list_finished_jobs(sweep)) < min(target_count, 11):
            time.sleep(0.01)
        process.join(generator.uniform(0, 0.6))
        kill_all(process.pid)
        process.join()
        kills += 1
        for directory in list_finished_jobs(sweep):
            assert seen.setdefault(directory, read_file_states(directory)) == read_file_states(directory)
        if len(list_finished_jobs(sweep)) == 11:
            break
    assert kills >= 3
    assert "Sweep: 12 complete" in run_cli(tmp_path, *arguments, WANDB_MODE="offline").stdout
    assert all(read_file_states(directory) == before for directory, before in seen.items())
    for name in (
        "sweep.csv",
        *(f"{job}/{name}" for job in range(12) for name in ("scores.csv", "metrics.json")),
    ):
        assert (sweep / name).read_bytes() == (tmp_path / "calm" / name).read_bytes()
    assert [len(list(sweep.glob(f"{job}/wandb/offline-run-*"))) for job in range(12)] == [1] * 12


@pytest.mark.parametrize("launcher", ["parallel", pytest.param("slurm_local", marks=pytest.mark.slow)])
def test_worker_that_dies_fails_its_own_job_alone(tmp_path, launcher):
    arguments = build_sweep_arguments(
        tmp_path, "slow,SIGKILL,a,b,c,d", f"hydra/launcher={launcher}", "hydra.sweep.dir=s"
    )
    done = run_cli(tmp_path, *arguments, ok=False, fresh=True)
    assert list(pd.read_csv(tmp_path / "s/sweep.csv")["status"]) == ["complete", "failed", *["complete"] * 4]
    assert "job 1: its process died" in done.stdout
    assert "To resume: " in done.stdout
    assert "Sweep: 6 complete (5 had finished before)" in run_cli(tmp_path, *arguments, fresh=True).stdout


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_interrupted_sweep_lists_every_job_and_prints_the_command_that_resumes_it(tmp_path, stop):
    done = run_cli(tmp_path, *build_sweep_arguments(tmp_path, f"a,{stop},b"), ok=False)
    assert "Sweep: 1 complete, 1 stopped, 1 not started" in done.stdout
    program, *arguments = shlex.split(done.stdout.partition("To resume: ")[2])
    assert program == "objectlore"
    assert "Sweep: 3 complete (1 had finished before)" in run_cli(tmp_path, *arguments).stdout


@pytest.mark.slow
def test_requeued_job_finishes_and_sees_the_gpu(tmp_path):
    """SLURM sends that signal before it takes a job's machine away."""
    arguments = build_sweep_arguments(
        tmp_path, "SIGUSR2,all", "hydra/launcher=slurm_local", "hydra.sweep.dir=s"
    )
    environment = {key: value for key, value in os.environ.items() if key != "CUDA_VISIBLE_DEVICES"}
    subprocess.run([BIN / "objectlore", *arguments], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "SIGUSR2").exists()
    assert [read_run(tmp_path / "s" / job).metrics["sees_gpu"] for job in "01"] == [0, 1]


def test_second_command_keeps_every_file_and_logs_nothing_again(tmp_path):
    arguments = ["-m", *write_toy_arguments(tmp_path), "measure=cosine,knn", "hydra.sweep.dir=s"]
    run_cli(tmp_path, *arguments, WANDB_MODE="offline")
    before, runs = read_file_states(tmp_path / "s/0"), sorted(tmp_path.glob("s/*/wandb/offline-run-*"))
    done = run_cli(tmp_path, *arguments, "cache_dir=elsewhere", WANDB_MODE="offline")
    assert "(2 had finished before)" in done.stdout
    assert (read_file_states(tmp_path / "s/0"), sorted(tmp_path.glob("s/*/wandb/offline-run-*"))) == (
        before,
        runs,
    )
    assert len(runs) == 3

    other = run_cli(tmp_path, *arguments[:-2], "measure=svm,knn", "hydra.sweep.dir=s", ok=False)
    assert "s/0 holds a finished run with measure=cosine, where this one has measure=svm" in other.stderr
    write_toy_relation(tmp_path, noise=2)
    assert run_cli(tmp_path, *arguments, ok=False).stderr.count("other weights in its model") == 2
    assert read_file_states(tmp_path / "s/0") == before


def test_two_jobs_may_not_share_a_directory(tmp_path):
    arguments = ["-m", *write_toy_arguments(tmp_path), "measure=cosine", "seed=0,1", "hydra.sweep.dir=s"]
    assert (
        "Jobs 0 and 1 would both write"
        in run_cli(tmp_path, *arguments, "hydra.sweep.subdir=x", ok=False).stderr
    )
    assert not (tmp_path / "s").exists()
    run_cli(tmp_path, *arguments, "hydra.sweep.subdir=seed${seed}")
    assert read_run(tmp_path / "s/seed1").record["config"]["seed"] == 1


def test_api_does_not_overwrite_a_result(tmp_path):
    settings = write_toy_relation(tmp_path) | {"dataset.predict": ["s1"]}
    first = run("vectors", "cosine", "relations", settings, out=tmp_path / "r")
    before = read_file_states(tmp_path / "r")
    assert run("vectors", "cosine", "relations", settings, out=tmp_path / "r").metrics == first.metrics
    for change, message in ({"seed": 1}, "seed=0"), ({"dataset.predict": ["s2"]}, "predict"):
        with pytest.raises(ObjectloreError, match=f"holds a finished run with .*{message}"):
            run("vectors", "cosine", "relations", settings | change, out=tmp_path / "r")
    pd.read_csv(settings["dataset.path"])[1:].to_csv(settings["dataset.path"], index=False)
    with pytest.raises(ObjectloreError, match="other data"):
        run("vectors", "cosine", "relations", settings, out=tmp_path / "r")
    assert read_file_states(tmp_path / "r") == before


@pytest.mark.slow
def test_search_resumes(tmp_path):
    arguments = ["-m", "search=ffn", *write_toy_arguments(tmp_path), "measure.repeats=1", "hydra.sweep.dir=s"]
    run_cli(tmp_path, *arguments, "hydra.sweeper.n_trials=2")
    assert (
        "4 complete (2 had finished before)"
        in run_cli(tmp_path, *arguments, "hydra.sweeper.n_trials=4").stdout
    )
