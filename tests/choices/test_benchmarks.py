"""The bundled benchmarks with pretrained models, and their sweep and report."""

import math

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from objectlore import run
from tests.browser import find_clipped_elements, open_page
from tests.choices.support import build_wide_frame, compute_causal_log_probs, run_checkpoint
from tests.support import BERT, GPT2, run_cli, run_report

TUNING_CATEGORIES = ("bird", "fruit", "sport", "toy", "vehicle")
HELD_OUT_CATEGORIES = ("clothing", "furniture", "tool", "vegetable", "weapon")


def read_items(shared, name):
    items = pd.read_csv(shared / "tables/benchmarks" / name, keep_default_na=False)
    return items.set_axis((items.index + 1).astype(str))


def test_piqa_keeps_its_spaces_and_matches_the_rule_of_the_harness(shared, tiny_checkpoint):
    """The harness scores the tokens of the whole text that follow as many as the context has."""
    items, checkpoint = read_items(shared, "piqa.csv"), tiny_checkpoint("gpt2")
    is_unusual = (
        items[["sol1", "sol2"]].map(lambda text: text != text.strip() or not text.isascii()).any(axis=1)
    )
    items = items[is_unusual]
    model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint)
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    expected = []
    for item in items.itertuples():
        context = f"Question: {item.goal}\nAnswer:"
        for solution in item.sol1, item.sol2:
            ids = tokenizer(f"{context} {solution}").input_ids
            expected.append(
                compute_causal_log_probs(model, ids, len(ids) - len(tokenizer(context).input_ids)).sum()
            )
    items.to_csv(path := checkpoint.parent / "piqa.csv", index=False)
    scores = run_checkpoint(checkpoint, path, {"model.bos": ""}, dataset="piqa").scores
    assert list(scores["choice"]) == list(items[["sol1", "sol2"]].to_numpy().ravel())
    np.testing.assert_allclose(-math.log(2) * scores["score"], expected, atol=1e-3)
    np.testing.assert_allclose(scores["score_normalized"] * scores["choice"].str.len(), scores["score"])


@pytest.mark.parametrize("name", ["gpt2", "bert"])
def test_prost_matches_a_plain_loop(name, shared):
    result = run(name, "sentence", "prost", {"dataset.sample": 20})
    items = read_items(shared, "prost.csv.gz").loc[result.scores["item"].unique()]
    tokenizer = transformers.AutoTokenizer.from_pretrained(GPT2 if name == "gpt2" else BERT)
    expected = []
    if name == "gpt2":
        model = transformers.AutoModelForCausalLM.from_pretrained(GPT2)
        for item in items.itertuples():
            for choice in item.A, item.B, item.C, item.D:
                ids = tokenizer(f"{item.context} {item.question.replace('[MASK]', choice)}").input_ids
                expected.append(
                    compute_causal_log_probs(model, [tokenizer.bos_token_id, *ids], len(ids)).mean()
                )
    else:
        model = transformers.AutoModelForMaskedLM.from_pretrained(BERT)
        for item in items.itertuples():
            ids = tokenizer(f"{item.context} {item.question}").input_ids
            with torch.no_grad():
                row = model(torch.tensor([ids])).logits[0, ids.index(tokenizer.mask_token_id)].log_softmax(-1)
            expected += row[tokenizer.convert_tokens_to_ids([item.A, item.B, item.C, item.D])].tolist()
    np.testing.assert_allclose(-math.log(2) * result.scores["score"], expected, atol=1e-3)
    by_concept = (
        (items["label"] == np.reshape(expected, (-1, 4)).argmax(axis=1)).groupby(items["concept"]).mean()
    )
    assert len(by_concept) == 10
    assert result.metrics["accuracy"] == pytest.approx(by_concept.mean())
    assert result.metrics["group/mass/accuracy"] == pytest.approx(by_concept["mass"])


def test_typicality_reads_no_rating(shared, tiny_checkpoint):
    ratings = read_items(shared, "typicality.csv").query("target in ['bird', 'toy', 'tool']")[::6]
    shuffled = ratings.assign(weight=np.random.default_rng(0).permutation(ratings["weight"]))
    first, second = (
        run_checkpoint(
            tiny_checkpoint("gpt2"), frame.reset_index(drop=True), None, "typicality", "typicality"
        )
        for frame in (ratings, shuffled)
    )
    np.testing.assert_array_equal(first.scores["score"], second.scores["score"])
    assert first.metrics["spearman"] != second.metrics["spearman"]
    assert first.evaluation.units.mean() == pytest.approx(first.metrics["spearman"])


@pytest.mark.slow
def test_typicality_beats_the_released_scores_on_both_halves():
    metrics = run("smollm2", "typicality", "typicality").metrics
    for categories in TUNING_CATEGORIES, HELD_OUT_CATEGORIES:
        assert np.mean([metrics[f"spearman/{name}"] for name in categories]) >= 0.48


@pytest.mark.slow
def test_pythia_matches_its_published_piqa_figures():
    metrics = run("pythia", "sentence", "piqa", {"model.bos": ""}).metrics
    assert (metrics["accuracy"], metrics["accuracy_normalized"]) == pytest.approx((0.595, 0.591), abs=0.01)


def test_benchmarks_end_in_one_overview_and_a_report(tmp_path, tiny_checkpoint, require_resource):
    names = ",".join(str(tiny_checkpoint(family)) for family in ("gpt2", "llama"))
    arguments = ["experiment=benchmarks", "model=hf", f"model.name={names}", "dataset.sample=40"]
    done = run_cli(tmp_path, *arguments, "hydra.sweep.dir=sweep")
    assert "Sweep: 8 complete" in done.stdout
    lines = done.stdout.partition("on each dataset")[2].splitlines()[2:]
    labels = ["zero_shot", "zero_shot", "chance", "length", "frequency", "metric"]
    assert [line.split()[0] for line in lines] == labels
    assert lines[2].split()[1:] == ["0.333", "0.500", "0.250", "0.000"]
    overview = pd.read_csv(tmp_path / "sweep/overview.csv")
    assert overview["accuracy_length_baseline"].count() == overview["accuracy"].count() == 6
    assert overview["spearman_low"].count() == overview["spearman_frequency_baseline"].count() == 2

    quiz = build_wide_frame().replace("None", "<script>alert(1)</script>")
    run_checkpoint(tiny_checkpoint("gpt2"), quiz, out=tmp_path / "sweep/quiz")
    report = run_report(tmp_path, "sweep", "--out", "report")
    assert report.returncode == 0, report.stderr
    comparisons = pd.read_csv(tmp_path / "report/comparisons.csv")
    assert list(comparisons["metric"]) == ["accuracy", "accuracy", "accuracy", "spearman"]
    values = overview["accuracy"].fillna(overview["spearman"]).groupby(overview["dataset"])
    np.testing.assert_allclose(comparisons["difference"], values.max() - values.min(), atol=1e-9)
    assert "Aroca-Ouellette" in (tmp_path / "report/methods.md").read_text()
    with open_page(require_resource) as page:
        page.goto((tmp_path / "report/index.html").as_uri())
        assert "accuracy in each group" in page.inner_text("body").lower()
        assert not find_clipped_elements(page)
