"""Pairs of runs, on what they share."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from benchmarks import simulated_families
from objectlore import run
from objectlore.report.collect import collect_runs
from objectlore.report.comparisons import (
    build_best_run_table,
    build_comparison_frame,
    compare_runs,
    rank_runs,
)
from objectlore.report.sections import build_sections
from objectlore.stats.auc import compute_rank_errors
from objectlore.stats.holm import adjust_holm
from objectlore.stats.paired_tests import compare_paired_means
from tests.support import ROOT, write_vectors


@given(st.lists(st.sampled_from([0.001, 0.01, 0.012, 0.3, np.nan]) | st.floats(0, 1), max_size=9))
def test_holm_rejects_what_the_step_down_rule_does(values):
    tested, rejected = sorted(p for p in values if not np.isnan(p)), set()
    for rank, p in enumerate(tested):
        if p * (len(tested) - rank) > 0.05:
            break
        rejected.add(p)
    adjusted = adjust_holm(np.array(values))
    assert list(adjusted <= 0.05) == [p in rejected for p in values]
    assert list(np.isnan(adjusted)) == list(np.isnan(values))


@pytest.mark.parametrize("case", ["phrase", "shares"])
def test_equally_good_runs_on_skewed_data_seldom_differ(case):
    trials = pd.DataFrame(simulated_families.simulate(case, True, 50, seed) for seed in range(100))
    assert trials["any pair, uncorrected"].mean() > 0.1
    assert trials["any pair"].mean() <= 0.08


def test_object_is_misplaced_only_outside_the_ranks_of_its_gold():
    gold = np.array([0, 0, 0, 1, 1, np.nan])
    assert list(compute_rank_errors(gold, np.array([1, 2, 9, 0, 8, 5.0]))) == [0, 0, 2, -3, 0, 0]
    assert not compute_rank_errors(gold, np.array([3, 2, 1, 9, 8, 5.0])).any()


def test_model_that_knows_only_the_easy_objects_loses_on_them(tmp_path):
    generator, count = np.random.default_rng(0), 500
    classes, easy = np.arange(count) % 2, np.arange(count) < 220
    sources = np.array([f"s{i}" for i in range(count)])
    pairs = pd.DataFrame({"source": sources, "target": [f"t{label}" for label in classes]})
    noise = {"whole": np.where(easy, 0.1, 30), "part": np.full(count, 0.7)}
    results = {}
    for name, rows in ("whole", slice(None)), ("part", easy):
        vectors = np.eye(4)[classes] + noise[name][:, None] * generator.normal(size=(count, 4))
        words = dict(zip(sources[rows], vectors[rows], strict=True)) | {
            "t0": np.eye(4)[0],
            "t1": np.eye(4)[1],
        }
        settings = {"model.path": write_vectors(tmp_path / f"{name}.txt", words), "dataset.permutations": 5}
        results[name] = run("vectors", "cosine", pairs, settings, out=tmp_path / "runs" / name)
    assert results["part"].metrics["coverage"] == 0.44
    assert results["part"].metrics["auc"] > results["whole"].metrics["auc"]

    (section,) = build_sections(collect_runs([tmp_path / "runs"])[0])
    comparisons = compare_runs(section)
    row = build_comparison_frame({section: comparisons}).iloc[0]
    assert (row["a"], row["n"], comparisons[0].verdict) == (
        "whole.txt / cosine (permutations=5)",
        220,
        "better",
    )
    for name, value in ("whole", row["a_value"]), ("part", row["b_value"]):
        shared = results[name].scores[results[name].scores["source"].isin(sources[easy])]
        assert value == pytest.approx(
            np.mean([roc_auc_score(rows["gold"], rows["score"]) for _, rows in shared.groupby("target")])
        )
    assert rank_runs(section, comparisons)[0].title == "whole.txt / cosine (permutations=5)"
    assert build_best_run_table(section, comparisons).rows[0]["verdict"] == "worse"


@pytest.mark.downloads
def test_scenario_runs_of_both_formats_are_compared_on_the_items(tmp_path):
    stored = ROOT / "tests/stored/format1/scenarios"
    settings = {
        "dataset.path": ROOT / "examples/scenarios.csv",
        "dataset.ratings": ROOT / "examples/ratings.csv",
        "dataset.expect_lower": ["related"],
    }
    new = run("gpt2", "cosine_sentences", "scenarios", settings, out=tmp_path)
    (section,) = build_sections(collect_runs([stored, tmp_path])[0])
    (comparison,) = compare_runs(section)

    def compute_expected(scores):
        wide = scores.pivot(index="item", columns="condition", values="score")
        return (
            1.0 * (wide["nonafforded"] > wide["afforded"]) + (wide["related"] < wide["afforded"])
        ).to_numpy() / 2

    reference = compare_paired_means(
        compute_expected(new.scores), compute_expected(pd.read_csv(stored / "scores.csv"))
    )
    assert comparison.outcome.unit_count == 6
    assert comparison.outcome.difference.value == pytest.approx(abs(reference.value))
    assert comparison.p_holm == pytest.approx(reference.p)
