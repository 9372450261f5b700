"""Items that repeat their concepts, and the length and frequency baselines."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from objectlore import run
from objectlore.report.collect import collect_runs
from objectlore.report.comparisons import compare_runs
from objectlore.report.sections import build_sections

PAIRS = [("shirt", "glass"), ("towel", "fork"), ("rope", "lamp"), ("stone", "leaf"), ("cup", "nail")]
FRAMES = ["She used a {} today.", "He took the {} home.", "They need a {} now.", "We found a {} there."]


def build_items(differences, pairs=PAIRS):
    """Each of `pairs` in each frame, with scores that differ by `differences`."""
    texts = [[frame.format(word) for word in pair] for pair in pairs for frame in FRAMES]
    rows = []
    for item, (pair, difference) in enumerate(zip(texts, differences, strict=True)):
        rows += [(item, "good", pair[0], 0.0, item // 4), (item, "bad", pair[1], difference, item // 4)]
    return pd.DataFrame(rows, columns=["item", "condition", "critical", "given", "pair"])


def run_column(table, settings=None, out=None):
    return run(None, "column", table, {"measure.column": "given"} | (settings or {}), out=out)


DIFFERENCES = np.repeat([2, 1.5, -0.5, 1, -0.2], 4) + np.random.default_rng(0).normal(0, 0.05, 20)


def test_repeated_concepts_count_once_in_study_1():
    result, independent = (
        run_column(build_items(DIFFERENCES), {"dataset.cluster_by": key}) for key in (None, "item")
    )
    expected = stats.ttest_1samp(DIFFERENCES.reshape(5, 4).mean(axis=1), 0)
    assert result.metrics["p/bad"] == pytest.approx(expected.pvalue)
    assert result.metrics["effect_low/bad"] == pytest.approx(expected.confidence_interval().low)
    assert independent.metrics["p/bad"] == pytest.approx(stats.ttest_1samp(DIFFERENCES, 0).pvalue)
    assert result.metrics["accuracy_low"] < independent.metrics["accuracy_low"] - 0.1
    assert "the 20 items count as 5.0" in repr(result)


def test_declared_clusters_count_once():
    table = build_items(DIFFERENCES).assign(critical="A text.")
    expected = run_column(build_items(DIFFERENCES)).metrics["p/bad"]
    assert run_column(table, {"dataset.cluster_by": "pair"}).metrics["p/bad"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "pairs", [[("hot", "cold")] * 4, [("hot", "cold"), ("cold", "hot")] * 2], ids=["fixed", "counterbalanced"]
)
def test_words_that_define_the_conditions_cost_no_power(pairs):
    differences = np.random.default_rng(0).normal(1, 1, 16)
    actual = run_column(build_items(differences, pairs)).metrics["p/bad"]
    assert actual == pytest.approx(stats.ttest_1samp(differences, 0).pvalue)


def test_control_word_in_all_items_relates_none():
    expected = run_column(build_items(DIFFERENCES)).metrics["p/bad"]
    table = build_items(DIFFERENCES)
    control = (
        build_items(DIFFERENCES, [("thing", "thing")] * 5)
        .query("condition == 'bad'")
        .assign(condition="control")
    )
    assert run_column(pd.concat([table, control])).metrics["p/bad"] == pytest.approx(expected)


def test_counterbalancing_does_not_cancel_a_declared_cluster():
    pairs = [ordered for pair in PAIRS[:3] for ordered in (pair, pair[::-1])]
    table = build_items(np.random.default_rng(0).normal(size=24), pairs).assign(
        pair=lambda rows: rows["item"] // 8
    )
    assert "the 24 items count as 3.0" in repr(run_column(table, {"dataset.cluster_by": "pair"}))


def test_report_compares_runs_over_the_clusters(tmp_path):
    table = build_items(np.repeat([1, 1, 1, 1, 1], 4)).assign(
        other=build_items(np.repeat([-1, -1, 1, 1, 1], 4))["given"]
    )
    p_values = []
    for key in None, "item":
        for column in "given", "other":
            run_column(
                table, {"measure.column": column, "dataset.cluster_by": key}, tmp_path / str(key) / column
            )
        (section,) = build_sections(collect_runs([tmp_path / str(key)])[0])
        p_values.append(compare_runs(section)[0].outcome.difference.p)
    assert p_values[0] > 0.1 > 0.02 > p_values[1]


def test_random_weights_that_prefer_short_texts_show_nothing_beyond_length(tiny_checkpoint):
    nouns = [word for pair in PAIRS for word in pair]
    table = pd.DataFrame(
        {"sentence_good": f"The {noun} fell.", "sentence_bad": f"The {noun} fell and it was not to be so."}
        for noun in nouns
    )
    result = run("hf", "sentence", table, {"model.name": tiny_checkpoint("gpt2")})
    assert result.metrics["accuracy"] == result.metrics["accuracy_length_baseline"] == 1
    assert result.record["findings"][1].startswith("Nothing is shown to be left beyond length")


def test_length_is_counted_in_the_models_tokens(tiny_checkpoint):
    table = pd.DataFrame(
        {
            "sentence_good": ["A cup.", "A hat.", "A colander."],
            "sentence_bad": ["A loofah.", "A pen.", "A red pot."],
        }
    )
    metrics = run("hf", "sentence", table, {"model.name": tiny_checkpoint("gpt2")}).metrics
    assert metrics["accuracy_length_baseline"] == pytest.approx((1 + 0.5 + 0.5) / 3)


def test_frequency_baseline_and_its_reverse_are_both_ruled_out():
    common = ["house", "water", "door", "table", "book", "money", "phone", "paper", "chair", "window"]
    rare = ["loofah", "trivet", "anvil", "ladle", "sieve", "awl", "easel", "funnel", "spigot", "thimble"]
    for pairs, baseline in (zip(common, rare, strict=True), 1), (zip(rare, common, strict=True), 0):
        result = run_column(build_items(np.ones(40), list(pairs)))
        assert result.metrics["accuracy_frequency_baseline"] == baseline
        _, length, frequency = result.record["findings"]
        assert length.startswith("Beyond length")
        assert frequency.startswith("Nothing is shown to be left beyond frequency")
        assert ("the rarest words 1.000" in frequency) == (baseline == 0)
