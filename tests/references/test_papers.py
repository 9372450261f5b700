"""Real models against the authors' scores and lme4's tests."""

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors

from objectlore import run

pytestmark = pytest.mark.usefixtures("released")
slow = pytest.mark.slow


def compute_differences(reference, result, keys):
    both = reference.merge(result.scores, on=keys, suffixes=("_theirs", ""), validate="1:1")
    assert len(both) == len(reference) > 0
    return (both["score"] - both["score_theirs"]).abs()


def run_relation(model, measure, dataset, settings=None):
    dataset += "" if dataset == "parts" else "_released"
    return run(model, measure, dataset, settings, experiment="henlein2022")


@pytest.fixture(scope="module")
def relation_scores(shared):
    return pd.read_csv(shared / "reference" / "relation-scores.csv")


@pytest.mark.parametrize("model", ["bert", pytest.param("gpt2_large", marks=slow)])
def test_deterministic_scores_match_the_authors(relation_scores, model):
    cases = relation_scores.query("model == @model and measure != 'ffn'").groupby(["dataset", "measure"])
    assert len(cases) > 10
    for (dataset, measure), reference in cases:
        result = run_relation(model, measure, dataset)
        assert compute_differences(reference, result, ["source", "target"]).max() < 1e-4, (dataset, measure)
        gold = reference.sort_values(["source", "target"])["gold"]
        np.testing.assert_allclose(result.scores["gold"], gold, atol=1e-7)
        if dataset != "verbs":
            assert result.metrics["dcor"] == pytest.approx(result.record["published_dcor"], abs=0.005)


@pytest.mark.parametrize(
    ("model", "dataset", "repeats"),
    [
        ("bert", "rooms", 30),
        *(
            pytest.param(model, dataset, 100, marks=slow)
            for model in ("bert", "gpt2_large")
            for dataset in ("rooms", "parts")
        ),
    ],
)
def test_ffn_vote_shares(relation_scores, model, dataset, repeats):
    """Fewer repeats than the authors' 100 only add noise, under the same tolerance."""
    reference = relation_scores.query("model == @model and dataset == @dataset and measure == 'ffn'")
    result = run_relation(model, "ffn", dataset, {"measure.repeats": repeats})
    assert compute_differences(reference, result, ["source", "target"]).mean() < 0.02


@pytest.mark.parametrize("measure", ["cosine", "dcor", "pearson", "spearman", "kendall"])
def test_word2vec(shared, relation_scores, measure):
    reference = relation_scores.query("model == 'word2vec' and measure == @measure")
    path = shared / "vectors/word2vec-googlenews-rooms.bin"
    words = KeyedVectors.load_word2vec_format(path, binary=True).index_to_key
    single = reference[reference["source"].isin(words) & reference["target"].isin(words)]
    assert len(single) == 96
    result = run_relation("vectors", measure, "rooms", {"model.path": path})
    assert compute_differences(single, result, ["source", "target"]).max() < 1e-4


@pytest.mark.parametrize("dataset", ["rooms", "parts"])
def test_relation_words(shared, dataset):
    reference = pd.read_csv(shared / "reference/relation-words.csv").query("dataset == @dataset")
    result = run("bert", "relation_word", f"words_{dataset}")
    assert compute_differences(reference, result, ["source", "target", "relation"]).max() < 1e-4


def test_masked_measures_on_verbs_read_the_prior_from_the_right_mask():
    actual = [
        run_relation("bert", f"masked_{role}", "verbs").metrics["dcor"] for role in ("source", "target")
    ]
    assert actual == pytest.approx([0.58, 0.53], abs=0.005)


@pytest.mark.parametrize(
    ("model", "measure"),
    [
        ("gpt2", "surprisal"),
        ("gpt2", "surprisal_right"),
        ("gpt3_davinci", "column"),
        *(
            pytest.param("bert_large_cased", measure, marks=slow)
            for measure in ("surprisal", "cosine_sentences", "cosine_concepts")
        ),
    ],
)
def test_scenario_scores_and_study_1(shared, model, measure):
    if measure == "column":
        result = run(None, measure, None, {"measure.column": "gpt3_davinci_spl"}, experiment="jones2022")
    else:
        result = run(model, measure, experiment="jones2022")
    query = "model == @model and measure == @measure"
    scores = pd.read_csv(shared / "reference/scenario-scores.csv", dtype={"item": str}).query(query)
    assert compute_differences(scores, result, ["item", "condition"]).max() < 1e-3
    tests = pd.read_csv(shared / "reference/scenario-tests.csv").query(query)
    assert len(tests) == 2
    for test in tests.itertuples():
        assert result.metrics[f"chi2/{test.condition}"] == pytest.approx(test.chi2, abs=0.01)
        assert result.metrics[f"p/{test.condition}"] == pytest.approx(test.p, abs=0.001)


@pytest.fixture(scope="module")
def shades_of_zero(shared):
    return {
        "measure.column": "given_surprisal",
        "dataset.reference": "improbable",
        "dataset.path": shared / "user-data/shades-of-zero-scenarios.csv",
        "dataset.ratings": shared / "user-data/shades-of-zero-ratings.csv",
    }


def test_study_2(shared, shades_of_zero):
    result = run(None, "column", "scenarios", shades_of_zero, experiment="jones2022")
    tests = pd.read_csv(shared / "reference/rating-tests.csv")
    assert len(tests) == 3
    for test in tests.to_dict("records"):
        for key in ("chi2_measure", "chi2_condition", "trials"):
            assert result.metrics[f"ratings/{test['condition']}/{key}"] == pytest.approx(test[key], abs=0.01)
    assert set(result.figures) == {"conditions.png", "ratings.png", "variance.png"}


def test_study_2_with_a_level_for_each_scenario(shades_of_zero):
    """lme4 1.1-31 with (1 | item:condition), by maximum likelihood and the best of three optimisers."""
    lme4 = {
        "impossible": (13.5368, 95.5844),
        "inconceivable": (56.1762, 47.9589),
        "probable": (13.3056, 103.7216),
    }
    metrics = run(None, "column", "scenarios", shades_of_zero).metrics
    for name, expected in lme4.items():
        actual = [metrics[f"ratings/{name}/chi2_{test}"] for test in ("measure", "condition")]
        assert actual == pytest.approx(expected, abs=0.01)


@slow
def test_combined_beats_the_paper():
    datasets = ("rooms_released", "parts", "verbs_released")
    actual = np.array([run("gpt2_large", "combined", dataset).metrics["dcor"] for dataset in datasets])
    assert (actual >= [0.85, 0.67, 0.75]).all()
