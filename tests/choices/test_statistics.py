"""The accuracy on given scores, with its interval, its tests and its baselines."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import binomtest, spearmanr

from benchmarks import simulate, simulated_choices
from objectlore import run
from objectlore.report.collect import collect_runs
from objectlore.report.comparisons import compare_runs
from objectlore.report.sections import build_sections
from objectlore.stats.spearman import compute_spearman


def build_scored_frame(scores, **item_columns):
    """The first choice of each row of `scores` is the correct one."""
    rows = [
        {"item": f"i{i}", "context": f"q{i}", "choice": f"c{i} {j}", "correct": int(j == 0), "given": score}
        | {name: values[i] for name, values in item_columns.items()}
        for i, item_scores in enumerate(scores)
        for j, score in enumerate(item_scores)
    ]
    return pd.DataFrame(rows)


def run_column_measure(frame, out=None, column="given", **settings):
    settings = {f"dataset.{key}": value for key, value in settings.items()}
    return run(
        None, "column", "choices", settings | {"dataset.path": frame, "measure.column": column}, out=out
    )


def convert_to_scores(right_mask):
    return [[0, 1] if is_right else [1, 0] for is_right in right_mask]


def test_ties_count_as_fractions_and_chance_follows_the_choice_counts():
    result = run_column_measure(
        build_scored_frame([[0, 1], [1, 1, 1, 2], [1, 1, 0], [2, 2]], note=list("wxyz"))
    )
    assert result.metrics["accuracy"] == pytest.approx((1 + 1 / 3 + 0 + 1 / 2) / 4)
    assert result.metrics["accuracy_chance"] == pytest.approx((1 / 2 + 1 / 4 + 1 / 3 + 1 / 2) / 4)
    assert list(result.scores) == ["item", "choice", "correct", "score", "given", "note"]
    assert "".join(result.scores["note"]) == "wwxxxxyyyzz"


def test_interval_of_independent_items_is_wilsons():
    metrics = run_column_measure(build_scored_frame(convert_to_scores(np.arange(40) < 29))).metrics
    expected = binomtest(29, 40).proportion_ci(method="wilson")
    assert (metrics["accuracy_low"], metrics["accuracy_high"]) == pytest.approx(expected)


def test_interval_of_clusters_has_the_cluster_robust_width():
    generator = np.random.default_rng(0)
    clusters = np.repeat(range(60), 10)
    right_mask = generator.random(600) < generator.random(60)[clusters]
    metrics = run_column_measure(
        build_scored_frame(convert_to_scores(right_mask), frame=clusters), cluster_by="frame"
    ).metrics
    fit = sm.OLS(right_mask * 1.0, np.ones(600)).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
    )
    assert metrics["accuracy_high"] - metrics["accuracy_low"] == pytest.approx(
        np.ptp(fit.conf_int()), rel=0.02
    )


def test_items_with_one_answer_are_related_unless_it_is_a_fixed_label():
    frame = build_scored_frame(convert_to_scores(np.arange(40) % 8 < 5))
    repeated = frame.assign(
        choice=np.where(frame["correct"], "word" + (frame.index // 2 % 8).astype(str), frame["choice"])
    )
    assert run_column_measure(repeated).tables["related"]["key"].nunique() == 8
    assert run_column_measure(repeated).metrics["accuracy_low"] < 0.4
    assert run_column_measure(repeated, cluster_by="item").metrics["accuracy_low"] > 0.45

    labelled = frame.assign(choice=["yes", "no"] * 32 + ["no", "yes"] * 8)
    result = run_column_measure(labelled.assign(given=(labelled["choice"] == "no") * 1))
    assert "related" not in result.tables
    assert result.metrics["accuracy"] == result.metrics["accuracy_majority_baseline"] == 0.8
    assert "Nothing is shown to be left beyond majority" in " ".join(result.record["findings"])


def test_mean_of_the_groups_is_the_headline_and_is_what_the_report_compares(tmp_path):
    topics = ["large"] * 30 + ["small"] * 6
    first, second = np.arange(36) >= 15, np.arange(36) < 33
    frame = build_scored_frame(convert_to_scores(first), topic=topics)
    frame["other"] = np.ravel(convert_to_scores(second))
    for column, expected in ("given", 0.75), ("other", 0.75):
        result = run_column_measure(frame, tmp_path / column, column, group_by="topic", average="groups")
        assert result.metrics["accuracy"] == pytest.approx(expected)
        assert result.evaluation.units.mean() == pytest.approx(expected)
    assert result.metrics["group/small/accuracy"] == 0.5
    (section,) = build_sections(collect_runs([tmp_path])[0])
    (comparison,) = compare_runs(section)
    assert comparison.values == pytest.approx((0.75, 0.75))


@pytest.mark.parametrize("design", ["8 clusters", "skewed clusters", "a small group"])
def test_p_and_interval_hold_in_simulation(design):
    trials = [simulated_choices.simulate_choices(design, seed) for seed in range(1200)]
    rates = simulate.average_results(trials)
    assert simulate.is_within_bounds(rates, len(trials)), rates
    assert rates["power"] > 0.8


def test_spearman_matches_scipy_and_its_interval_covers():
    generator = np.random.default_rng(0)
    gold, scores = generator.integers(4, size=(2, 60, 3)).astype(float)
    gold[generator.random(gold.shape) < 0.5] = np.nan
    expected = [spearmanr(x, y, nan_policy="omit").statistic for x, y in zip(gold.T, scores.T, strict=True)]
    assert compute_spearman(gold, scores) == pytest.approx(np.mean(expected))
    trials = [simulated_choices.simulate_typicality("three levels", 20, seed) for seed in range(60)]
    assert simulate.is_within_bounds(simulate.average_results(trials), 60)
