"""The statistics of pairs and trials, against SciPy, plain loops and simulation."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata, spearmanr

from benchmarks import simulated_similarity
from objectlore.similarity.ceilings import compute_rating_ceiling, compute_trial_ceilings
from objectlore.stats import pair_correlation
from objectlore.stats.permutation import draw_permutations
from objectlore.stats.source_jackknife import SourceJackknife


def draw_pairs(source_count, density, seed=0):
    generator = np.random.default_rng(seed)
    vectors = generator.normal(size=(source_count, 4))
    pairs = np.array(list(combinations(range(source_count), 2)))
    pairs = pairs[generator.random(len(pairs)) < density]
    matrix = vectors @ vectors.T
    return pairs, matrix, np.exp(matrix[tuple(pairs.T)] / 2 + generator.normal(size=len(pairs))).round()


def test_influences_match_leaving_out_each_row():
    pairs, matrix, gold = draw_pairs(30, 1)
    scores = matrix[tuple(pairs.T)].round()
    estimate = pair_correlation.estimate_spearman(gold, scores)
    assert estimate.value == pytest.approx(spearmanr(gold, scores).statistic)
    without = [
        spearmanr(np.delete(gold, row), np.delete(scores, row)).statistic for row in range(0, len(gold), 9)
    ]
    np.testing.assert_allclose(estimate.influences[::9], estimate.value - np.array(without), atol=1e-4)


def test_standard_error_matches_a_plain_jackknife_over_sources():
    pairs, matrix, gold = draw_pairs(60, 1)
    scores, names = matrix[tuple(pairs.T)], list(map(str, range(60)))
    estimate, jackknife = (
        pair_correlation.estimate_spearman(gold, scores),
        SourceJackknife(pairs, names, None),
    )
    masks = [(pairs != source).all(axis=1) for source in range(60)]
    variance = 59 * np.var([spearmanr(gold[mask], scores[mask]).statistic for mask in masks])
    expected = variance - estimate.influences @ estimate.influences
    assert jackknife.estimate_standard_error(estimate) ** 2 == pytest.approx(expected, rel=0.05)
    units = jackknife.compute_units(estimate, "spearman")
    assert (units.mean(), units.sem()) == pytest.approx(
        (estimate.value, jackknife.estimate_standard_error(estimate))
    )


@pytest.mark.parametrize(("density", "max_reranked"), [(1, 1000), (0.3, 1000), (1, 0), (0.7, 0), (0.1, 0)])
def test_permuted_correlations_match_a_plain_loop(monkeypatch, density, max_reranked):
    monkeypatch.setattr(pair_correlation, "_MAX_RERANKED_PAIRS", max_reranked)
    pairs, matrix, gold = draw_pairs(40, density)
    permutations, ranks = draw_permutations(40, 60, 0), rankdata(gold) - (len(gold) + 1) / 2
    matrix_ranks, expected = rankdata(matrix).reshape(40, 40), []
    for permutation in permutations:
        scores = matrix_ranks[np.ix_(permutation, permutation)][tuple(pairs.T)]
        expected.append(np.corrcoef(ranks, rankdata(scores) if max_reranked else scores)[0, 1])
    actual = pair_correlation.compute_permuted_correlations(ranks, matrix, pairs, permutations)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_a_correlation_has_a_small_p_value_exactly_if_its_interval_excludes_zero():
    decisions = set()
    for seed in range(40):
        pairs, matrix, gold = draw_pairs(7, 0.8, seed)
        estimate = pair_correlation.estimate_spearman(gold, matrix[tuple(pairs.T)])
        jackknife = SourceJackknife(pairs, list("abcdefg"), None)
        low, _ = jackknife.compute_correlation_interval(estimate)
        decisions.add((low > 0, jackknife.compute_correlation_p(estimate) < 0.025))
    assert decisions == {(True, True), (False, False)}


def test_partial_correlation_removes_a_curved_covariate_and_keeps_the_rest():
    covariate, first, second = np.random.default_rng(0).normal(size=(3, 4000))
    gold, scores = abs(covariate) + first / 2, abs(covariate) + second / 2
    assert spearmanr(gold, scores).statistic > 0.5
    assert abs(pair_correlation.estimate_partial_spearman(gold, scores, [covariate]).value) < 0.05
    assert pair_correlation.estimate_partial_spearman(gold, scores + first, [covariate]).value > 0.75
    assert pair_correlation.estimate_partial_spearman(gold, covariate, [covariate]).value == 0


@pytest.mark.parametrize("name", ["full, 10 sources", "full, 12 sets of 4 related", "30 pairs of 40 sources"])
def test_noise_is_rarely_significant_and_intervals_cover(name):
    """A quick version of `make simulate CASES=similarity`. The bounds allow for 60 datasets."""
    rates = pd.DataFrame([simulated_similarity.simulate_design(name, seed) for seed in range(60)]).mean()
    assert max(rates["p"], rates["paired test"]) <= 0.12
    assert min(rates["covers noise"], rates["covers signal"], rates["power"]) >= 0.88
    assert "related" not in name or rates["p over pairs"] > 0.4


@pytest.mark.parametrize("presence", [1, 0.4])
def test_rating_ceiling_is_what_the_truth_gets(presence):
    generator = np.random.default_rng(0)
    truth = generator.normal(size=2000)
    ratings = pd.DataFrame(truth[:, None] + generator.normal(0, 2, (2000, 8)))
    ratings = ratings.where(generator.random(ratings.shape) < presence).dropna(how="all")
    expected = spearmanr(truth[ratings.index], ratings.mean(axis=1)).statistic
    assert compute_rating_ceiling(ratings.reset_index(drop=True).stack().dropna()) == pytest.approx(
        expected, abs=0.03
    )


def test_ceilings_need_repeats():
    triples = np.array(list(combinations(range(6), 3)))
    assert compute_trial_ceilings(triples) is None
    # Each of the majority's two trials faces a tie among the others.
    repeats = np.vstack([triples, triples[:, [1, 0, 2]], triples[:, ::-1]])
    assert compute_trial_ceilings(repeats) == pytest.approx((1 / 3, 2 / 3))
    assert compute_rating_ceiling(pd.DataFrame({"p1": range(20)}).stack()) is None
