"""Run directories of every format."""

import json

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.metrics import roc_auc_score

from objectlore import run
from objectlore.report.collect import collect_runs
from objectlore.runs.storage import read_run
from tests.support import ROOT, run_report, write_toy_relation


@pytest.mark.parametrize("version", [1, 2])
def test_stored_directories_open_with_their_figures_unchanged(tmp_path, version):
    stored = ROOT / "tests" / "stored" / f"format{version}"
    assert run_report(tmp_path, stored).returncode == 0
    assert len(pd.read_csv(tmp_path / "report/runs.csv")) == 3
    relation = read_run(stored / "relations")
    assert (len(relation.scores), relation.names["dataset"]) == (54, "colours")
    for directory in stored.iterdir():
        metrics = read_run(directory).metrics
        for key, value in json.loads((directory / "metrics.json").read_text()).items():
            renamed = [key + "_format1", key.replace("p/", "p_format1/", 1)]
            assert next(metrics[name] for name in [*renamed, key] if name in metrics) == value


def test_format_1_gains_an_auc_and_its_p_is_never_taken_for_ours(tmp_path):
    stored = ROOT / "tests/stored/format1"
    relation, scenarios = (read_run(stored / name) for name in ("relations", "scenarios"))
    red = relation.scores.query("target == 'red'")
    expected = roc_auc_score(
        [1] * len(red) + [0] * len(red), [*red["score"]] * 2, sample_weight=[*red["gold"], *(1 - red["gold"])]
    )
    best = roc_auc_score(
        [1] * len(red) + [0] * len(red), [*red["gold"]] * 2, sample_weight=[*red["gold"], *(1 - red["gold"])]
    )
    assert relation.metrics["auc/red"] == pytest.approx(0.5 + (expected - 0.5) / (2 * best - 1))
    assert not {"p", "p/red"} & set(relation.metrics)
    assert scenarios.metrics["p/related"] == scenarios.metrics["p_paired/related"]
    assert "ratings/related/p_measure" not in scenarios.metrics
    run_report(tmp_path, stored)
    assert "p" not in pd.read_csv(tmp_path / "report/runs.csv")
    assert "0.142" not in BeautifulSoup((tmp_path / "report/index.html").read_text(), "html.parser").text


@pytest.mark.parametrize(("experiment", "figure"), [("henlein2022", 0.54), (None, None)])
def test_format_1_keeps_the_papers_figure_only_with_the_papers_settings(tmp_path, experiment, figure):
    record = run("bert", "knn", experiment=experiment, out=tmp_path).record
    stored = json.loads((tmp_path / "run.json").read_text()) | {"format_version": 1, "published_dcor": 0.54}
    stored["config"] = {key: value for key, value in record["config"].items() if key != "statistics"}
    (tmp_path / "run.json").write_text(json.dumps(stored))
    assert read_run(tmp_path).record["published_dcor"] == figure


@pytest.mark.parametrize("version", [1, 2])
def test_old_and_a_new_run_of_the_same_settings_are_one_run(tmp_path, monkeypatch, version):
    stored = ROOT / "tests" / "stored" / f"format{version}"
    monkeypatch.chdir(ROOT)
    for directory in stored.iterdir():
        record = read_run(directory).record
        config, names = record["config"], record["names"]
        settings = {
            key: config[key.split(".")[0]][key.split(".")[1]] for key in record["changed"] if "." in key
        }
        settings.pop("wandb.mode", None)
        if directory.name == "scenarios":  # the default of the versions that wrote these
            settings["dataset.expect_lower"] = ["related"]
        if record["trained"]:  # likewise
            settings["measure.exclude_related"] = config["measure"]["exclude_related"]
            assert settings["measure.exclude_related"] is False
        dataset = directory.name if "dataset.path" in settings else names["dataset"]
        run(names["model"], names["measure"], dataset, settings, out=tmp_path / directory.name)
    entries, left_out = collect_runs([stored, tmp_path])
    assert {entry.directory.parent for entry in entries} == {tmp_path}
    assert len(entries) == len(left_out) == 3


def test_old_and_new_runs_share_a_row_unless_their_scores_differ(tmp_path):
    settings = write_toy_relation(tmp_path)
    run("vectors", "cosine", "relations", settings, out=tmp_path / "runs/cosine")
    for name, noise in ("old", 3), ("new", 0.7):
        run(
            "vectors",
            "svm",
            "relations",
            write_toy_relation(tmp_path, noise=noise),
            out=tmp_path / "runs" / name,
        )
    old, new = (json.loads((tmp_path / "runs" / name / "run.json").read_text()) for name in ("old", "new"))
    del old["config"]["model"]["key"]
    old |= {"model": new["model"], "versions": old["versions"] | {"objectlore": "0.1.0"}}
    (tmp_path / "runs/old/run.json").write_text(json.dumps(old))
    entries, _ = collect_runs([tmp_path / "runs"])
    assert {entry.labels["model"] for entry in entries} == {"toy.txt"}
    assert len({entry.title for entry in entries}) == 3


@pytest.mark.parametrize(("condition", "expected_run_count"), [("bad", 1), ("related", 2)])
def test_former_expect_lower_default_counts_only_where_it_had_an_effect(
    tmp_path, condition, expected_run_count
):
    table = pd.DataFrame(
        {"item": [1, 1], "condition": ["good", condition], "critical": "A.", "given": [1, 2]}
    )
    for name in ("old", "new"):
        run(None, "column", table, {"measure.column": "given"}, out=tmp_path / name)
    record = json.loads((tmp_path / "old/run.json").read_text())
    record["config"]["dataset"]["expect_lower"] = ["related"]
    record["versions"]["objectlore"] = "0.2.0"
    (tmp_path / "old/run.json").write_text(json.dumps(record))
    assert len(collect_runs([tmp_path])[0]) == expected_run_count
