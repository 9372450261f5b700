"""W&B online, against a server on loopback."""

import pytest

from objectlore.runs.storage import read_run
from tests import fake_wandb
from tests.support import read_wandb_summary, run_cli, write_toy_relation


def sweep(directory, server):
    paths = [f"{key}={path}" for key, path in write_toy_relation(directory).items()]
    arguments = ["-m", "model=vectors", "dataset=relations", *paths, "measure=cosine,knn", "wandb.timeout=3"]
    return run_cli(directory, *arguments, f"hydra.sweep.dir={directory}/s", **server.environment)


@pytest.mark.parametrize(
    ("fault", "from_the_start"),
    [
        ("503", False),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in (("stall", False), ("503", True), ("stall", True))
        ),
    ],
)
def test_sweep_falls_back_to_offline_runs_when_the_server_fails(tmp_path, fault, from_the_start):
    server = fake_wandb.start(fault, from_the_start)
    done = sweep(tmp_path, server)
    assert done.stderr.count("W&B failed") == 1
    assert "wandb sync s/*/wandb/offline-run-*" in done.stdout
    for job in "01":
        (copy,) = tmp_path.glob(f"s/{job}/wandb/offline-run-*")
        assert read_wandb_summary(copy)["summary"]["auc"] == read_run(tmp_path / "s" / job).metrics["auc"]
        assert str(tmp_path).encode() not in next(copy.glob("*.wandb")).read_bytes().replace(
            f"{tmp_path}/s/".encode(), b""
        )
    # The copy has the id of the run that was begun, so uploading it makes no second one.
    assert server.runs <= {path.name.rpartition("-")[2] for path in tmp_path.glob("s/0/wandb/offline-run-*")}
    sent = b" ".join(server.received)
    assert from_the_start or b"toy.csv" in sent
    assert str(tmp_path).encode() not in sent
    assert b'"/' not in sent.replace(b'"/graphql', b"")


@pytest.mark.slow
def test_each_job_is_uploaded_once(tmp_path):
    server = fake_wandb.start()
    assert sweep(tmp_path, server).stdout.count(f"W&B: {server.url}/me/objectlore/runs/") == 2
    assert len(server.runs) == 3
    requests = len(server.received)
    sweep(tmp_path, server)
    assert len(server.received) == requests
