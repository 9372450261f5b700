"""A closed pipe, a full disk, and an output directory that Hydra would ignore."""

import subprocess

import pandas as pd
import pytest

from tests.support import build_command, run_cli, write_toy_arguments

PARALLEL = ["hydra/launcher=parallel", "hydra.launcher.n_jobs=2"]
# Once the second job has scored, every write fails in every process, as it does on a full disk.
DISK_FILLER = """
import errno, os, pathlib
from objectlore.core.settings import configurable
from objectlore.relations.measures.similarity import Cosine

marker, real_fsync = pathlib.Path("disk-is-full").absolute(), os.fsync

def fsync(descriptor):
    if marker.exists():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    real_fsync(descriptor)

os.fsync = fsync

@configurable
class DiskFiller(Cosine):
    seed: int

    def score(self, model, dataset):
        scores = super().score(model, dataset)
        if self.seed == 1:
            marker.touch()
        return scores
"""


@pytest.mark.parametrize("launcher", [[], pytest.param(PARALLEL, marks=pytest.mark.slow)])
def test_sweep_piped_into_head_writes_its_table(tmp_path, launcher):
    arguments = [
        "-m",
        *write_toy_arguments(tmp_path),
        "measure=cosine,knn,ridge",
        "hydra.sweep.dir=s",
        *launcher,
    ]
    with subprocess.Popen(
        build_command(*arguments), cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0
    assert list(pd.read_csv(tmp_path / "s/sweep.csv")["status"]) == ["complete"] * 3


def test_full_disk_in_a_sweep_is_named(tmp_path):
    (tmp_path / "mine/measure").mkdir(parents=True)
    (tmp_path / "mine/measure/disk_filler.yaml").write_text("_target_: disk_filler.DiskFiller\n")
    (tmp_path / "mine/disk_filler.py").write_text(DISK_FILLER)
    arguments = [
        "-m",
        *write_toy_arguments(tmp_path),
        "measure=disk_filler",
        "seed=0,1,2",
        "hydra.sweep.dir=s",
    ]
    output = run_cli(tmp_path, "--config-dir=mine", *arguments, ok=False).stdout
    assert "Sweep: 1 complete, 2 failed" in output
    reasons = [line for line in output.splitlines() if line.startswith(("  job 1:", "  job 2:"))]
    assert ["No space left on device" in reason for reason in reasons] == [True, True]
    assert "To resume: " in output
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["experiment=suite", "hydra.run.dir=x"], "Use hydra.sweep.dir=x."),
        (["-m", "measure=cosine,knn", "hydra.run.dir=x"], "Use hydra.sweep.dir=x."),
        (["measure=cosine", "hydra.sweep.dir=x"], "Use hydra.run.dir=x."),
    ],
)
def test_ignored_output_directory_is_rejected(tmp_path, arguments, remedy):
    assert remedy in run_cli(tmp_path, *arguments, ok=False).stderr
    assert not list(tmp_path.iterdir())
