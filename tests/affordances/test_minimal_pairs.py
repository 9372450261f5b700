"""`measure=sentence`, tables with no concept, `accuracy` and groups."""

import math

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from scipy import stats

import objectlore
from objectlore import Incompatible, ObjectloreError, run
from objectlore.affordances.metrics import Design, compute_accuracy
from tests.support import GPT2, run_report

WIDE = pd.DataFrame(
    {
        "sentence_good": [
            f"The {noun} {verb}s." for noun in ("cat", "dog", "bird") for verb in ("sleep", "eat")
        ],
        "sentence_bad": [
            f"The {noun} {verb}." for noun in ("cat", "dog", "bird") for verb in ("sleep", "eat")
        ],
        "UID": ["sleeping", "eating"] * 3,
        "pairID": [0, 0, 1, 1, 2, 2],
    }
)
LONG = pd.wide_to_long(WIDE.rename_axis("item").reset_index(), "sentence", "item", "condition", "_", r"\w+")
LONG = LONG.reset_index().rename(columns={"sentence": "critical"})[["item", "condition", "critical"]]


def run_on_scores(values, conditions, settings=None, **columns):
    """A run on a matrix of scores, items × conditions."""
    rows = pd.DataFrame(values, columns=conditions).assign(**columns).rename_axis("item").reset_index()
    table = (
        rows.melt(["item", *columns], var_name="condition", value_name="given")
        .dropna()
        .assign(critical="A text.")
    )
    return run(None, "column", table, {"measure.column": "given"} | (settings or {}))


@torch.no_grad()
@pytest.mark.slow
def test_accuracy_matches_a_reference_loop(shared):
    table = pd.read_csv(shared / "user-data/shades-of-zero-scenarios.csv")[["item", "condition", "critical"]]
    tokenizer = transformers.AutoTokenizer.from_pretrained(GPT2)
    model = transformers.AutoModelForCausalLM.from_pretrained(GPT2)
    encoded, bits = tokenizer(list(tokenizer.bos_token + table["critical"])).input_ids, np.zeros(len(table))
    for length in set(map(len, encoded)):
        rows = [i for i, ids in enumerate(encoded) if len(ids) == length]
        ids = torch.tensor([encoded[i] for i in rows])
        log_probs = model(ids[:, :-1]).logits.log_softmax(-1).gather(2, ids[:, 1:, None])
        bits[rows] = -log_probs.sum(dim=(1, 2)).numpy() / math.log(2)
    plain = table.assign(bits=bits).pivot(index="item", columns="condition", values="bits")
    result = run("gpt2", "sentence", table, {"dataset.reference": "probable"})
    assert len(result.scores) == 280
    np.testing.assert_allclose(result.scores["score"], plain.to_numpy().ravel(), atol=1e-3)
    assert result.metrics["accuracy"] == (plain.idxmin(axis=1) == "probable").mean()
    assert result.metrics["accuracy_chance"] == 0.25
    assert "frequency is not controlled for" in repr(result)
    assert "frequency" not in result.scores


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_sentence_is_scored_after_its_setting(tiny_checkpoint, family):
    scores = run(
        "hf", "sentence", LONG.assign(setting="It is late."), {"model.name": tiny_checkpoint(family)}
    ).scores
    texts = LONG.sort_values(["item", "condition"])["critical"]
    expected = -objectlore.load(tiny_checkpoint(family)).score(texts, given="It is late.") / math.log(2)
    np.testing.assert_allclose(scores["score"], expected)


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (
            WIDE.assign(
                one_prefix_prefix="It was the very same cat", simple_LM_method=True, sentence_length=3
            ),
            {},
        ),
        (WIDE.rename(columns={"sentence_good": "Good sentence", "sentence_bad": "Bad sentence"}), {}),
        (WIDE.iloc[:, :2].set_axis(["grammatical", "ungrammatical"], axis=1), {}),
        (WIDE.iloc[:, :2].set_axis(["singular", "plural"], axis=1), {"dataset.reference": "singular"}),
    ],
)
def test_wide_and_long_tables_give_equal_results(tiny_checkpoint, tmp_path, table, settings):
    table.to_json(tmp_path / "pairs.jsonl", orient="records", lines=True)
    model = {"model.name": tiny_checkpoint("gpt2")}
    wide = run("hf", "sentence", "scenarios", model | settings | {"dataset.path": tmp_path / "pairs.jsonl"})
    long = run("hf", "sentence", LONG, model)
    assert sorted(wide.scores["score"]) == sorted(long.scores["score"])
    assert list(wide.metrics.values()) == pytest.approx(list(long.metrics.values()), abs=1e-4)


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (LONG.rename(columns={"critical": "text"}), {}, "needs a header row.*critical: NAME"),
        (WIDE.assign(context="It is late."), {}, "'context' may be one"),
        (WIDE.assign(sentence_bad=["", *WIDE["sentence_bad"][1:]]), {}, "row 2: sentence_bad is empty"),
        (WIDE.assign(context_sentence="It is late."), {}, "'context_sentence' may be one"),
        (WIDE.assign(prefix="The keys"), {}, "'prefix' may be one"),
        (WIDE.assign(original_sentence="It is late."), {}, r"dataset.conditions=\[good,bad,original\]"),
        (WIDE.iloc[:, :2], {"dataset.ratings": LONG}, "needs a column 'item'"),
        (WIDE, {"dataset.conditions": ["good", "worse"]}, "no condition 'worse'"),
        (WIDE, {"dataset.group_by": "field"}, "no column 'field'"),
        (LONG, {"dataset.group_by": "condition"}, "more than one condition"),
    ],
)
def test_ambiguous_tables_are_rejected(table, settings, message):
    with pytest.raises(ObjectloreError, match=message):
        run("gpt2", "sentence", table, settings)


@pytest.mark.parametrize(
    ("extra", "settings", "conditions", "first_item"),
    [
        ({"bad2": "Cat the."}, {}, {"good", "bad", "bad2"}, "1"),
        (
            {"sentence_odd": "Cat the.", "id": range(7, 13)},
            {"dataset.reference": "sentence_odd"},
            {"good", "bad", "odd"},
            "7",
        ),
        (
            {"odd": "A cat the sleeps."},
            {"dataset.conditions": ["good", "bad", "odd"]},
            {"good", "bad", "odd"},
            "1",
        ),
    ],
)
def test_wide_table_reads_extra_conditions_and_item_ids(
    tiny_checkpoint, extra, settings, conditions, first_item
):
    scores = run(
        "hf", "sentence", WIDE.iloc[:, :2].assign(**extra), {"model.name": tiny_checkpoint("gpt2")} | settings
    ).scores
    assert (set(scores["condition"]), scores["item"][0]) == (conditions, first_item)


def test_concept_measures_suggest_measure_sentence(tiny_checkpoint):
    for table in LONG, LONG.assign(distinguishing_word=LONG["critical"]):
        with pytest.raises(Incompatible, match="measure=sentence"):
            run("hf", "surprisal", table, {"model.name": tiny_checkpoint("bert")})


def test_accuracy_shares_ties_and_ignores_conditions_that_should_score_lower():
    values = [[1, 2, 3, 0], [2, 1, 3, 9], [1, 1, 3, 0], [1, 1, 1, 0], [1, 2, np.nan, 0], [np.nan, 1, 1, 1]]
    settings = {"dataset.expect_lower": ["related"]}
    metrics = run_on_scores(values, ["afforded", "a", "b", "related"], settings).metrics
    assert metrics["accuracy"] == pytest.approx((1 + 0 + 1 / 2 + 1 / 3 + 1) / 5)
    assert metrics["accuracy_chance"] == pytest.approx((4 / 3 + 1 / 2) / 5)
    assert math.isnan(run_on_scores([[1, 0], [2, 0]], ["afforded", "related"], settings).metrics["accuracy"])


def test_accuracy_is_at_chance_on_skewed_noise_and_has_wilsons_interval():
    rows = pd.DataFrame({"item": np.arange(40).repeat(3), "condition": ["good", "a", "b"] * 40})
    draws = np.random.default_rng(0).lognormal(0, 2, (300, 120))
    metrics = pd.DataFrame(
        compute_accuracy(rows.assign(score=draw), Design("good", ["a", "b"], [])) for draw in draws
    )
    assert metrics["accuracy"].mean() == pytest.approx(1 / 3, abs=0.015)
    assert ((metrics["accuracy_low"] < 1 / 3) & (metrics["accuracy_high"] > 1 / 3)).mean() > 0.92
    accuracy, low, high, chance = metrics.iloc[0]
    wilson = stats.binomtest(round(40 * accuracy), 40).proportion_ci(method="wilson")
    assert [low, high, chance] == pytest.approx([*wilson, 1 / 3], abs=1e-6)


def test_group_metrics_equal_a_run_on_the_group(tmp_path):
    values, kinds = (
        np.random.default_rng(0).normal([0, 1], size=(21, 2)),
        np.array(["x", "a/b"] * 10 + ["lone"]),
    )
    grouped = run_on_scores(values, ["good", "bad"], {"dataset.group_by": "kind"}, kind=kinds)
    assert grouped.metrics.items() >= run_on_scores(values, ["good", "bad"]).metrics.items()
    for row in grouped.tables["groups"].to_dict("records"):
        alone = run_on_scores(values[kinds == row["group"]], ["good", "bad"]).metrics
        del alone["coverage"]
        assert {key: row[key] for key in alone} == pytest.approx(alone, abs=1e-4, nan_ok=True)
        assert grouped.metrics[f"group/{row['group']}/accuracy"] == alone["accuracy"]


def test_groups_are_stored_and_reported(tiny_checkpoint, tmp_path):
    run(
        "hf",
        "sentence",
        WIDE,
        {"model.name": tiny_checkpoint("gpt2"), "dataset.group_by": "UID"},
        out=tmp_path / "r",
    )
    assert pd.read_csv(tmp_path / "r/groups.csv")["group"].tolist() == ["eating", "sleeping"]
    assert run_report(tmp_path, "r").returncode == 0
    assert pd.read_csv(tmp_path / "report/DataFrame-accuracy.csv")["group"].tolist() == [
        "(all)",
        "eating",
        "sleeping",
    ]
    assert "against good" in (tmp_path / "report/DataFrame-study1.md").read_text()
