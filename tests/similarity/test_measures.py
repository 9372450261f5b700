"""The measures and controls on similarity, against gensim, SciPy, scikit-learn and plain forward passes."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr, zscore
from sklearn.metrics.pairwise import cosine_similarity

from objectlore import Incompatible, load, run
from tests import fake_endpoint
from tests.similarity.support import NAMES, VECTORS, build_matrix, list_pairs, list_trials, run_vectors

MATRIX = build_matrix()
PAIRS, TRIALS = list_pairs(MATRIX), list_trials(MATRIX)


def test_spearman_is_that_of_standardised_cosines_without_constant_dimensions(tmp_path):
    result = run_vectors(tmp_path, MATRIX, vectors=VECTORS.assign(constant=3.0))
    cosines = 1 - pdist(zscore(VECTORS), "cosine")
    np.testing.assert_allclose(result.scores["score"], cosines, atol=1e-6)
    assert result.metrics["spearman"] == pytest.approx(spearmanr(cosines, PAIRS["similarity"]).statistic)
    assert "Above chance" in result.record["findings"][0]
    assert set(result.figures) == {"matrices.png", "map.png"}


def test_raw_cosines_give_the_figure_of_gensim(tmp_path, glove):
    from gensim.models import KeyedVectors

    vectors = KeyedVectors.load_word2vec_format(glove, no_header=True)
    words = [word for word in vectors.index_to_key if word.isalpha()][300:420]
    pairs = pd.DataFrame({"a": [*words[:-1], "zzzq"], "b": [*words[1:], words[0]]})
    pairs["similarity"] = np.random.default_rng(0).integers(1, 8, len(pairs))
    pairs.to_csv(tmp_path / "pairs.tsv", sep="\t", header=False, index=False)
    _, expected, unknown_percentage = vectors.evaluate_word_pairs(tmp_path / "pairs.tsv")
    result = run("vectors", "cosine", pairs, {"model.path": glove, "measure.standardize": False})
    assert result.metrics["spearman"] == pytest.approx(expected.statistic, abs=1e-9)
    assert result.metrics["coverage"] == pytest.approx(1 - unknown_percentage / 100)
    assert result.record["left_out"] == ["zzzq"]


def test_accuracy_matches_a_plain_loop_and_ties_share_it(tmp_path):
    cosines = pd.DataFrame(cosine_similarity(zscore(VECTORS)), NAMES, NAMES)
    is_right = [cosines[a][b] > max(cosines[a][odd], cosines[b][odd]) for a, b, odd in TRIALS.to_numpy()]
    assert run_vectors(tmp_path, TRIALS).metrics["accuracy"] == pytest.approx(np.mean(is_right))
    for table, metric in (TRIALS, "accuracy"), (PAIRS, "spearman"):
        metrics = run_vectors(tmp_path, table, vectors=VECTORS * 0 + 1, name="constant").metrics
        assert metrics[metric] == pytest.approx(metrics[f"{metric}_chance"])
        assert metrics["p"] > 0.4


def test_reversed_gold_is_pointed_out(tmp_path):
    assert (
        "check dataset.scale"
        in run_vectors(tmp_path, MATRIX, {"dataset.scale": "distance"}).record["findings"][0]
    )


def test_vectors_that_know_only_the_groups_leave_nothing_beyond_them(tmp_path):
    groups = pd.DataFrame({"source": NAMES, "group": [index % 3 for index in range(len(NAMES))]})
    matrix = MATRIX + 3 * np.equal.outer(*[groups["group"].to_numpy()] * 2)
    vectors, settings = VECTORS.iloc[groups["group"]].set_axis(NAMES), {"dataset.groups": groups}
    metrics = run_vectors(tmp_path, matrix, settings, vectors=vectors, name="groups").metrics
    assert min(metrics["spearman"], metrics["spearman_group_baseline"]) > 0.4
    assert (metrics["spearman_within"], metrics["spearman_beyond"]) == (0, 0)
    assert run_vectors(tmp_path, matrix, settings).metrics["p_beyond"] < 0.01
    metrics = run_vectors(tmp_path, list_trials(matrix, 1), settings, vectors=vectors, name="groups").metrics
    assert metrics["accuracy_within"] == pytest.approx(1 / 3)
    assert metrics["accuracy_group_baseline"] > 0.6


def test_a_column_of_the_pairs_is_a_covariate(tmp_path):
    scores = run_vectors(tmp_path, PAIRS).scores["score"]
    result = run_vectors(tmp_path, PAIRS.assign(association=scores), {"dataset.covariates": ["association"]})
    assert result.metrics["spearman_partial"] == 0
    assert result.record["findings"][1].startswith(
        "Nothing is shown to be left beyond the column 'association'"
    )


def test_having_a_definition_is_a_covariate(tmp_path):
    glosses = pd.DataFrame({"source": NAMES, "definition": ["thing thing", "NA"] * 7})
    vectors = pd.concat([VECTORS, pd.DataFrame([[9, -9] * 4], ["thing"])])
    is_defined = np.arange(len(NAMES)) % 2
    matrix = (
        3 * np.equal.outer(is_defined, is_defined) + MATRIX * 0 + build_matrix().to_numpy()[::-1, ::-1] / 9
    )
    result = run_vectors(tmp_path, matrix, {"dataset.definitions": glosses}, vectors=vectors)
    assert result.metrics["spearman"] > 0.5
    assert result.record["findings"][1].startswith("Nothing is shown to be left beyond")
    assert "having a definition" in result.record["findings"][1]
    assert "7 of 14 sources" in result.record["notes"][0]


def test_names_that_share_a_word_are_no_evidence(tmp_path):
    """Static vectors average a name's words, so that related names are similar even under noise."""
    generator = np.random.default_rng(0)
    names = [
        f"{head} m{head}{index}"
        for head in ["anvil", "bucket", "candle", "drum", "easel"]
        for index in range(5)
    ]
    words = sorted({word for name in names for word in name.split()})
    rows = [(a, b, generator.normal() + 4 * (a[0] == b[0])) for a, b in combinations(names, 2)]
    vectors = pd.DataFrame(generator.normal(size=(len(words), 40)), words)
    metrics = run_vectors(tmp_path, pd.DataFrame(rows, columns=PAIRS.columns), vectors=vectors).metrics
    assert metrics["spearman"] > 0.3
    assert min(metrics["p"], metrics["p_partial"]) > 0.05


@pytest.mark.parametrize("exclude_related", [True, False])
def test_ridge_matches_a_refit_for_each_source(tmp_path, exclude_related):
    names = ["cup", "tea cup", *NAMES[2:]]
    vectors = VECTORS.set_axis([name.replace(" ", "_") for name in names])
    embedding = pd.DataFrame(np.random.default_rng(2).gamma(2, size=(12, 3)), names[:12], list("xyz"))
    settings = {"dataset.train": embedding.rename_axis("source"), "measure.exclude_related": exclude_related}
    result = run_vectors(tmp_path, MATRIX.set_axis(names).set_axis(names, axis=1), settings, "ridge", vectors)

    cosines = cosine_similarity((VECTORS - VECTORS[:12].mean()) / VECTORS[:12].std(ddof=0))
    kernel, predictions = cosines + cosines**2, {}
    for row, name in enumerate(names):
        rows = [i for i in range(12) if i != row and not (exclude_related and max(i, row) < 2)]
        system = np.pad(kernel[np.ix_(rows, rows)] + np.eye(len(rows)), (0, 1), constant_values=1)
        system[-1, -1] = 0  # the last row and column are the intercept's
        coefficients = np.linalg.solve(system, np.vstack([embedding.iloc[rows], np.zeros(3)]))
        predictions[name] = np.append(kernel[row, rows], 1) @ coefficients
    expected = [predictions[a] @ predictions[b] for a, b in result.scores[["a", "b"]].to_numpy()]
    np.testing.assert_allclose(result.scores["score"], expected, rtol=1e-5)
    assert result.record["trained"]


@pytest.mark.parametrize(
    ("measure", "settings", "message"),
    [
        ("ridge", {}, "give dataset.train"),
        ("ridge", {"dataset.train": VECTORS.add_prefix("d"), "measure.folds": 3}, "neither measure.folds"),
        ("ask", {}, "not trials"),
        ("phrase", {}, "What fits: measure=cosine"),
    ],
)
def test_a_measure_that_does_not_fit_is_refused(tmp_path, measure, settings, message):
    with pytest.raises(Incompatible, match=message):
        run_vectors(tmp_path, PAIRS, settings, measure)


@pytest.mark.parametrize(("knowledge", "expected"), [(1, 1 / 3), (2, 1)])
def test_ask_is_balanced_against_a_preference_for_a_letter(knowledge, expected):
    odd_ones = {frozenset(trial): trial[2] for trial in TRIALS.to_numpy()}

    def build_top_tokens(question):
        options = dict(re.findall(r"^([A-C])\. (.*)$", question, re.MULTILINE)) or {"A": ""}
        odd = odd_ones.get(frozenset(options.values()))
        return {
            key: (knowledge if text == odd else 1) * (0.4 if key == "A" else 0.02)
            for key, text in options.items()
        }

    settings = {"model.url": fake_endpoint.start_chat(build_top_tokens).url, "model.name": "scripted"}
    result = run("chat", "ask", TRIALS[::10].reset_index(drop=True), settings)
    assert result.metrics["accuracy"] == pytest.approx(expected)
    assert set(result.figures) == {"matrices.png", "map.png"}


def test_layers_are_weighted_by_depth_and_each_can_be_evaluated(tiny_checkpoint):
    words = [
        "anvil",
        "bucket",
        "candle",
        "drum",
        "easel",
        "fork",
        "glove",
        "hammer",
        "igloo",
        "jug",
        "kettle",
        "ladder",
        "mirror",
        "nail",
    ]
    settings = {
        "model.name": tiny_checkpoint("bert"),
        "dataset.path": MATRIX.set_axis(words).set_axis(words, axis=1),
    }
    vectors = load(str(tiny_checkpoint("bert"))).embed(words, layer="all")
    by_layer = [1 - pdist(zscore(vectors[:, layer].astype(float)), "cosine") for layer in range(3)]
    result = run("hf", "cosine", "similarity", settings)
    np.testing.assert_allclose(result.scores["score"], np.average(by_layer, 0, [1, 2, 3]), atol=1e-4)
    result = run("hf", "cosine", "similarity", settings | {"model.layer": "all"})
    expected = [spearmanr(cosines, PAIRS["similarity"]).statistic for cosines in by_layer]
    np.testing.assert_allclose(result.tables["layers"]["spearman"], expected, atol=1e-3)
    assert result.metrics["spearman"] < max(expected)


@pytest.mark.slow
def test_odd_one_out_reaches_its_targets(shared):
    settings = {"model.name": "sentence-transformers/all-mpnet-base-v2"}
    assert run("hf", "cosine", "odd_one_out", settings).metrics["accuracy"] >= 0.51
    settings["dataset.train"] = shared / "user-data/things-embedding.csv.gz"
    assert run("hf", "ridge", "odd_one_out", settings).metrics["accuracy"] >= 0.59
