"""Sweeps, searches and launchers."""

import json
import os
import shutil
import subprocess

import pandas as pd
import pytest
import yaml
from omegaconf import OmegaConf

from objectlore.runs.storage import read_run
from tests.support import BIN, ROOT, run_cli, write_toy_arguments

QUICK_FFN = ["measure.repeats=2", "measure.epochs=10"]


@pytest.mark.parametrize("measures", ["svm,cosine", "cosine,svm", "glob([svm,cosine])"])
def test_setting_applies_to_the_jobs_that_have_it(tmp_path, measures):
    run_cli(
        tmp_path,
        "-m",
        *write_toy_arguments(tmp_path),
        f"measure={measures}",
        "measure.c=0.5",
        "hydra.sweep.dir=s",
    )
    records = {run.names["measure"]: run.record for run in (read_run(tmp_path / "s" / job) for job in "01")}
    assert records["svm"]["config"]["measure"]["c"] == 0.5
    assert "c" not in records["cosine"]["config"]["measure"]
    assert ["measure.c" in records[name]["changed"] for name in ("svm", "cosine")] == [True, False]


def test_setting_of_the_dataset_that_one_experiment_chooses(tmp_path, glove):
    """Each table is missing, so each job fails after it has saved its config."""
    experiments = ["-m", "experiment=henlein2022,jones2022", "dataset.reference=related", "hydra.sweep.dir=s"]
    settings = ["model=vectors", f"model.path={glove}", "measure=cosine", "dataset.path=absent"]
    output = run_cli(tmp_path, *experiments, *settings, ok=False).stdout
    assert "Sweep: 2 failed" in output
    assert output.count("There is no file") == 2
    relation, scenarios = (OmegaConf.load(tmp_path / f"s/{job}/.hydra/config.yaml").dataset for job in "01")
    assert ("reference" in relation, scenarios.reference) == (False, "related")


@pytest.mark.slow
def test_nested_setting_of_a_users_measure_in_a_parallel_sweep(tmp_path):
    key = "measure.estimator.alpha"
    (tmp_path / "mine/measure").mkdir(parents=True)
    (tmp_path / "mine/measure/plain.yaml").write_text(
        "defaults: [sklearn, _self_]\n"
        "estimator: {_target_: sklearn.linear_model.LogisticRegression, alpha: 1.0}\n"
    )
    overrides = ["measure=plain,knn", f"{key}=100,0.1", "hydra/launcher=parallel", "hydra.sweep.dir=s"]
    run_cli(tmp_path, "--config-dir", "mine", "-m", *write_toy_arguments(tmp_path), *overrides, fresh=True)
    table = pd.read_csv(tmp_path / "s/sweep.csv")
    assert table[key].fillna(0).tolist() == [100, 0.1, 0, 0]
    weak, strong = (read_run(tmp_path / "s" / job).scores["score"].max() for job in "01")
    assert weak < 0.5 < 0.9 < strong


def test_mixed_sweep_skips_what_cannot_run(tmp_path, tiny_checkpoint):
    models = f"model.name={tiny_checkpoint('bert')},{tiny_checkpoint('gpt2')}"
    arguments = ["-m", "model=hf", models, "measure=cosine,masked_target,next_target,ffn", *QUICK_FFN]
    done = run_cli(tmp_path, *arguments, "hydra.sweep.dir=s", WANDB_MODE="offline")
    table = pd.read_csv(tmp_path / "s/sweep.csv")
    skipped = table[table["status"] == "skipped"]
    assert skipped[["model", "measure"]].to_numpy().tolist() == [
        ["tiny-bert", "next_target"],
        ["tiny-gpt2", "masked_target"],
    ]
    assert "6 complete, 2 skipped" in done.stdout
    assert [(tmp_path / f"s/{job}/wandb").exists() for job in table["job"]] == list(
        table["status"] == "complete"
    )
    assert "repeats" not in read_run(tmp_path / "s/0").record["config"]["measure"]


def test_sweep_mixes_a_users_model_with_a_built_in_and_leaves_other_files_alone(tmp_path, glove):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/status.json").write_text("[]")
    run_cli(
        tmp_path, "-m", "model=vectors,bert", f"model.path={glove}", "measure=cosine", "hydra.sweep.dir=."
    )
    assert pd.read_csv(tmp_path / "sweep.csv")["model"].tolist() == [glove.name, "bert"]
    assert (tmp_path / "other/status.json").exists()


def test_failed_job_is_logged_and_the_others_continue(tmp_path):
    model, dataset, vectors, _ = write_toy_arguments(tmp_path)
    arguments = ["-m", model, dataset, vectors, "hydra.sweep.dir=s"]
    done = run_cli(tmp_path, *arguments, "measure=cosine", "dataset.path=absent.csv,toy.csv", ok=False)
    assert "1 failed, 1 complete" in done.stdout
    assert "absent.csv" in (tmp_path / "s/0/run.log").read_text()
    assert read_run(tmp_path / "s/1").metrics["accuracy"] == 23 / 24
    assert (
        "Sweep: 1 skipped\n"
        in run_cli(tmp_path, *arguments, "measure=phrase", "dataset.path=toy.csv", ok=False).stdout
    )


@pytest.mark.slow
def test_every_launcher_gives_the_same_scores(tmp_path, tiny_checkpoint):
    shutil.copytree(tiny_checkpoint("bert"), tmp_path / "model")
    shutil.copy(ROOT / "examples/colours.csv", tmp_path)
    arguments = [
        "-m",
        "model=hf",
        "model.name=model",
        "dataset=relations",
        "dataset.path=colours.csv",
        "measure=cosine,ffn",
        *QUICK_FFN,
    ]
    for launcher in ("basic", "parallel", "slurm_local"):
        overrides = [
            f"hydra/launcher={launcher}",
            f"hydra.sweep.dir={launcher}",
            f"cache_dir=cache-{launcher}",
        ]
        assert (
            "2 complete"
            in run_cli(
                tmp_path, *arguments, *overrides, "hydra.job.chdir=true", fresh=launcher != "basic"
            ).stdout
        )
        for job in "01":
            pd.testing.assert_frame_equal(
                read_run(tmp_path / launcher / job).scores,
                read_run(tmp_path / "basic" / job).scores,
                atol=1e-6,
            )


@pytest.mark.parametrize("launcher", ["parallel", "slurm_local"])
@pytest.mark.slow
def test_parallel_jobs_divide_the_cores(tmp_path, monkeypatch, launcher):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    (tmp_path / "mine/measure").mkdir(parents=True)
    (tmp_path / "mine/measure/threads.yaml").write_text("_target_: threads.Threads\n")
    (tmp_path / "mine/threads.py").write_text(
        "import threadpoolctl, torch\n"
        "from objectlore.relations.measures.similarity import Cosine\n"
        "class Threads(Cosine):\n"
        "    def score(self, model, dataset):\n"
        "        scores = super().score(model, dataset)\n"
        "        pools = [pool['num_threads'] for pool in threadpoolctl.threadpool_info()]\n"
        "        scores.metrics['threads'] = max(torch.get_num_threads(), *pools)\n"
        "        return scores\n"
    )
    overrides = ["measure=threads", "seed=0,1", f"hydra/launcher={launcher}", "hydra.sweep.dir=s"]
    run_cli(tmp_path, "--config-dir", "mine", "-m", *write_toy_arguments(tmp_path), *overrides, fresh=True)
    assert read_run(tmp_path / "s/1").metrics["threads"] <= max(1, os.cpu_count() // 2)


def test_slurm_launcher_submits_one_array_with_its_settings(tmp_path):
    """The mock `sbatch` saves its script and rejects it."""
    sbatch = tmp_path / "bin/sbatch"
    sbatch.parent.mkdir()
    for program in sbatch, sbatch.with_name("srun"):
        program.write_text(f'#!/bin/sh\ncp "$1" {tmp_path}/script\necho no such partition >&2\nexit 1\n')
        program.chmod(0o755)
    settings = ["hydra/launcher=slurm", "hydra.launcher.partition=gpu", "hydra.launcher.gpus_per_node=1"]
    arguments = ["-m", *write_toy_arguments(tmp_path), "measure=knn,svm,ridge", *settings]
    done = run_cli(tmp_path, *arguments, ok=False, PATH=f"{sbatch.parent}:{os.environ['PATH']}")
    assert "no such partition" in done.stderr
    script = (tmp_path / "script").read_text()
    for option in (
        "array=0-2%3",
        "partition=gpu",
        "gpus-per-node=1",
        "cpus-per-task=4",
        "mem=32GB",
        "time=240",
    ):
        assert f"#SBATCH --{option}\n" in script


def test_optuna_search_completes(tmp_path):
    study = [
        "search=ffn",
        "hydra.sweeper.n_trials=4",
        "hydra.sweeper.storage=sqlite:///study.db",
        "measure.repeats=1",
    ]
    done = run_cli(tmp_path, "-m", *write_toy_arguments(tmp_path), *study, "hydra.sweep.dir=s")
    table = pd.read_csv(tmp_path / "s/sweep.csv")
    assert table["measure.lr"].nunique() == 4
    best = yaml.safe_load((tmp_path / "s/optimization_results.yaml").read_text())
    assert best["best_value"] == pytest.approx(table["auc"].max())
    corrected = json.loads((tmp_path / "s/best_trial.json").read_text())
    assert corrected["auc"] + corrected["selection_bias"] == pytest.approx(best["best_value"])
    assert corrected["p"] > table["p"][corrected["job"]]
    assert f"Allowing for that choice, auc {corrected['auc']:.3f}" in done.stdout


@pytest.mark.slow
def test_wandb_sweep_file_names_a_command_that_runs(tmp_path):
    sweep = yaml.safe_load((ROOT / "wandb_sweep.yaml").read_text())
    values = {
        key: parameter.get("value") or parameter.get("min") or parameter["values"][0]
        for key, parameter in sweep["parameters"].items()
    }
    arguments = [
        BIN / sweep["command"][1],
        *(f"{key}={value}" for key, value in values.items()),
        "hydra.run.dir=r",
    ]
    subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True)
    assert sweep["metric"]["name"] in read_run(tmp_path / "r").metrics
