"""Comparing two runs by their values for each unit."""

import numpy as np
import pytest
from scipy import stats

from objectlore.stats.auc import compute_auc
from objectlore.stats.intervals import compute_auc_pseudovalues
from objectlore.stats.paired_tests import compare_paired_means

DRAWS = {
    "normal": lambda generator, shape: generator.normal(size=shape),
    "skewed": lambda generator, shape: generator.lognormal(sigma=2, size=shape),
    "coin": lambda generator, shape: (generator.random(shape) < 0.5) * 1.0,
    "nearly always right": lambda generator, shape: (generator.random(shape) < 0.95) * 1.0,
}


@pytest.mark.parametrize("units", [3, 8, 30, 200])
@pytest.mark.parametrize("draw", DRAWS)
def test_false_positive_rate_is_controlled(draw, units):
    runs = DRAWS[draw](np.random.default_rng(0), (2000, 2, units))
    assert np.mean([compare_paired_means(*pair).p <= 0.05 for pair in runs]) < 0.06


def test_with_many_units_it_is_the_plain_t_test():
    first, second = np.random.default_rng(0).normal(size=(2, 5000)) + [[0.04], [0]]  # noqa: RUF005
    actual, reference = compare_paired_means(first, second), stats.ttest_rel(first, second)
    assert [actual.low, actual.high] == pytest.approx(reference.confidence_interval(), abs=2e-4)
    assert actual.p == pytest.approx(reference.pvalue, rel=0.05)


@pytest.mark.parametrize("wins", range(9))
def test_few_wins_get_the_sign_tests_verdict(wins):
    p = compare_paired_means((np.arange(100) < wins) * 1.0, np.zeros(100)).p
    assert (p <= 0.05) == (wins > 0 and stats.binomtest(wins, wins).pvalue <= 0.05)


def test_pseudovalues_match_the_plain_jackknife():
    gold, scores = np.random.default_rng(0).random((2, 15, 3))
    without = np.array([compute_auc(np.delete(gold, i, 0), np.delete(scores, i, 0)) for i in range(15)])
    np.testing.assert_allclose(
        compute_auc_pseudovalues(gold, scores), compute_auc(gold, scores) - 14 * (without - without.mean())
    )
