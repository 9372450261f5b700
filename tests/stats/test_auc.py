"""The headline, its p and its interval, against their definitions and on data with no effect."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from benchmarks import simulate, simulated_relations
from benchmarks.simulated_relations import compare_aucs
from objectlore import ObjectloreError, run
from objectlore.probes.ridge import HeldOutRidge, compute_cosine_kernel
from objectlore.probes.splits import Splits
from objectlore.relations.dataset import Relations
from objectlore.relations.gold import Gold
from objectlore.relations.measures.classifiers import Knn
from objectlore.report.collect import collect_runs
from objectlore.report.comparisons import compare_runs
from objectlore.report.sections import build_sections
from objectlore.stats.accuracy import compute_accuracy_metrics
from objectlore.stats.auc import (
    compute_auc,
    compute_centred_ranks,
    compute_column_aucs,
    compute_jackknife_aucs,
    compute_null_variance,
    compute_permuted_aucs,
)
from objectlore.stats.intervals import compute_auc_interval
from objectlore.stats.permutation import compute_refitted_aucs, draw_permutations
from tests.support import write_vectors

tables = st.tuples(st.integers(0, 10**6), st.integers(3, 30), st.integers(1, 4), st.sampled_from([1, 3, 999]))


def draw_table(seed, rows, columns, score_levels, gold_levels=5):
    generator = np.random.default_rng(seed)
    gold = generator.integers(gold_levels, size=(rows, columns)).astype(float) ** 2
    assume(np.ptp(gold, axis=0).all())
    return gold, generator.integers(score_levels, size=(rows, columns)) / 7


def write_noise_relation(directory, sizes, width=50, signal=0.0, seed=0):
    """Classes of the given sizes, and the settings of vectors that lie around their class's by `signal`."""
    generator = np.random.default_rng(seed)
    centres = {f"t{j}": generator.normal(size=width) for j in range(len(sizes))}
    targets = np.repeat(list(centres), sizes)
    vectors = {f"s{i}": signal * centres[t] + generator.normal(size=width) for i, t in enumerate(targets)}
    path = write_vectors(directory / f"{seed}-{signal}.txt", centres | vectors)
    return pd.DataFrame({"source": list(vectors), "target": targets}), {"model.path": path}


@given(tables)
def test_auc_is_scikit_learns_on_binary_gold(arguments):
    gold, scores = draw_table(*arguments, gold_levels=2)
    expected = [roc_auc_score(x, y) for x, y in zip(gold.T, scores.T, strict=True)]
    np.testing.assert_allclose(compute_column_aucs(gold, scores), expected, atol=1e-12)
    assert compute_auc(gold, scores) == pytest.approx(np.mean(expected))


@given(tables)
def test_auc_counts_each_pair_by_the_difference_of_its_gold(arguments):
    gold, scores = (values[:, 0] for values in draw_table(*arguments))
    pairs = [(gold[i] - gold[j], scores[i] - scores[j]) for i, j in combinations(range(len(gold)), 2)]
    expected = np.average([(np.sign(g * s) + 1) / 2 for g, s in pairs], weights=[abs(g) for g, _ in pairs])
    assert compute_auc(gold[:, None], scores[:, None]) == pytest.approx(expected)
    np.testing.assert_allclose(compute_centred_ranks(scores), stats.rankdata(scores) - (len(scores) + 1) / 2)


@given(tables)
def test_closed_forms_equal_plain_loops(arguments):
    gold, scores = draw_table(*arguments)
    without = [compute_column_aucs(np.delete(gold, i, 0), np.delete(scores, i, 0)) for i in range(len(gold))]
    np.testing.assert_allclose(compute_jackknife_aucs(gold, scores), without, atol=1e-9)
    orders = draw_permutations(len(gold), 5, 0)
    permuted = [compute_column_aucs(gold[order], scores) for order in orders]
    np.testing.assert_allclose(compute_permuted_aucs(gold, scores, orders), permuted, atol=1e-9)


@pytest.mark.parametrize("shape", [(20, 3), (5, 9)])
def test_variance_at_chance_is_that_of_the_permutations(shape):
    generator = np.random.default_rng(0)
    gold, scores = (generator.exponential(size=shape) + generator.normal(size=(shape[0], 1)) for _ in "gs")
    null = compute_permuted_aucs(gold, scores, draw_permutations(shape[0], 40_000, 0)).mean(axis=1)
    assert compute_null_variance(gold, scores) == pytest.approx(null.var(), rel=0.03)


@given(tables, st.booleans())
def test_interval_contains_the_estimate_and_has_positive_width(arguments, mirrored):
    gold, scores = draw_table(*arguments)
    if mirrored:
        gold, scores = np.hstack([gold, -gold]), np.hstack([scores, scores])
    low, high = compute_auc_interval(gold, scores, trained=False)
    assert 0 <= low <= compute_auc(gold, scores) <= high <= 1
    assert high - low > 0.01


def test_paired_test_is_the_plain_jackknife():
    generator = np.random.default_rng(0)
    gold = generator.dirichlet(np.ones(3), 200)
    first, second = (signal * gold + generator.normal(size=gold.shape) for signal in (2, 1))
    rest = [np.delete(np.arange(200), i) for i in range(200)]
    error = np.std(
        [compute_auc(gold[r], first[r]) - compute_auc(gold[r], second[r]) for r in rest]
    ) * np.sqrt(199)
    actual = compare_aucs(gold, first, second, trained=False)
    assert actual.value == pytest.approx(compute_auc(gold, first) - compute_auc(gold, second))
    assert actual.high - actual.value == pytest.approx(stats.t.ppf(0.975, 199) * error, rel=0.005)
    assert compare_aucs(gold, first, first, trained=True).p == 1
    few = np.eye(2)[[0, 0, 0, 1, 1, 1]]
    assert compare_aucs(few, few, 0 * few, trained=False).p > 0.05


@pytest.mark.parametrize("name", ["knn", "ridge", "combined"])
def test_refit_equals_a_run_on_the_permuted_gold(name):
    generator = np.random.default_rng(0)
    weights = generator.dirichlet(np.ones(3) / 2, 15)
    model = simulated_relations.Model(weights, 1, generator)
    measure = simulated_relations.build_measure(name, None, 0)

    def compute_scores(gold):
        dataset = Relations(cache_dir=".", template="{source} is {target}.")
        dataset.gold = Gold([f"s{i}" for i in range(15)], ["t0", "t1", "t2"], gold)
        if isinstance(measure, Knn):
            dataset.tie_order = ["t2", "t0", "t1"]
        return measure.score(model, dataset)

    orders = draw_permutations(15, 4, 0)
    expected = [
        compute_column_aucs(weights[order], compute_scores(weights[order]).values) for order in orders
    ]
    np.testing.assert_allclose(
        compute_refitted_aucs(weights, compute_scores(weights).refit.scores, orders), expected
    )


@pytest.mark.parametrize(
    ("measure", "gold", "size"),
    [
        ("cosine", "skewed", (12, 3, None)),
        ("knn", "one-hot", (30, 3, 3)),
        ("svm", "skewed", (20, 2, 4)),
        ("ridge", "one-hot", (20, 2, None)),
        ("combined", "graded", (12, 3, None)),
        ("combined", "multi-label", (20, 3, 4)),
    ],
)
def test_false_positive_rate_and_interval_coverage(measure, gold, size):
    rates = simulated_relations.compute_rates(
        [simulated_relations.simulate(measure, gold, size, i) for i in range(200)]
    )
    assert simulate.is_within_bounds(rates, 200), rates
    assert rates["power"] > 0.25


@pytest.mark.parametrize("dataset", ["rooms", "parts", "verbs"])
@pytest.mark.parametrize("measure", ["ridge", pytest.param("combined", marks=pytest.mark.slow)])
@pytest.mark.downloads
def test_p_value_detects_real_signal(measure, dataset):
    metrics = run("bert", measure, dataset).metrics
    assert metrics["p"] <= 0.01
    assert 0.5 < metrics["auc_low"] < metrics["auc"] < metrics["auc_high"]


def test_constant_answer_is_at_chance_and_loses_to_real_signal(tmp_path):
    sizes = [40, 4, 3, 2, 1]
    pairs, noise = write_noise_relation(tmp_path, sizes)
    constant = run("vectors", "knn", pairs, noise | {"measure.neighbours": 25}, out=tmp_path / "runs/knn")
    assert constant.metrics["dcor"] > 0.7
    assert [constant.metrics[key] for key in ("auc", "p", "accuracy_balanced")] == pytest.approx(
        [0.5, 1, 0.2]
    )
    assert constant.metrics["accuracy"] == constant.metrics["accuracy_majority"] == 0.8
    assert "Not shown to be above chance" in repr(constant).splitlines()[1]
    run("vectors", "cosine", *write_noise_relation(tmp_path, sizes, signal=1), out=tmp_path / "runs/cosine")
    (section,) = build_sections(collect_runs([tmp_path / "runs"])[0])
    assert compare_runs(section)[0].a.title.endswith("cosine")


def test_probe_that_misclassifies_every_source_has_zero_auc(tmp_path):
    metrics = run("vectors", "knn", *write_noise_relation(tmp_path, [3, 3])).metrics
    assert [metrics[key] for key in ("dcor", "auc", "p")] == pytest.approx([1, 0, 1])


@pytest.mark.parametrize("width", [20, 2000])
@pytest.mark.parametrize("sizes", [[10, 10], [40, 10], [40, 4, 3, 2, 1]])
def test_ridge_scores_about_a_half_on_noise(tmp_path, sizes, width):
    actual = []
    for seed in range(4):
        pairs, settings = write_noise_relation(tmp_path, sizes, width, seed=seed)
        settings |= {
            "dataset.permutations": 1,
            "measure.control": True,
            "measure.shuffles": 100,
            "seed": seed,
        }
        actual.append(run("vectors", "ridge", pairs, settings).metrics["auc_control"])
    assert np.mean(actual) == pytest.approx(0.5, abs=0.05)


def test_ridge_uses_the_class_prior(tmp_path):
    metrics = run("vectors", "ridge", *write_noise_relation(tmp_path, [80, 20], signal=0.5)).metrics
    assert metrics["accuracy"] > metrics["accuracy_majority"] + 0.05


def test_target_that_does_not_vary_has_no_auc(tmp_path):
    pairs, settings = write_noise_relation(tmp_path, [6, 6, 0], signal=1)
    everywhere = pairs.assign(target="t2")
    metrics = run("vectors", "cosine", pd.concat([pairs, everywhere]), settings).metrics
    assert np.isnan([metrics["auc/t2"], metrics["p/t2"]]).all()
    assert metrics["auc"] == pytest.approx((metrics["auc/t0"] + metrics["auc/t1"]) / 2)
    alike = pd.concat([everywhere.assign(weight=1), pairs.assign(target="t0", weight=2)])
    with pytest.raises(ObjectloreError, match="nothing to predict"):
        run("vectors", "cosine", alike, settings)


@given(st.integers(0, 10**6))
def test_accuracys_baselines(seed):
    generator = np.random.default_rng(seed)
    labels = np.concatenate([[0, 1, 2], generator.choice(3, 20, p=[0.7, 0.2, 0.1])])
    scores = generator.normal(size=(23, 3))
    metrics = compute_accuracy_metrics(np.eye(3)[labels], scores)
    assert metrics["accuracy_balanced"] == pytest.approx(balanced_accuracy_score(labels, scores.argmax(1)))
    assert metrics["accuracy_majority"] == pytest.approx(np.bincount(labels).max() / 23)


def test_paired_test_is_valid_for_a_probe_with_a_class_of_two():
    generator, gold, rejected = np.random.default_rng(0), (np.arange(20) < 2)[:, None] * 1.0, 0
    for _ in range(200):
        features = generator.normal(size=(2, 20, 30))
        first, second = (
            HeldOutRidge(compute_cosine_kernel([x]), Splits.from_folds(np.arange(20)))
            .predict_deviations(gold.T)
            .T
            for x in features
        )
        rejected += compare_aucs(gold, first, second, trained=True).p <= 0.05
    assert rejected <= 16
