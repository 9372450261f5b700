"""A probe does not train on the sources that are related to the one it predicts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from objectlore import ObjectloreError, run
from objectlore.lemmas import find_content_lemmas
from objectlore.probes.knn import count_knn_votes, find_neighbours
from objectlore.probes.ridge import PENALTY, HeldOutRidge, compute_cosine_kernel
from objectlore.probes.splits import Splits, iter_balanced_splits
from objectlore.probes.svm import compute_svm_votes
from tests.probes.test_probes import PROBES
from tests.support import ROOT, write_vectors

FEW_PERMUTATIONS = {"dataset.permutations": 99}


@pytest.mark.parametrize(
    ("first", "second", "language", "is_related"),
    [
        ("toilet seat", "Toilet_lid", "en", True),
        ("screw", "screws", "en", True),
        ("knife", "steak knives", "en", True),
        ("shelf", "shelves", "en", True),
        ("lens", "lenses", "en", True),
        ("Fuß", "Füße", "de", True),
        ("γάτα", "γάτες", "el", True),
        ("bok", "bøker", "no", True),
        ("building", "buildings", "en", True),
        ("bat (1)", "bat (2)", "en", True),
        ("tin can", "can opener", "en", True),
        ("child's chair", "child", "en", True),
        ("bat (1)", "seal (1)", "en", False),
        ("cup of tea", "bar of soap", "en", False),
        ("t-shirt", "t-bone", "en", False),
        ("Haus", "häuser", "de", True),
        ("pomme de terre", "salle de bain", "fr", False),
        ("стол", "столы", "ru", True),
        ("厨房 桌子", "桌子", "zh", True),
        ("ika nla", "ika", "yo", True),
    ],
)
def test_names_are_related_by_the_lemmas_of_their_content_words(first, second, language, is_related):
    assert bool(find_content_lemmas(first, language) & find_content_lemmas(second, language)) == is_related


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([4, 24]), st.booleans())
def test_each_probe_equals_scikit_learn_without_the_related_rows(seed, fold_count, predicts_new):
    generator, labels = np.random.default_rng(seed), np.arange(24) % 3
    x, words = generator.normal(size=(30, 12)), generator.integers(60, size=(30, 2))
    related = (words[:, None, :, None] == words[None, :24, None, :]).any(axis=(2, 3))
    folds, rows = np.arange(24) % fold_count, range(24, 30) if predicts_new else range(24)
    splits = Splits.from_folds(folds, 6 * predicts_new).exclude_related(csr_array(related[: rows.stop]))
    kernel, y = compute_cosine_kernel([x[: rows.stop]], 24), generator.normal(size=24)
    knn = count_knn_votes(find_neighbours(x[: rows.stop], splits, 3), labels, 3)
    svm = compute_svm_votes(x[: rows.stop], labels, 3, splits, 1.0)
    ridge = HeldOutRidge(kernel, splits).predict_deviations(y)
    similarity_to_related = (kernel[:24] * related[:24]).sum(axis=1) - 1
    mean_weights = 1 / (2 + similarity_to_related.clip(min=0))
    for index, row in enumerate(rows):
        train = ~related[row] if predicts_new else ~related[:24][folds == folds[row]].any(axis=0)
        for votes, reference in (knn, KNeighborsClassifier(3)), (svm, SVC(kernel="linear")):
            assert votes[index].argmax() == reference.fit(x[:24][train], labels[train]).predict(x[[row]])[0]
        # A large constant in the kernel is an intercept with no penalty.
        fit = KernelRidge(PENALTY, kernel="precomputed").fit(kernel[:24][train][:, train] + 1e6, y[train])
        expected = fit.predict(kernel[[row]][:, train] + 1e6)[0] - np.average(
            y[train], weights=mean_weights[train]
        )
        assert ridge[index] == pytest.approx(expected, abs=1e-5)


@pytest.fixture
def compounds(tmp_path):
    """30 names of two words with random vectors, in threes that share their first word and their target."""
    generator = np.random.default_rng(0)
    words = [f"{prefix}{i}" for prefix in ("head", "tail", "t") for i in range(30)]
    vectors = write_vectors(tmp_path / "noise.txt", {word: generator.normal(size=100) for word in words})
    table = pd.DataFrame({"source": f"head{i // 3} tail{i}", "target": f"t{i // 3 % 2}"} for i in range(30))
    return table, {"model.path": vectors} | FEW_PERMUTATIONS


def get_source_scores(result, source):
    return result.scores.query("source == @source")["score"].to_numpy()


@pytest.mark.parametrize("design", ["leave-one-out", "folds", "train"])
@pytest.mark.parametrize("measure", ["knn", "svm", "ffn", "ridge", "combined"])
def test_gold_of_related_sources_cannot_change_a_score(compounds, measure, design):
    table, overrides = compounds
    overrides |= PROBES[measure] | {"dataset.compare_templates": False}
    overrides |= {"measure.folds": 3} if design == "folds" else {}
    # Stratified folds follow the gold of a related set's first source, which is the one that is read here.
    changed = table.assign(target=table["target"].mask(table.index.isin([1, 2]), "t1"))
    scores = []
    for gold in table, changed:
        tested, training = (
            (gold[::3], {"dataset.train": gold.drop(gold.index[::3])}) if design == "train" else (gold, {})
        )
        scores.append(get_source_scores(run("vectors", measure, tested, overrides | training), "head0 tail0"))
    np.testing.assert_allclose(*scores, atol=1e-7)


@pytest.mark.parametrize("measure", PROBES)
def test_shared_words_pass_for_knowledge_only_under_plain_leave_one_out(compounds, measure):
    table, overrides = compounds
    overrides |= PROBES[measure] | ({"measure.neighbours": 1} if measure == "knn" else {})
    default = run("vectors", measure, table, overrides)
    plain = run("vectors", measure, table, overrides | {"measure.exclude_related": False})
    assert plain.metrics["auc"] > 0.85
    assert "measure.exclude_related=false" in repr(plain)
    assert "Not shown to be above chance" in repr(default)
    assert "30 of 30 sources have related ones" in repr(default)


def test_papers_experiment_keeps_plain_leave_one_out(compounds):
    table, overrides = compounds
    paper = run("vectors", "svm", table, overrides, experiment="henlein2022")
    plain = run("vectors", "svm", table, overrides | {"measure.exclude_related": False})
    pd.testing.assert_frame_equal(paper.scores, plain.scores)


def test_word_in_most_names_is_rejected_for_a_probe_alone(compounds):
    table, overrides = compounds
    table["source"] = [f"head0 tail{i}" if i < 20 else f"tail{i}" for i in range(30)]
    with pytest.raises(ObjectloreError, match=r"20 of the 30 sources share 'head0'.*exclude_related=false"):
        run("vectors", "ridge", table, overrides)
    assert set(run("vectors", "cosine", table, overrides).tables["related"]["key"]) == {"not head0"}


def test_declared_clusters_are_excluded_and_counted(compounds):
    table, overrides = compounds
    table = table.assign(source=[f"tail{i}" for i in range(30)], family=np.arange(30) // 5)
    result = run(
        "vectors", "ridge", "relations", overrides | {"dataset.path": table, "dataset.cluster_by": "family"}
    )
    assert "30 of 30 sources have related ones" in repr(result)
    assert result.tables["related"].groupby("key").size().to_dict() == {f"family={i}": 5 for i in range(6)}


@pytest.mark.parametrize("dataset", ["parts", "components"])
def test_random_word_vectors_are_at_chance_on_the_bundled_tables(tmp_path, dataset):
    table = pd.read_csv(ROOT / f"src/data/{dataset}.csv")
    words, aucs = sorted({*" ".join([*table["source"], *table["target"]]).split()}), []
    for seed in range(6):
        generator = np.random.default_rng(seed)
        path = write_vectors(tmp_path / f"{seed}.txt", {word: generator.normal(size=50) for word in words})
        aucs.append(run("vectors", "ridge", dataset, {"model.path": path} | FEW_PERMUTATIONS).metrics["auc"])
    assert 0.45 < np.mean(aucs) < 0.55


def test_case_of_the_names_does_not_change_the_folds(compounds):
    table, overrides = compounds
    overrides["measure.folds"] = 3
    mixed = table.assign(source=table["source"].mask(table.index % 2 == 0, table["source"].str.title()))
    mixed["target"] = mixed["target"].replace("t1", "T1")
    for measure, extra in ("ridge", {}), ("ridge", {"measure.exclude_related": False}):
        first, second = (
            run("vectors", measure, frame, overrides | extra).metrics for frame in (table, mixed)
        )
        assert first["auc"] == pytest.approx(second["auc"], abs=1e-9)


@pytest.mark.parametrize("measure", ["ridge", "combined"])
def test_own_value_of_a_property_changes_neither_its_score_nor_its_prediction(compounds, measure):
    _, overrides = compounds
    norms = pd.DataFrame({"word": [f"tail{i}" for i in range(12)], "t0": np.exp(np.arange(12.0))})
    rows = []
    for value in -5.0, 30.0, 1e6:
        norms.loc[4, "t0"] = value
        scores = run("vectors", measure, "properties", overrides | {"dataset.path": norms}).scores
        rows.append(scores.query("source == 'tail4'")[["score", "prediction"]].to_numpy())
    np.testing.assert_allclose(rows[1:], [rows[0]] * 2, rtol=1e-9)


@pytest.fixture
def separable(tmp_path):
    """40 sources in 5 declared clusters, each with both targets, and vectors that give the target away."""
    table = pd.DataFrame({"source": f"s{i:02}", "target": f"t{i % 2}", "family": i // 8} for i in range(40))
    noise = np.random.default_rng(0).normal(0, 0.1, (42, 2))
    vectors = {name: np.eye(2)[i % 2] + noise[i] for i, name in enumerate([*table["source"], "t0", "t1"])}
    settings = {"model.path": write_vectors(tmp_path / "v.txt", vectors), "dataset.cluster_by": "family"}
    return table, settings | FEW_PERMUTATIONS


@pytest.mark.parametrize("folds", [3, 5])
def test_cluster_stays_in_one_fold(separable, folds):
    table, overrides = separable
    assert (
        run(
            "vectors", "svm", "relations", overrides | {"dataset.path": table, "measure.folds": folds}
        ).metrics["auc"]
        == 1
    )


def test_folds_that_leave_nothing_to_train_on_are_rejected(separable):
    table, overrides = separable
    with pytest.raises(ObjectloreError, match="only 0 of 40 sources are left"):
        run("vectors", "svm", "relations", overrides | {"dataset.path": table, "measure.folds": 6})


def test_cluster_reaches_a_training_table_whose_names_have_another_case(separable):
    table, overrides = separable
    overrides["dataset.path"] = table[:16].assign(source=lambda rows: rows["source"].str.upper())
    scores = []
    for target in "t0", "t1":
        table.loc[1, "target"] = target
        result = run(
            "vectors", "ridge", "relations", overrides | {"dataset.train": table[["source", "target"]]}
        )
        scores.append(get_source_scores(result, "S00"))
    np.testing.assert_allclose(*scores, atol=1e-9)


def test_name_that_is_related_to_a_whole_class_leaves_it_in_the_other_fits():
    labels, related = np.repeat([0, 1], [3, 9]), np.eye(12, dtype=bool)
    related[11, :3] = related[:3, 11] = True
    splits = Splits.from_folds(np.arange(12)).exclude_related(csr_array(related))
    assert [mask[:3].sum() for _, mask in iter_balanced_splits(labels, splits, 0)] == [2] * 11 + [0]
