"""The cache's limit, and the command that shows and clears it."""

import multiprocessing
import os
import subprocess
import time

import numpy as np
import pytest

from objectlore import load, run
from objectlore.extractors.cache.eviction import limit_cache_size, list_shards_by_model
from objectlore.extractors.cache.store import Cache
from objectlore.runs.storage import read_run
from tests.support import BIN, count_forward_passes, run_cli, write_toy_relation

# A shard of one entry has about 9 kB.
WIDTH = 1000


def fetch(root, keys):
    """The entries, and which keys were computed."""
    computed = []

    def compute(missing):
        for i in missing:
            computed.append(keys[i])
            yield i, {"part": np.full((1, WIDTH), float(keys[i]))}

    return np.concatenate(Cache(root, "test", model="m").fetch(keys, "part", compute)), computed


def measure_cache_size(root):
    return sum(path.stat().st_size for path in root.glob("v2/*/*.npz"))


def test_eviction_removes_only_least_recently_used_shards(tmp_path):
    for key in range(4):
        fetch(tmp_path, [key])
    shards = sorted(tmp_path.glob("v2/*/*.npz"))
    others = [tmp_path / "downloads/glove.zip", tmp_path / "v2/notes.npz", shards[0].with_name("mine.npz")]
    for path in others:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(shards[0].read_bytes())
    for age, path in enumerate([*others, *shards]):
        os.utime(path, (time.time() - 100 + age,) * 2)
    with limit_cache_size(tmp_path, 3.5 * shards[0].stat().st_size / 1e9):
        fetch(tmp_path, [0])
        fetch(tmp_path, [4])
    assert [path.exists() for path in shards] == [True, False, False, True]
    assert all(path.exists() for path in others)


def use_cache_concurrently(root, seed):
    generator = np.random.default_rng(seed)
    for _ in range(60):
        with limit_cache_size(root, 50e-6):
            keys = generator.choice(30, generator.integers(1, 9), replace=False).tolist()
            assert (fetch(root, keys)[0] == np.array(keys)[:, None]).all()


def test_four_processes_share_a_tiny_cache(tmp_path):
    context = multiprocessing.get_context("forkserver")
    processes = [context.Process(target=use_cache_concurrently, args=(tmp_path, seed)) for seed in range(4)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 4
    assert measure_cache_size(tmp_path) <= 50_000


@pytest.mark.slow
def test_four_jobs_at_a_tiny_limit_give_the_right_scores(tmp_path, tiny_checkpoint):
    arguments = [
        "-m",
        "model=hf",
        f"model.name={tiny_checkpoint('bert')}",
        "dataset=rooms,parts",
        "measure=ridge,cosine,phrase,knn",
    ]
    run_cli(tmp_path, *arguments, "hydra.sweep.dir=calm")
    tight = ["cache_dir=cache", "cache_limit_gb=0.0001", "hydra/launcher=parallel", "hydra.launcher.n_jobs=4"]
    run_cli(tmp_path, *arguments, *tight, "hydra.sweep.dir=s", fresh=True)
    for job in map(str, range(8)):
        actual, expected = (read_run(tmp_path / name / job).scores["score"] for name in ("s", "calm"))
        np.testing.assert_allclose(actual, expected, atol=1e-4)
    assert measure_cache_size(tmp_path / "cache") <= 100_000


def test_run_that_needs_more_computes_nothing_twice(tmp_path, tiny_checkpoint):
    counts = []
    for limit in 20, 1e-6:
        settings = {
            "model.name": tiny_checkpoint("bert"),
            "cache_dir": tmp_path / str(limit),
            "cache_limit_gb": limit,
        }
        with count_forward_passes() as passes:
            counts.append((run("hf", "ridge", "rooms", settings).metrics["auc"], sum(passes)))
    assert counts[0] == counts[1]
    load(tiny_checkpoint("bert"), cache_dir=tmp_path / "1e-06", cache_limit_gb=1e-6).embed(["cup"])
    assert measure_cache_size(tmp_path / "1e-06") <= 1000


def test_cache_command_lists_models_and_clears_one(tmp_path):
    def run_cache_command(*arguments):
        return subprocess.run(
            [BIN / "objectlore-cache", "--dir", tmp_path, *arguments], capture_output=True, text=True
        )

    settings = write_toy_relation(tmp_path)
    run("vectors", "cosine", "relations", settings | {"cache_dir": tmp_path})
    load("bert", cache_dir=tmp_path).embed(["cup"])
    assert str(settings["model.path"]) in run_cache_command().stdout
    assert "google-bert/bert-base-uncased" in run_cache_command("--clear", "gpt2").stderr
    assert run_cache_command("--clear", "bert").returncode == 0
    assert set(list_shards_by_model(tmp_path)) == {"", str(settings["model.path"])}
