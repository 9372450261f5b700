"""The ceiling, and the agreement of a run's interval, p and text."""

import numpy as np
import pytest

from objectlore import run
from objectlore.core.types import Scores
from objectlore.relations import metrics as relation_metrics
from objectlore.relations.gold import Gold
from objectlore.relations.verdict import describe_auc
from objectlore.stats.auc import compute_auc, estimate_auc_ceiling
from tests.support import write_toy_relation

INTERVAL_KEYS = ["auc_low", "auc_high", "dcor_low", "dcor_high"]


def test_ceiling_of_pure_noise_is_near_chance():
    """One sample's variance can exceed that of its errors by chance, so the bound is on the mean."""
    samples = np.random.default_rng(0).normal(size=(30, 80, 1))
    ceilings = [estimate_auc_ceiling(gold, np.ones_like(gold)) for gold in samples]
    assert 0.5 <= np.mean(ceilings) < 0.6
    standardised = (samples[0] - samples[0].mean()) / samples[0].std()
    assert estimate_auc_ceiling(standardised, np.ones_like(standardised)) < 0.52


@pytest.mark.parametrize("error", [0.3, 1, 2])
@pytest.mark.parametrize("distribution", ["normal", "skewed", "clustered"])
def test_ceiling_matches_the_auc_of_the_true_values(error, distribution):
    generator, shape = np.random.default_rng(1), (600, 4)
    truth = {
        "normal": generator.normal(size=shape),
        "skewed": generator.gamma(4, 0.5, shape),
        "clustered": generator.choice([-1, 0, 1.5], shape) + generator.normal(0, 0.3, shape),
    }[distribution]
    expected = np.mean([compute_auc(generator.normal(truth, error), truth) for _ in range(20)])
    gold = generator.normal(truth, error)
    gold[generator.random(shape) < 0.2] = np.nan
    assert estimate_auc_ceiling(gold, np.full(shape, error)) == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize(("dataset", "expected"), [("colours", 0.963), ("magnitudes", 0.992)])
def test_ceiling_of_the_bundled_tables(dataset, expected):
    metrics = run(None, "frequency", dataset, {"dataset.permutations": 100}).metrics
    assert metrics["auc_ceiling"] == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("noise", [0.7, 5])
@pytest.mark.parametrize(
    ("measure", "statistics"), [("cosine", "default"), ("ridge", "default"), ("svm", "henlein2022")]
)
def test_intervals_do_not_depend_on_the_permutation_count(tmp_path, measure, statistics, noise):
    settings = write_toy_relation(tmp_path, noise=noise) | {"statistics": statistics}
    few, default = (
        run("vectors", measure, "relations", settings | {"dataset.permutations": count})
        for count in (10, 1000)
    )
    assert [few.metrics[key] for key in INTERVAL_KEYS] == [default.metrics[key] for key in INTERVAL_KEYS]
    assert (few.metrics["auc_low"] > 0.5) == (noise < 1)
    if noise < 1 and statistics == "default":
        assert "Undecided: the interval excludes 0.5, but p 0.091 is too imprecise" in repr(few)


def test_text_interval_and_p_agree():
    generator, borderline_count = np.random.default_rng(0), 0
    for _ in range(150):
        weights = generator.exponential(size=(20, 2)) ** 2
        scores = Scores(
            0.1 * weights + generator.normal(size=weights.shape), trained=generator.random() < 0.3
        )
        gold = Gold([str(i) for i in range(20)], ["a", "b"], weights)
        metrics = relation_metrics.run_auc_test(gold, scores, 1000, seed=0)
        text, excludes_chance = describe_auc(metrics), metrics["auc_low"] > 0.5
        assert ("Above chance" in text) == excludes_chance
        assert metrics["p"] <= 0.05 or not excludes_chance
        if metrics["p"] <= 0.05 and not excludes_chance:
            borderline_count += 1
            assert "the interval includes 0.5" in text
    assert borderline_count > 0
