"""Variances over related units, against statsmodels and on data with no effect."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.regression.linear_model import OLS

from benchmarks import simulate, simulated_confounds, simulated_relations
from objectlore.stats.dependence import Dependence
from objectlore.stats.intervals import compute_proportion_interval, compute_wilson_interval


def build_dependence(keys_by_unit):
    rows = [(unit, key, 1) for unit, keys in enumerate(keys_by_unit) for key in set(keys)]
    return Dependence(pd.DataFrame(rows, columns=["unit", "key", "sign"]), range(len(keys_by_unit)))


def test_variance_for_equal_clusters_is_that_of_statsmodels():
    generator, clusters = np.random.default_rng(0), np.arange(12).repeat(4)
    values = generator.exponential(size=12)[clusters] + 0.3 * generator.normal(size=48)
    dependence, model = build_dependence(clusters[:, None]), OLS(values, np.ones(48))
    expected = model.fit(cov_type="cluster", cov_kwds={"groups": clusters}).bse / model.fit().bse
    assert dependence.estimate_variance_factor(values - values.mean()) == pytest.approx(expected[0] ** 2)
    assert dependence.count_independent() == 12


def test_variance_of_a_coefficient_is_the_jackknife_over_clusters():
    generator, clusters = np.random.default_rng(0), np.arange(8).repeat([2, 3, 4, 5] * 2)
    design = np.column_stack([np.ones(28), generator.normal(size=8)[clusters]])
    values = generator.normal(size=8)[clusters] + generator.normal(size=28)
    fit, dependence = OLS(values, design).fit(), build_dependence(clusters[:, None])
    shifts = [
        OLS(values[clusters != i], design[clusters != i]).fit().params[0] - fit.params[0] for i in range(8)
    ]
    expected = np.square(shifts).sum() * (1 - 1 / dependence.count_independent())
    assert dependence.estimate_coefficient_variance(design, fit.resid) == pytest.approx(expected)


@given(st.lists(st.lists(st.integers(0, 12), max_size=3), min_size=2, max_size=20))
def test_design_effect_sums_each_related_pair_once(keys):
    values = np.random.default_rng(0).exponential(size=len(keys))
    related = [[i == j or bool(set(a) & set(b)) for j, b in enumerate(keys)] for i, a in enumerate(keys)]
    dependence = build_dependence(keys)
    assert dependence.compute_design_effects(values) == pytest.approx(
        values @ related @ values / (values @ values)
    )
    assert dependence.count_independent() == pytest.approx(len(keys) ** 2 / np.sum(related))


def test_perfect_accuracy_on_copies_counts_each_cluster_about_once():
    low, _ = compute_proportion_interval(np.ones(200), build_dependence(np.arange(40).repeat(5)[:, None]))
    assert low == pytest.approx(compute_wilson_interval(1, 40)[0], abs=0.01)


@pytest.mark.parametrize(("measure", "structure"), [("cosine", "near-copies"), ("ridge", "plurals")])
def test_tests_keep_their_level_on_related_sources(measure, structure):
    trials = [simulated_confounds.simulate_related(measure, structure, seed) for seed in range(60)]
    rates = simulated_relations.compute_rates(trials)
    assert simulate.is_within_bounds(rates, 60), rates
    assert rates["plain p"] > 0.15
    assert rates["power"] > 0.4
