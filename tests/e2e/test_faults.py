"""Kills, races, damage, full disks, changed models and lost networks."""

import contextlib
import errno
import json
import os
import shutil
import socket
import subprocess
import time

import numpy as np
import pandas as pd
import pytest

from objectlore import ObjectloreError, run
from objectlore.core.hashing import hash_file
from objectlore.core.types import Span
from objectlore.extractors.cache.store import Cache
from objectlore.extractors.transformer import Transformer, weights
from objectlore.runs.storage import read_run
from tests import fake_hub, forked
from tests.support import (
    build_command,
    build_tiny_checkpoint,
    count_forward_passes,
    run_cli,
    write_toy_arguments,
)

SPANS = [Span.whole("a cup"), Span.whole("a red door")]


def read_stored_keys(cache):
    return [key.tobytes() for path in cache.rglob("*.npz") for key in np.load(path)["keys"]]


@contextlib.contextmanager
def start(directory, *arguments):
    process = forked.start(directory, arguments)
    yield process
    process.join(30)


def test_layer_sweep_and_other_measures_share_one_forward_pass(tiny_checkpoint, tmp_path):
    settings = {"model.name": tiny_checkpoint("bert"), "cache_dir": tmp_path}
    run("hf", "cosine", "rooms", settings)
    with count_forward_passes() as counts:
        by_layer = [
            run("hf", "cosine", "rooms", settings | {"model.layer": layer}).metrics["dcor"]
            for layer in (0, 1, 2, -1)
        ]
        run("hf", "ridge", "rooms", settings | {"model.batch_tokens": 7, "seed": 3, "device": "cpu"})
        run("hf", "svm", pd.DataFrame({"source": ["pen", "pot", "bed"], "target": ["a", "b", "a"]}), settings)
    assert not counts
    assert len(set(by_layer)) == 3


def test_full_hit_imports_no_heavy_library(tmp_path):
    run_cli(tmp_path, "measure=cosine")
    imports = run_cli(tmp_path, "measure=cosine", PYTHONPROFILEIMPORTTIME="1").stderr
    names = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "numpy" in names
    assert not names & {"torch", "transformers", "pytorch_lightning", "dcor", "sklearn"}


def test_one_model_is_in_memory_and_the_next_job_reuses_it(tiny_checkpoint, tmp_path):
    import weakref

    def use(family, text):
        Transformer(name=str(tiny_checkpoint(family)), cache_dir=tmp_path).embed([Span.whole(text)])
        (network,) = weights._loaded.values()
        return weakref.ref(network._model)

    first = use("bert", "one")
    assert use("bert", "two")() is first()
    use("gpt2", "one")
    assert first() is None


@pytest.mark.slow
def test_after_a_kill_the_same_command_finishes_and_reuses_the_cache(tiny_checkpoint, tmp_path):
    pd.DataFrame({"source": f"thing {i}", "target": "ab"[i % 2]} for i in range(220)).to_csv(
        tmp_path / "many.csv", index=False
    )
    arguments = [
        "--config-dir=mine",
        "model=eager",
        f"model.name={tiny_checkpoint('bert')}",
        "measure=knn",
        "dataset=relations",
        "dataset.path=many.csv",
        "cache_dir=cache",
        "hydra.run.dir=r",
    ]
    # A small model is done before a shard is due, so this one writes them more often.
    (tmp_path / "mine/model").mkdir(parents=True)
    (tmp_path / "mine/model/eager.yaml").write_text(
        "defaults: [hf, _self_]\n_target_: eager.Transformer\nbatch_tokens: 8\n"
    )
    (tmp_path / "mine/eager.py").write_text(
        "from objectlore.extractors import cache\n"
        "from objectlore.extractors.transformer import Transformer\n"
        "cache._SHARD_BYTES = 100_000\n"
    )
    # Many templates, so that the first shard is written long before the last.
    arguments.append("dataset.template_file=t.yaml")
    (tmp_path / "t.yaml").write_text(json.dumps({"source": [f"{i} {{source}}" for i in range(10)]}))
    with start(tmp_path, *arguments) as process:
        while sum(path.stat().st_size for path in tmp_path.glob("cache/*/*/*.npz")) < 100_000:
            assert process.is_alive()
            time.sleep(0.01)
        process.kill()
    before = read_stored_keys(tmp_path / "cache")
    assert 10 < len(before) < 220 * 10
    with pytest.raises(ObjectloreError, match="not a complete run"):
        read_run(tmp_path / "r")
    run_cli(tmp_path, *arguments)
    after = read_stored_keys(tmp_path / "cache")
    assert len(after) == len(set(after)) > 220 * 10
    assert read_run(tmp_path / "r").metrics["coverage"] == 1


def test_killed_run_is_complete_or_has_no_record(tmp_path):
    arguments = [*write_toy_arguments(tmp_path), "measure=cosine", "cache_dir=cache", "hydra.run.dir=r"]
    for awaited in ("r/status.json", "cache/v2", "r/scores.csv", "r/metrics.json", "r/run.json"):
        shutil.rmtree(tmp_path / "r", ignore_errors=True)
        with start(tmp_path, *arguments) as process:
            while not (tmp_path / awaited).exists() and process.is_alive():
                pass
            process.kill()
        if (tmp_path / "r/run.json").exists():
            assert len(read_run(tmp_path / "r").scores) == 72
    run_cli(tmp_path, *arguments)
    assert read_run(tmp_path / "r").format_version == 2


@pytest.mark.slow
def test_terminated_ffn_does_not_exit_as_a_success(tmp_path):
    with start(
        tmp_path, *write_toy_arguments(tmp_path), "measure.repeats=10000", "hydra.run.dir=r"
    ) as process:
        log = tmp_path / "r/run.log"
        while not (log.exists() and " left" in log.read_text()):  # the time left is shown from the start
            assert process.is_alive()
            time.sleep(0.1)
        process.terminate()
    assert process.exitcode not in (0, None)


def test_jobs_fill_one_cache_at_once(tiny_checkpoint, tmp_path):
    model = ["model=hf", f"model.name={tiny_checkpoint('bert')}", "measure=cosine", "cache_dir=cache"]
    datasets = ["rooms", "rooms", "parts"]
    jobs = [
        forked.start(tmp_path, [*model, f"dataset={name}", f"hydra.run.dir={i}"])
        for i, name in enumerate(datasets)
    ]
    for job in jobs:
        job.join(300)
    assert [job.exitcode for job in jobs] == [0, 0, 0]
    for i, name in enumerate(datasets):
        alone = run("hf", "cosine", name, {"model.name": tiny_checkpoint("bert")})
        np.testing.assert_allclose(
            read_run(tmp_path / str(i)).scores["score"], alone.scores["score"], atol=1e-6
        )


def test_no_damage_to_a_shard_is_ever_misread(tmp_path):
    cache, values = Cache(tmp_path, "test"), np.arange(12.0).reshape(3, 1, 4)

    def fetch():
        return cache.fetch("abc", "part", lambda missing: ((i, {"part": values[i]}) for i in missing))

    fetch()
    (shard,) = tmp_path.rglob("*.npz")
    whole = shard.read_bytes()
    flipped = (whole[:i] + bytes([whole[i] ^ 0x41]) + whole[i + 1 :] for i in range(len(whole)))
    for content in (b"", whole[: len(whole) // 2], *flipped):
        for path in tmp_path.rglob("*.npz"):
            path.unlink()
        shard.write_bytes(content)
        np.testing.assert_array_equal(fetch(), values)


def test_pickle_in_the_cache_is_not_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    cache = Cache(tmp_path, "test")
    cache.get_or_compute("key", lambda: 1)
    np.savez(next(tmp_path.rglob("*.npz")), keys=np.array([Trap()]))
    assert cache.get_or_compute("key", lambda: 2) == 2
    assert not (tmp_path / "sprung").exists()


def test_full_disk(tiny_checkpoint, tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    settings = {"model.name": tiny_checkpoint("bert"), "cache_dir": tmp_path}
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        with pytest.raises(ObjectloreError, match=r"Cannot write to the cache.*No space left.*cache_dir="):
            run("hf", "cosine", "rooms", settings)
    assert not list(tmp_path.rglob("*.partial"))
    assert run("hf", "cosine", "rooms", settings).metrics["coverage"] == 1


def test_run_on_a_full_disk_is_not_complete(tmp_path):
    import resource

    arguments = [*write_toy_arguments(tmp_path), "measure=cosine", "hydra.run.dir=r"]
    run_cli(tmp_path, *arguments)
    shutil.rmtree(tmp_path / "r")
    done = subprocess.run(
        build_command(*arguments),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000)),
    )
    assert done.returncode == 1
    assert "Cannot write the results" in done.stderr
    assert not (tmp_path / "r/run.json").exists()


def test_read_only_cache_serves_hits_and_explains_misses(tmp_path, require_resource):
    # Root ignores permissions unless it gives up that capability.
    limited = (
        [require_resource(shutil.which("setpriv"), "no setpriv"), "--bounding-set=-dac_override"]
        if os.geteuid() == 0
        else []
    )
    arguments = [*write_toy_arguments(tmp_path), "cache_dir=cache"]
    run_cli(tmp_path, *arguments, "measure=knn")
    subprocess.run(["chmod", "-R", "a-w", tmp_path / "cache"], check=True)
    hit, miss = (
        subprocess.run(
            [*limited, *build_command(*arguments, f"measure={name}")],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        for name in ("knn", "cosine")
    )
    assert (hit.returncode, miss.returncode) == (0, 1)
    assert "Cannot write to the cache in cache: Permission denied" in miss.stderr


def test_failed_rerun_leaves_the_earlier_results(tmp_path):
    arguments = [*write_toy_arguments(tmp_path), "hydra.run.dir=r"]
    run_cli(tmp_path, *arguments, "measure=cosine")
    before = {path: path.read_bytes() for path in (tmp_path / "r").rglob("*.*") if path.is_file()}
    for fault in "measure.neighbours=99", "measure.neighbours=0":
        run_cli(tmp_path, *arguments, "measure=knn", fault, ok=False)
    assert tmp_path / "r/.hydra/config.yaml" in before
    assert {path: path.read_bytes() for path in (tmp_path / "r").rglob("*.*") if path.is_file()} == before


def test_local_checkpoint_is_identified_by_content(tmp_path):
    def embed(directory):
        return Transformer(name=str(directory), cache_dir=tmp_path / "cache").embed(SPANS)

    directory = build_tiny_checkpoint("bert", tmp_path / "model")
    first, stamp = embed(directory), (directory / "model.safetensors").stat()
    with count_forward_passes() as counts:
        np.testing.assert_array_equal(embed(shutil.copytree(directory, tmp_path / "copy")), first)
    assert not counts
    build_tiny_checkpoint("bert", directory, seed=1)
    os.utime(directory / "model.safetensors", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert np.abs(embed(directory) - first).max() > 0.1


def test_cached_hash_detects_a_change_with_equal_size_and_mtime(tmp_path, monkeypatch):
    path, now = tmp_path / "large", time.time()
    monkeypatch.setattr(time, "time", lambda: now + 60)
    digests = set()
    for byte in b"ab":
        time.sleep(0.05)
        path.write_bytes(bytes([byte]) * 2**24)
        os.utime(path, ns=(0, 0))
        digests |= {hash_file(path, tmp_path), hash_file(path, tmp_path)}
    assert len(digests) == 2


@pytest.mark.slow
def test_hub_model_that_changes_and_then_loses_the_network(tmp_path):
    commits = {str(seed) * 40: build_tiny_checkpoint("bert", tmp_path / f"m{seed}", seed) for seed in (1, 2)}
    main = ["1" * 40]

    def run_against_hub(url, *arguments):
        model = ["model=hf", "model.name=me/model", "measure=cosine", "hydra.run.dir=r"]
        run_cli(tmp_path, *model, *arguments, HF_ENDPOINT=url, HF_HOME=str(tmp_path / "hf"))
        result = read_run(tmp_path / "r")
        shutil.rmtree(tmp_path / "r")
        return result.record["model"]["revision"][0], round(result.metrics["dcor"], 5)

    url = fake_hub.start({"me/model": commits}, main).url
    first = run_against_hub(url)
    main.append("2" * 40)
    second = run_against_hub(url)
    assert (first[0], second[0]) == ("1", "2")
    assert first[1] != second[1]
    with socket.create_server(("127.0.0.1", 0)) as silent:  # it accepts connections and never answers
        assert run_against_hub(f"http://127.0.0.1:{silent.getsockname()[1]}", "cache_dir=empty") == second


def test_remote_code_runs_only_when_trusted(tiny_checkpoint, tmp_path):
    directory = shutil.copytree(tiny_checkpoint("bert"), tmp_path / "model")
    classes = {"AutoConfig": "own.Config", "AutoModelForMaskedLM": "own.Model"}
    config = json.loads((directory / "config.json").read_text()) | {"model_type": "own", "auto_map": classes}
    (directory / "config.json").write_text(json.dumps(config))
    (directory / "own.py").write_text(
        "import transformers\nopen('ran', 'w').close()\n"
        "class Config(transformers.BertConfig):\n    model_type = 'own'\n"
        "class Model(transformers.BertForMaskedLM):\n    config_class = Config\n"
    )
    arguments = ["model=hf", "model.name=model", "measure=masked_target"]
    assert "model.trust_remote_code=true" in run_cli(tmp_path, *arguments, ok=False).stderr
    assert not (tmp_path / "ran").exists()
    run_cli(tmp_path, *arguments, "model.trust_remote_code=true", HF_MODULES_CACHE=str(tmp_path / "modules"))
    assert (tmp_path / "ran").exists()
