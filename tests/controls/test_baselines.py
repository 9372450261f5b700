"""Groups and covariates: their metrics against plain definitions, their settings and the verdict."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import wordfreq
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.regression.linear_model import OLS

from benchmarks import simulate, simulated_confounds
from objectlore import ObjectloreError, run
from objectlore.relations.dataset import Relations
from objectlore.stats.auc import compute_auc
from tests.support import write_vectors

WORDS = sorted(word for word in wordfreq.top_n_list("en", 9000)[1000::100] if word.isalpha())[:60]
GROUPS = np.arange(60) % 4
ZIPF = np.array([wordfreq.zipf_frequency(word, "en") for word in WORDS])
NOISE = np.random.default_rng(0).normal(size=(3, 60))


def compute_pairwise_auc(gold, scores, groups):
    pairs = [(i, j) for i, j in combinations(np.flatnonzero(~np.isnan(gold)), 2) if groups[i] == groups[j]]
    wins = [(np.sign((gold[i] - gold[j]) * (scores[i] - scores[j])) + 1) / 2 for i, j in pairs]
    return np.average(wins, weights=[abs(gold[i] - gold[j]) for i, j in pairs])


@pytest.fixture
def run_norms(tmp_path):
    """A function that runs `cosine` with scores that follow `scores`, on norms with further `columns`."""

    def run_cosine(gold, scores, settings=None, out=None, **columns):
        vectors = {word: [value, 100] for word, value in zip(WORDS, scores, strict=True)} | {"heavy": [1, 0]}
        overrides = {
            "model.path": write_vectors(tmp_path / "vectors.txt", vectors),
            "dataset.path": pd.DataFrame({"word": WORDS, **columns, "heavy": gold}),
            "dataset.permutations": 199,
        }
        return run("vectors", "cosine", "properties", overrides | (settings or {}), out=out)

    return run_cosine


@given(st.integers(0, 10**6))
def test_auc_within_pools_the_pairs_of_all_groups(seed):
    generator = np.random.default_rng(seed)
    gold, scores, groups = (
        generator.exponential(size=25),
        generator.integers(4, size=25),
        generator.integers(6, size=25),
    )
    gold[generator.random(25) < 0.2] = np.nan
    actual = compute_auc(gold[:, None], scores[:, None].astype(float), groups)
    assert actual == pytest.approx(compute_pairwise_auc(gold, scores, groups))


def test_group_metrics_are_over_the_sources_that_have_a_group(run_norms):
    gold, scores = np.exp(GROUPS + NOISE[0]), GROUPS + NOISE[0] + NOISE[1]
    kinds = pd.Series(GROUPS).map({0: "tool", 1: "toy", 2: "food"})
    result = run_norms(gold, scores, {"dataset.groups": "kind"}, kind=kinds)
    gold, scores, groups = (values[GROUPS < 3] for values in (gold, scores, GROUPS))
    means = [np.delete(gold, i)[np.delete(groups, i) == group].mean() for i, group in enumerate(groups)]
    baseline, overall = (compute_pairwise_auc(gold, values, 0 * groups) for values in (means, scores))
    expected = {"auc_group_baseline": baseline, "auc_group_gain": overall - baseline, "grouped_sources": 45}
    expected["auc_within"] = compute_pairwise_auc(gold, scores, groups)
    assert {key: result.metrics[key] for key in expected} == pytest.approx(expected)
    assert result.record["findings"][1].startswith("Beyond the groups: auc_within")


def test_groups_may_be_a_column_a_file_or_a_data_frame(run_norms, tmp_path):
    table = pd.DataFrame({"Source": [word.upper() for word in WORDS], "Group": GROUPS})[::-1]
    table.to_csv(tmp_path / "groups.csv", sep=";", index=False, encoding="utf-8-sig")
    expected = run_norms(NOISE[0], NOISE[1], {"dataset.groups": "kind"}, kind=GROUPS).metrics
    assert "auc/kind" not in expected
    for groups in table, tmp_path / "groups.csv":
        assert run_norms(NOISE[0], NOISE[1], {"dataset.groups": groups}).metrics == expected


def test_category_alone_explains_much_of_the_suites_rated_tables():
    datasets = "colours", "uses", "traits", "magnitudes"
    results = [run(None, "frequency", dataset, {"dataset.permutations": 1}) for dataset in datasets]
    assert np.mean([result.metrics["auc_group_baseline"] for result in results]) == pytest.approx(
        0.76, abs=0.005
    )


def test_model_that_knows_only_the_groups_shows_nothing_beyond_them(run_norms):
    result = run_norms(3 * GROUPS + NOISE[0], 3 * GROUPS + NOISE[1], {"dataset.groups": "kind"}, kind=GROUPS)
    headline, groups, _ = result.record["findings"]
    assert "Above chance" in headline
    assert groups.startswith("Nothing is shown to be left beyond the groups")
    assert f"The groups alone get {result.metrics['auc_group_baseline']:.3f}" in groups


def test_auc_partial_is_the_auc_of_the_rank_residuals(run_norms):
    gold, scores = np.exp(ZIPF + NOISE[0]), ZIPF + NOISE[0] + NOISE[1]
    gold[::7] = np.nan
    settings = {"dataset.covariates": ["frequency", "age"]}
    result = run_norms(gold, scores, settings, age=NOISE[2])
    frame = pd.DataFrame({"gold": gold, "score": scores, "zipf": ZIPF, "age": NOISE[2]})
    ranks = frame.dropna().rank().assign(intercept=1)
    residuals = [
        OLS(ranks[name], ranks[["zipf", "age", "intercept"]]).fit().resid for name in ("gold", "score")
    ]
    expected = compute_pairwise_auc(*map(np.array, residuals), np.zeros(len(ranks)))
    assert result.metrics["auc_partial"] == pytest.approx(expected, abs=1e-6)
    assert result.record["findings"][1].startswith("Beyond word frequency and the column 'age'")


@pytest.mark.parametrize("cause", [ZIPF, np.array([len(word) / 2 for word in WORDS])])
@pytest.mark.parametrize("transform", [np.exp, lambda values: (values > np.median(values)) * 1.0])
def test_gold_that_is_only_frequency_or_length_leaves_nothing_beyond_them(run_norms, cause, transform):
    headline, covariates = run_norms(transform(cause), cause + 0.1 * NOISE[0]).record["findings"]
    assert "Above chance" in headline
    assert covariates.startswith("Nothing is shown to be left beyond word frequency and word length")


def test_covariates_can_be_turned_off_and_need_no_word_list(run_norms):
    assert "auc_partial" not in run_norms(NOISE[0], NOISE[1], {"dataset.covariates": []}).metrics
    assert "beyond word length:" in repr(run_norms(NOISE[0], NOISE[1], {"dataset.language": "yo"}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dataset.groups": "kinds"}, "dataset.groups=kinds is no column of the table, no file"),
        ({"dataset.covariates": ["age"]}, "dataset.covariates names 'age', but the table's columns are"),
        ({"dataset.covariates": ["kind"]}, "row 2: kind is 'tool'"),
        ({"dataset.cluster_by": "family"}, "dataset.cluster_by names 'family'"),
        (
            {"dataset.groups": pd.DataFrame({"source": WORDS[0], "group": ["a", "b"]})},
            "has the group 'b', and earlier 'a'",
        ),
    ],
)
def test_invalid_annotations_are_rejected(run_norms, settings, message):
    with pytest.raises(ObjectloreError, match=message):
        run_norms(NOISE[0], NOISE[1], settings, kind="tool")


def test_other_groups_make_another_run(run_norms, tmp_path):
    run_norms(NOISE[0], NOISE[1], {"dataset.groups": "kind"}, tmp_path / "run", kind=GROUPS)
    with pytest.raises(ObjectloreError, match="holds a finished run with other data"):
        run_norms(NOISE[0], NOISE[1], {"dataset.groups": "kind"}, tmp_path / "run", kind=GROUPS // 2)


@pytest.mark.parametrize("shortcut", ["groups", "frequency"])
def test_controls_keep_their_level(shortcut):
    trials = [simulated_confounds.simulate_shortcut("phrase", shortcut, 40, seed) for seed in range(60)]
    rates = simulate.average_results(trials)
    assert simulate.is_within_bounds(rates, 60), rates
    assert rates["plain p"] > 0.9
    assert rates["power"] > 0.4


@pytest.mark.parametrize("shortcut", ["both", "both threshold"])
def test_gold_that_is_a_sum_of_two_covariates_leaves_nothing_beyond_them(shortcut):
    trials = [simulated_confounds.simulate_shortcut("phrase", shortcut, 200, seed) for seed in range(20)]
    assert simulate.average_results(trials)["p"] <= 0.15


def test_groups_that_predict_nothing_give_noise_no_gain(run_norms):
    result = run_norms(np.arange(60) // 4 % 2, NOISE[0], {"dataset.groups": "kind"}, kind=GROUPS)
    assert result.metrics["auc_group_gain"] == pytest.approx(result.metrics["auc"] - 0.5)
    assert "The groups alone do not predict" in repr(result)


def test_output_counts_the_sources_with_a_covariate_and_names_its_column(run_norms):
    result = run_norms(
        NOISE[0], NOISE[1], {"dataset.covariates": ["length"]}, length=np.where(GROUPS, NOISE[2], np.nan)
    )
    assert "on the 45 sources that have a value" in repr(result)
    assert "the columns 'length' are used as controls" in repr(result)


def test_groups_follow_the_source_column_where_targets_have_the_same_names(tmp_path):
    names = WORDS[:6]
    table = pd.DataFrame({"target": np.roll(names, 1), "source": names, "kind": list("aaabbb")})
    dataset = Relations(cache_dir=tmp_path, path=table, groups="kind", cluster_by="source")
    assert dataset.controls.groups.to_dict() == dict(zip(names, "aaabbb", strict=True))


def test_words_of_another_language_get_its_frequencies(tmp_path):
    words = [word for word in wordfreq.top_n_list("de", 9000)[500::150] if word.isalpha()]
    zipf = [wordfreq.zipf_frequency(word, "de") for word in words]
    vectors = {word: [value, 100] for word, value in zip(words, zipf, strict=True)} | {"schwer": [1, 0]}
    settings = {
        "model.path": write_vectors(tmp_path / "v.txt", vectors),
        "dataset.path": pd.DataFrame({"word": words, "schwer": zipf}),
    }
    result = run("vectors", "cosine", "properties", settings)
    assert (result.metrics["auc"], result.metrics["p_partial"]) == pytest.approx((1, 1))
    assert "the controls use that language" in repr(result)
