"""The six bundled tables, and the experiment that runs them."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from objectlore import ObjectloreError, run
from objectlore.cli.optional_settings import mark_optional_settings
from objectlore.runs.storage import read_run
from tests.support import ROOT, run_cli

SIZES = {
    "categories": (1103, 18),
    "colours": (521, 11),
    "components": (146, 21),
    "uses": (514, 10),
    "traits": (514, 16),
    "magnitudes": (1795, 5),
}


@pytest.mark.parametrize("name", SIZES)
def test_table_is_read_completely_and_has_its_credit(name):
    result = run(measure="frequency", dataset=name, settings={"dataset.permutations": 1})
    table = pd.read_csv(ROOT / f"src/data/{name}.csv", keep_default_na=False)
    assert tuple(result.scores[["source", "target"]].nunique()) == SIZES[name]
    joined = result.scores.merge(table, how="left", on=["source", "target"])
    unlisted = 0 if result.record["kind"] == "relations" else np.nan
    np.testing.assert_allclose(joined["gold"], joined["weight"].fillna(unlisted))
    assert ("auc_ceiling" in result.metrics) == ("se" in table)
    assert f"`{name}.csv`" in (ROOT / "src/data/README.md").read_text()


def test_bundled_tables_match_reference(shared):
    for name in SIZES:
        assert (ROOT / f"src/data/{name}.csv").read_bytes() == (
            shared / f"tables/suite/{name}.csv"
        ).read_bytes()


def test_slots_that_are_masked_whole_score_as_in_a_plain_forward_pass(tiny_checkpoint):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_checkpoint("bert"))
    model = transformers.AutoModelForMaskedLM.from_pretrained(tiny_checkpoint("bert")).eval()

    def log_prob(before, words, after):
        start, ids = len(tokenizer(before).input_ids) - 1, tokenizer(words).input_ids[1:-1]
        masked = tokenizer(before + " [MASK]" * len(ids) + after, return_tensors="pt")
        with torch.no_grad():
            return float(model(**masked).logits[0, start:].log_softmax(1)[range(len(ids)), ids].sum())

    table = pd.DataFrame(
        {"source": ["aardvark", "sewing kit", "cat"], "target": ["home decor", "toy", "toy"]}
    )
    settings = {"model.name": str(tiny_checkpoint("bert")), "dataset.template": "The {source} is no {target}"}
    settings |= {"measure.calibrate": False, "dataset.mask_whole": ["source", "target"]}
    scores = run("hf", "phrase", table, settings).scores
    expected = [
        log_prob("The", source, f" is no {target}.") + log_prob(f"The {source} is no", target, ".")
        for source, target in zip(scores["source"], scores["target"], strict=True)
    ]
    np.testing.assert_allclose(scores["score"], expected, atol=1e-4)
    plain = run("hf", "phrase", table, settings | {"dataset.mask_whole": []}).scores
    pd.testing.assert_frame_equal(
        run("hf", "phrase", table, settings | {"measure.tokens": "all"}).scores, plain
    )


@pytest.mark.slow
def test_suite_asks_only_tuned_models_and_ends_with_the_overview(tmp_path, tiny_checkpoint):
    models = [
        "model=hf",
        f"model.name={tiny_checkpoint('bert')},{tiny_checkpoint('gpt2')}",
        "dataset=colours,magnitudes",
    ]
    quick = ["dataset.sample=8", "measure.folds=2"]
    done = run_cli(tmp_path, "-m", "experiment=suite", *models, *quick, "hydra.sweep.dir=s")
    jobs = pd.read_csv(tmp_path / "s/sweep.csv")
    assert list(jobs["status"] == "skipped") == list(jobs["measure"] == "ask")
    assert "not tuned to answer" in done.stdout
    table = pd.read_csv(tmp_path / "s/overview.csv").pivot(index=["measure", "model"], columns="dataset")
    assert list(table.index.get_level_values("measure")) == [
        *["combined (folds=2)"] * 2,
        "frequency (folds=2)",
        "phrase",
        "phrase",
    ]
    expected = jobs[jobs["measure"] == "phrase"].groupby("model")["auc"].mean()
    np.testing.assert_allclose(table.loc["phrase", ("auc", "mean")], expected)
    header, *_, last_model, chance, ceiling = done.stdout.splitlines()[-8:]
    assert header.split()[:2] == ["measure", "model"]
    assert (chance.split()[:2], ceiling.split()[0]) == (["chance", "0.500"], "ceiling")
    assert last_model.endswith(f"{table['auc_high', 'mean'].iloc[-1]:.3f}]")
    assert (tmp_path / "s/overview.png").read_bytes().startswith(b"\x89PNG")
    assert read_run(tmp_path / "s/1").record["templates"]["phrase"]


def test_misspelt_setting_stops_the_suite_at_once(tmp_path):
    assert (
        "no setting 'measure.fold'"
        in run_cli(tmp_path, "experiment=suite", "measure.fold=2", ok=False).stderr
    )


def test_only_what_an_experiment_sweeps_has_optional_settings():
    """Optuna would go on searching a setting that is marked so, though the user has fixed it."""
    fixed = ["-m", "experiment=henlein2022", "search=ffn", "measure.hidden=7"]
    assert mark_optional_settings(fixed) == fixed
    assert "++measure.folds=3" in mark_optional_settings(["experiment=suite", "measure.folds=3"])


def test_python_runs_one_job_of_the_suite_only_if_it_is_named():
    with pytest.raises(ObjectloreError, match="several runs"):
        run(experiment="suite")
    settings = {"dataset.targets": ["heavy"], "dataset.permutations": 1}
    result = run(measure="frequency", dataset="magnitudes", settings=settings, experiment="suite")
    assert set(result.scores["target"]) == {"heavy"}


@pytest.mark.slow
@pytest.mark.parametrize(("model", "least"), [("bert", 0.89), ("gpt2", 0.87)])
def test_real_models_match_the_documented_results(model, least):
    aucs = pd.DataFrame(
        {
            name: {m: run(model, m, name).metrics["auc"] for m in ("phrase", "ridge", "combined")}
            for name in SIZES
        }
    ).T
    assert aucs["phrase"].mean() >= 0.78
    assert aucs["combined"].mean() >= least
    assert (aucs["combined"] >= aucs[["phrase", "ridge"]].max(axis=1) - 0.01).all()
