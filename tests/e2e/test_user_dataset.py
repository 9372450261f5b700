"""A kind of dataset that the source has never heard of, from a user's directory."""

import io
import json
import shutil
from functools import partial

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from objectlore import ObjectloreError, run
from objectlore.report.build import build_exports, build_report
from objectlore.report.collect import collect_runs
from objectlore.runs.storage import read_run
from tests.support import ROOT, read_wandb_summary, run_cli, run_report, write_toy_relation

LETTER_KIND = """
import dataclasses, numpy, pandas
from objectlore.core.types import Dataset, Evaluation, Measure, Scores

class Letters(Dataset):
    kind = "letters"

    def digest(self):
        return "fixed"

    def evaluate(self, scores):
        rows = pandas.DataFrame({"group": ["007", "a_b", "a_b"], "score": scores.values})
        summary = rows.groupby("group")["score"].sum().rename("mean")
        return Evaluation(rows, {"mean": rows["score"].mean()}, summary)

@dataclasses.dataclass
class Constant(Measure):
    kind, uses_model = "letters", False
    value: float

    def score(self, model, dataset):
        return Scores(numpy.full(3, self.value))
"""


@pytest.mark.slow
def test_user_dataset_runs_in_a_sweep_with_wandb_and_a_report(tmp_path, tiny_checkpoint):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    models = f"model.name={tiny_checkpoint('bert')},{tiny_checkpoint('gpt2')}"
    arguments = ["model=hf", models, "measure=larger,cosine", "dataset=sizes", "hydra.sweep.dir=s"]
    done = run_cli(tmp_path, "--config-dir", "examples/mine", "-m", *arguments, WANDB_MODE="offline")
    assert "2 complete, 2 skipped" in done.stdout
    runs = [read_run(tmp_path / "s" / job) for job in "02"]
    accuracies = [(stored_run.scores["score"] > 0).mean() for stored_run in runs]
    assert pd.read_csv(tmp_path / "s/sweep.csv")["accuracy"].dropna().tolist() == pytest.approx(accuracies)
    for stored_run, accuracy in zip(runs, accuracies, strict=True):
        (directory,) = stored_run.directory.glob("wandb/offline-run-*")
        assert read_wandb_summary(directory)["summary"]["accuracy"] == pytest.approx(accuracy)
    (comparison,) = tmp_path.glob("s/comparison/wandb/offline-run-*/files/media/table/*.json")
    assert "accuracy" in json.loads(comparison.read_text())["columns"]

    assert run_report(tmp_path, "s").returncode == 0
    table = pd.read_csv(tmp_path / "report/sizes-headline.csv")
    assert table["model"].tolist() == ["tiny-bert", "tiny-gpt2"]
    assert table["accuracy"].tolist() == pytest.approx(accuracies, abs=1e-3)
    best = pd.read_csv(tmp_path / "report/sizes-best.csv").iloc[0]
    assert f"{abs(accuracies[0] - accuracies[1]):+.3f} [" in best["difference"]
    assert best["n"] == 12
    assert (
        BeautifulSoup((tmp_path / "report/index.html").read_text(), "html.parser")
        .select_one("#dataset-1 h2")
        .text
        == "sizes"
    )


def test_user_dataset_accepts_a_dataframe(tiny_checkpoint):
    frame = pd.DataFrame({"larger": ["bus", "=bed"], "smaller": ["cup", "pen"]})
    result = run(
        "hf", "larger", frame, {"model.name": tiny_checkpoint("gpt2")}, config_dir=ROOT / "examples/mine"
    )
    assert result.scores["larger"].tolist() == ["bus", "=bed"]
    assert "accuracy" in repr(result)


def test_units_that_share_a_name_are_rejected(tiny_checkpoint):
    twice = pd.DataFrame({"larger": ["bus", "bus"], "smaller": ["cup", "cup"]})
    with pytest.raises(ObjectloreError, match="name of its own"):
        run("hf", "larger", twice, {"model.name": tiny_checkpoint("gpt2")}, config_dir=ROOT / "examples/mine")


def test_user_models_are_distinguished_and_a_shadowed_module_is_rejected(tmp_path):
    for directory in (tmp_path / "first", tmp_path / "second"):
        (directory / "model").mkdir(parents=True)
        (directory / "model/noise.yaml").write_text("_target_: noise_model.Noise\n")
        (directory / "noise_model.py").write_text(
            "import uuid, numpy\n"
            "from objectlore.core.types import Ability, Extractor\n"
            "class Noise(Extractor):\n"
            "    def abilities(self): return frozenset({Ability.VECTORS})\n"
            "    def identity(self): return {'weights': uuid.uuid4().hex}\n"
            "    def embed(self, spans, layer=-1): return numpy.random.random((len(spans), 4))\n"
        )
    for name in "ab":
        run("noise", "cosine", config_dir=tmp_path / "first", out=tmp_path / "runs" / name)
    assert len({entry.title for entry in collect_runs([tmp_path / "runs"])[0]}) == 2
    with pytest.raises(ObjectloreError, match="name of another module"):
        run("noise", "cosine", config_dir=tmp_path / "second")


def test_stored_summary_becomes_a_report_table(tmp_path):
    for group in ("dataset", "measure"):
        (tmp_path / group).mkdir()
    (tmp_path / "dataset/letters.yaml").write_text("_target_: letter_kind.Letters\n")
    (tmp_path / "measure/constant.yaml").write_text("_target_: letter_kind.Constant\nvalue: 1\n")
    (tmp_path / "letter_kind.py").write_text(LETTER_KIND)
    for value in (0.25, 0.75):
        settings = {"measure.value": value}
        run(None, "constant", "letters", settings, config_dir=tmp_path, out=tmp_path / f"runs/{value}")
    files = build_exports(build_report(collect_runs([tmp_path / "runs"])[0]))
    table = pd.read_csv(io.BytesIO(files["letters-summary.csv"]), dtype=str)
    assert table[["measure", "group", "mean"]].to_numpy().tolist() == [
        ["constant (value=0.25)", "007", "0.25"],
        ["constant (value=0.25)", "a_b", "0.5"],
        ["constant (value=0.75)", "007", "0.75"],
        ["constant (value=0.75)", "a_b", "1.5"],
    ]
    assert rb"a\_b & 0.5" in files["letters-summary.tex"]


def test_runs_of_edited_user_code_are_both_reported(tmp_path, monkeypatch):
    settings = write_toy_relation(tmp_path)
    run_measure = partial(
        run, "vectors", "euclidean", "relations", settings, config_dir=ROOT / "examples/mine"
    )
    run_measure(out=tmp_path / "runs/first")
    run_measure(out=tmp_path / "runs/repeat")
    monkeypatch.setattr("my_measures.cdist", lambda sources, targets: sources @ targets.T)
    run_measure(out=tmp_path / "runs/edited")
    runs, _ = collect_runs([tmp_path / "runs"])
    assert {report_run.directory.name for report_run in runs} == {"repeat", "edited"}
    assert len({report_run.title for report_run in runs}) == 2
