"""Relation metrics and similarity measures against the libraries that define them."""

import tracemalloc

import dcor
import numpy as np
import pytest
import wordfreq
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.covariance import LedoitWolf

from objectlore import ObjectloreError, run
from objectlore.core.types import Scores
from objectlore.relations.evaluation import Henlein2022Evaluator, RelationEvaluator
from objectlore.relations.gold import Gold
from objectlore.relations.measures.similarity import Mahalanobis
from objectlore.stats.calibration import calibrate_scores
from objectlore.stats.distance import compute_dcor, compute_permuted_dcors
from objectlore.stats.intervals import compute_wilson_interval
from objectlore.stats.permutation import draw_permutations

levels = st.sampled_from([2, 3, 17, 10**6])


def compute_mahalanobis(sources, targets):
    return Mahalanobis().compare(*Mahalanobis().rescale(sources, targets, np.ones(len(sources), bool)))


def compute_metrics(gold, scores, permutations=200, evaluator_class=RelationEvaluator):
    names = [f"s{i}" for i in range(len(gold))], [f"t{j}" for j in range(gold.shape[1])]
    return evaluator_class(permutations, 0).evaluate(Gold(*names, gold), Scores(scores)).metrics


@given(st.integers(0, 10**6), st.integers(2, 150), st.integers(1, 5), levels, levels)
def test_kernel_equals_dcor(seed, sources, targets, x_levels, y_levels):
    generator = np.random.default_rng(seed)
    x, y = (generator.integers(count, size=(sources, targets)) / count for count in (x_levels, y_levels))
    orders = draw_permutations(sources, 3, seed)
    expected = [dcor.distance_correlation(x[order].ravel(), y.ravel(), method="naive") for order in orders]
    np.testing.assert_allclose(compute_permuted_dcors(x, y, orders), expected, atol=1e-6)


def test_kernel_equals_dcor_on_a_large_table_and_at_any_scale():
    generator = np.random.default_rng(0)
    x = generator.normal(size=70_000)
    y = x**2 + generator.normal(size=len(x))
    expected = dcor.distance_correlation(x, y)
    assert compute_dcor(x, y) == pytest.approx(expected, abs=1e-9)
    assert compute_dcor(x * 1e-200, y + 1e6) == pytest.approx(expected, abs=1e-9)


def test_metrics_match_their_definitions():
    generator = np.random.default_rng(1)
    gold = generator.dirichlet(np.ones(4) / 3, size=30)
    scores = gold + generator.normal(size=gold.shape) * 1.5
    metrics = compute_metrics(gold, scores, evaluator_class=Henlein2022Evaluator)
    null = [
        dcor.distance_correlation(gold[order].ravel(), scores.ravel())
        for order in draw_permutations(30, 200, 0)
    ]
    assert metrics["dcor"] == pytest.approx(null[0])
    assert metrics["dcor_chance"] == pytest.approx(np.mean(null[1:]))
    assert metrics["p"] == np.mean(np.array(null) >= null[0])
    assert metrics["dcor/t2"] == pytest.approx(dcor.distance_correlation(gold[:, 2], scores[:, 2]))
    assert metrics["spearman"] == pytest.approx(stats.spearmanr(gold.ravel(), scores.ravel()).statistic)
    assert metrics["accuracy"] == np.mean(gold.argmax(1) == scores.argmax(1))
    assert metrics["dcor_low"] < metrics["dcor"] < metrics["dcor_high"]


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_accuracy_interval_is_wilsons(hits):
    assert compute_wilson_interval(hits / 20, 20) == pytest.approx(
        stats.binomtest(hits, 20).proportion_ci(method="wilson"), abs=1e-6
    )


def test_constant_score():
    metrics = compute_metrics(np.eye(3)[np.arange(12) % 3], np.full((12, 3), 0.1))
    assert [metrics[key] for key in ("dcor", "p", "p/t0", "dcor_calibrated", "spearman")] == [0, 1, 1, 0, 0]
    assert metrics["accuracy"] == pytest.approx(1 / 3)


def test_spearman_is_negative_for_reversed_scores():
    gold = np.eye(3)[np.arange(12) % 3]
    metrics = compute_metrics(gold, -gold)
    assert (metrics["dcor"], metrics["spearman"]) == pytest.approx((1, -1))


@given(st.integers(0, 10**6))
def test_calibration_is_invariant_to_scale_and_to_row_and_column_offsets(seed):
    generator = np.random.default_rng(seed)
    scores = generator.normal(size=(9, 4))
    shifted = 30 * scores + generator.normal(size=4) + generator.normal(size=(9, 1))
    np.testing.assert_allclose(calibrate_scores(shifted), calibrate_scores(scores), atol=1e-9)
    np.testing.assert_allclose(calibrate_scores(scores).sum(axis=1), 1)


@pytest.mark.parametrize("width", [5, 60])
def test_mahalanobis_uses_the_ledoit_wolf_covariance(width):
    vectors = np.random.default_rng(0).normal(size=(24, width)) * np.linspace(0.2, 3, width)
    expected = cdist(vectors[:20], vectors[20:], "mahalanobis", VI=LedoitWolf().fit(vectors).precision_)
    np.testing.assert_allclose(compute_mahalanobis(vectors[:20], vectors[20:]), -expected, rtol=1e-8)


def test_frequency_analysis(glove):
    result = run("vectors", "cosine", "rooms", {"model.path": glove, "dataset.frequency": True})
    office_rows = result.scores.query("target == 'office' and gold > 0")
    frequency = np.array([wordfreq.word_frequency(word, "en") for word in office_rows["source"]])
    expected = dcor.distance_correlation(frequency, office_rows["score"].to_numpy())
    assert result.metrics["dcor_frequency/office"] == pytest.approx(expected)


def test_evaluation_builds_no_matrix_of_pairs_by_pairs():
    generator = np.random.default_rng(0)
    gold = generator.random((2000, 10))
    tracemalloc.start()
    compute_metrics(gold, generator.random(gold.shape), permutations=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < gold.size**2 / 10


def test_transposed_scores_are_rejected():
    gold = np.eye(3)[np.arange(12) % 3]
    assert compute_metrics(gold, gold.ravel())["auc"] == 1
    with pytest.raises(ObjectloreError, match=r"shape \(3, 12\), not \(sources, targets\) = \(12, 3\)"):
        compute_metrics(gold, gold.T)
