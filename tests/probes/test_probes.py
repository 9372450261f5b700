"""The probes against scikit-learn, and against leaks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC

from objectlore import ObjectloreError, run
from objectlore.probes.knn import count_knn_votes, find_neighbours
from objectlore.probes.ridge import PENALTY, HeldOutRidge, compute_cosine_kernel
from objectlore.probes.splits import Splits, assign_folds
from objectlore.probes.svm import compute_svm_votes
from objectlore.stats.accuracy import select_best_columns
from tests.support import write_toy_relation, write_vectors

PROBES = {
    "knn": {},
    "svm": {},
    "ffn": {"measure.repeats": 1, "measure.epochs": 20},
    "sklearn": {"measure.estimator": {"_target_": "sklearn.linear_model.RidgeClassifier"}},
    "ridge": {},
    "combined": {},
}
problems = st.tuples(
    st.integers(0, 10**6), st.integers(2, 5), st.sampled_from([None, 3]), st.sampled_from([0.03, 1])
)


def draw_problem(seed, classes, folds, scale):
    generator = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(classes).repeat(2), generator.integers(classes, size=14)])
    x = generator.normal(size=(len(labels), 30)) + 0.5 * generator.normal(size=(classes, 30))[labels]
    return x * scale, labels, classes, assign_folds(labels, folds, seed)


@given(problems)
def test_knn_and_svm_predict_what_scikit_learn_does(arguments):
    x, labels, classes, folds = draw_problem(*arguments)
    for actual, reference in (
        (
            count_knn_votes(find_neighbours(x, Splits.from_folds(folds), 5), labels, classes),
            KNeighborsClassifier(5),
        ),
        (compute_svm_votes(x, labels, classes, Splits.from_folds(folds), 1.0), SVC(kernel="linear")),
    ):
        np.testing.assert_array_equal(
            actual.argmax(1), cross_val_predict(reference, x, labels, cv=PredefinedSplit(folds))
        )


@pytest.mark.parametrize("folds", [None, 4])
def test_ridge_equals_refitting(folds):
    x, labels, classes, folds = draw_problem(1, 3, folds, 1)
    y = np.eye(classes)[labels] * np.linspace(0.5, 1, len(x))[:, None]
    features, split = normalize(StandardScaler().fit_transform(x)), PredefinedSplit(folds)
    ridge = HeldOutRidge(compute_cosine_kernel([x[:, :10], x[:, 10:]]), Splits.from_folds(folds))
    means = ridge.compute_training_means(y.T).T
    np.testing.assert_allclose(means, cross_val_predict(DummyRegressor(), features, y, cv=split), atol=1e-8)
    expected = cross_val_predict(Ridge(PENALTY), features, y, cv=split)
    np.testing.assert_allclose(ridge.predict_deviations(y.T).T + means, expected, atol=1e-8)


@given(st.lists(st.integers(0, 4), min_size=6, max_size=60), st.integers(2, 6), st.integers(0, 99))
def test_folds_are_stratified(labels, count, seed):
    table = pd.crosstab(np.array(labels), assign_folds(np.array(labels), count, seed))
    assert table.shape[1] == count
    assert (table.max(axis=1) - table.min(axis=1)).max() <= 1


def test_tied_vote_is_shared_unless_the_authors_rule_is_asked_for():
    votes = np.array([[2.0, 1, 2]])
    assert select_best_columns(votes).tolist() == [[0.5, 0, 0.5]]
    assert select_best_columns(votes, first_wins=True).tolist() == [[1, 0, 0]]


@pytest.mark.parametrize("measure", PROBES)
def test_sources_own_label_cannot_change_its_scores(tmp_path, measure):
    settings = write_toy_relation(tmp_path, noise=2) | PROBES[measure]
    pairs = pd.read_csv(settings.pop("dataset.path"))
    scores = []
    for target in ("t0", "t1", "t2"):
        pairs.loc[0, "target"] = target
        scores.append(run("vectors", measure, pairs, settings).scores.query("source == 's0'")["score"])
    np.testing.assert_allclose(scores[1:], [scores[0]] * 2, atol=1e-7)


@pytest.mark.parametrize("folds", [None, 4])
@pytest.mark.parametrize("measure", PROBES)
def test_no_probe_is_above_chance_on_shuffled_labels(tmp_path, measure, folds):
    control = {"measure.control": True, "measure.shuffles": 100, "measure.folds": folds}
    metrics = run(
        "vectors", measure, "relations", write_toy_relation(tmp_path) | PROBES[measure] | control
    ).metrics
    # Two standard errors of 2,400 predictions at chance.
    assert metrics["accuracy_control"] < 1 / 3 + 0.02
    assert metrics["accuracy"] > 0.8
    assert metrics["dcor_control"] < 0.3
    assert metrics["selectivity"] == metrics["accuracy"] - metrics["accuracy_control"]
    assert metrics["auc_control"] < 0.52
    assert metrics["p"] <= 0.01


@pytest.mark.parametrize("measure", ["ridge", "combined"])
@pytest.mark.parametrize("sizes", [[10] * 5, [25, 25], [25, 15, 5, 5]])
def test_uninformative_vectors_score_near_chance(tmp_path, measure, sizes):
    """In many dimensions all rows are equally far apart, and only the reversed class counts are left."""
    pairs = pd.DataFrame(
        {"source": [f"s{i}" for i in range(50)], "target": np.repeat(list("abcde")[: len(sizes)], sizes)}
    )
    generator = np.random.default_rng(0)
    vectors = write_vectors(
        tmp_path / "noise.txt", {word: generator.normal(size=5000) for word in [*pairs["source"], *"abcde"]}
    )
    metrics = run("vectors", measure, pairs, {"model.path": vectors}).metrics
    assert metrics["dcor"] < metrics["dcor_chance"] + 0.2
    assert max(metrics[key] for key in ("dcor_calibrated", "dcor/a", "dcor/b")) < 0.45


@pytest.mark.slow
def test_combined_with_a_language_model_has_no_leak():
    metrics = run("gpt2", "combined", "rooms", {"measure.control": True, "measure.shuffles": 40}).metrics
    assert metrics["accuracy_control"] < 0.2 + 0.018
    assert metrics["accuracy"] > 0.6


@pytest.mark.parametrize("measure", PROBES)
def test_order_of_rows_and_targets_changes_nothing(tmp_path, measure):
    settings = write_toy_relation(tmp_path, noise=2.5) | PROBES[measure]
    pairs = pd.read_csv(settings.pop("dataset.path"))
    first, second = (run("vectors", measure, frame, settings) for frame in (pairs, pairs[::-1]))
    pd.testing.assert_frame_equal(first.scores, second.scores, check_exact=True)
    assert first.metrics == second.metrics


@pytest.mark.parametrize("measure", PROBES)
@pytest.mark.parametrize("targets", [["t0"] * 11 + ["t1"], ["t0"] * 10 + ["t1", "t2"]])
def test_target_with_one_source_is_handled(tmp_path, measure, targets):
    settings = {"model.path": write_toy_relation(tmp_path)["model.path"]} | PROBES[measure]
    result = run(
        "vectors",
        measure,
        pd.DataFrame({"source": [f"s{i}" for i in range(12)], "target": targets}),
        settings,
    )
    assert np.isfinite([*result.scores["score"], *result.metrics.values()]).all()


def test_ridge_learns_from_graded_gold(tmp_path):
    settings = write_toy_relation(tmp_path, noise=0.3)
    pairs = pd.read_csv(settings.pop("dataset.path")).assign(weight=0.6)
    second = pairs.assign(target=pairs["target"].map({"t0": "t1", "t1": "t2", "t2": "t0"}), weight=0.35)
    scores = run("vectors", "ridge", pd.concat([pairs, second]), settings).scores
    means = scores.groupby("gold")["score"].mean()
    assert means[0] + 0.1 < means[0.35] < means[0.6] - 0.1


@pytest.mark.parametrize("twin", ["S{}", "s{} zzqx"])
@pytest.mark.parametrize("measure", ["svm", "ridge"])
def test_source_does_not_train_on_its_duplicate(tmp_path, measure, twin):
    generator = np.random.default_rng(0)
    vectors = write_vectors(tmp_path / "noise.txt", {f"s{i}": generator.normal(size=200) for i in range(30)})
    pairs = pd.DataFrame(
        {"source": name.format(i), "target": "abc"[i % 3]} for i in range(30) for name in ("s{}", twin)
    )
    assert run("vectors", measure, pairs, {"model.path": vectors}).metrics["accuracy"] < 0.55


def test_too_many_folds_are_rejected(tmp_path):
    with pytest.raises(ObjectloreError, match="only 24 sources"):
        run("vectors", "svm", "relations", write_toy_relation(tmp_path) | {"measure.folds": 25})
