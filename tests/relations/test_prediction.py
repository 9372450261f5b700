"""`dataset.predict` and `dataset.train`."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import mahalanobis
from sklearn.covariance import LedoitWolf
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from objectlore import ObjectloreError, run
from objectlore.probes.ridge import HeldOutRidge, compute_cosine_kernel
from objectlore.probes.splits import Splits
from objectlore.report.collect import collect_runs
from tests.support import ROOT, read_wandb_summary, run_cli, write_toy_arguments, write_toy_relation

PROBES = {
    "knn": {},
    "svm": {},
    "sklearn": {"measure.estimator": {"_target_": "sklearn.linear_model.LogisticRegression"}},
    "ffn": {"measure.repeats": 3, "measure.epochs": 20},
    "ridge": {},
    "combined": {},
}
MEASURES = PROBES | {"cosine": {}, "mahalanobis": {}, "spearman": {}, "euclidean": {}}
NEW = [f"s{i}" for i in range(24, 36)]
OBJECTS = "colander loofah spatula shampoo duvet hole-punch saucepan toothpaste armchair pyjamas".split()  # noqa: SIM905


@pytest.fixture
def toy(tmp_path):
    """36 made-up words with their targets, and a function that runs a measure on some of them."""
    settings = write_toy_relation(tmp_path, sources=36, noise=1)
    pairs = pd.read_csv(settings.pop("dataset.path"))

    def run_measure(measure, table, out=None, **overrides):
        merged = (
            settings | MEASURES[measure] | {key.replace("__", "."): value for key, value in overrides.items()}
        )
        return run(
            "vectors",
            measure,
            table,
            merged,
            config_dir=ROOT / "examples/mine" if measure == "euclidean" else None,
            out=out,
        )

    return pairs, run_measure


def pivot_scores(table, sources=None):
    wide = table.pivot(index="source", columns="target", values="score")
    return wide if sources is None else wide.loc[sources]


@pytest.mark.parametrize("measure", MEASURES)
def test_prediction_depends_on_no_other_word_and_leaves_the_run_alone(toy, measure):
    pairs, ask = toy
    result = ask(measure, pairs[:24], dataset__predict=[*NEW[::-1], "unknown"])
    together = result.tables["predictions"]
    assert list(together["source"].unique()) == [*NEW[::-1], "unknown"]
    assert pivot_scores(together).loc["unknown"].isna().all()
    assert "no prediction for 'unknown'" in repr(result)
    assert (pivot_scores(together, NEW).idxmax(axis=1).to_numpy() == pairs["target"][24:]).mean() > 0.6
    alone = ask(measure, pairs[:24], dataset__predict=["s30"])
    np.testing.assert_allclose(
        pivot_scores(alone.tables["predictions"]), pivot_scores(together, ["s30"]), atol=1e-9
    )
    pd.testing.assert_frame_equal(result.scores, ask(measure, pairs[:24]).scores, check_exact=True)


@pytest.mark.parametrize("measure", [pytest.param("combined", marks=pytest.mark.slow), "phrase"])
def test_five_objects_get_the_same_scores_alone_as_among_the_others(measure):
    def predict_words(words):
        return pivot_scores(
            run(
                "gpt2",
                measure,
                "rooms",
                {"dataset.predict": words, "dataset.sample": 20, "dataset.permutations": 9},
            ).tables["predictions"]
        )

    together = predict_words(OBJECTS)
    assert together.idxmax(axis=1)[["saucepan", "shampoo", "pyjamas"]].tolist() == [
        "kitchen",
        "bathroom",
        "bedroom",
    ]
    for word in OBJECTS[:5]:
        np.testing.assert_allclose(predict_words([word]), together.loc[[word]], atol=1e-9)


@pytest.mark.parametrize(
    ("measure", "reference"),
    [("knn", KNeighborsClassifier(5)), ("svm", SVC(kernel="linear")), ("sklearn", LogisticRegression())],
)
def test_classifier_predicts_what_scikit_learn_does(toy, tmp_path, measure, reference):
    pairs, ask = toy
    x = pd.read_csv(tmp_path / "toy.txt", sep=" ", header=None, index_col=0)
    expected = reference.fit(x.loc[pairs["source"][:24]], pairs["target"][:24]).predict(x.loc[NEW])
    actual = pivot_scores(ask(measure, pairs[:24], dataset__predict=NEW).tables["predictions"], NEW)
    assert actual.idxmax(axis=1).tolist() == list(expected)


def test_ridge_predicts_a_new_row_as_it_would_a_held_out_one():
    generator = np.random.default_rng(0)
    kernel, y = compute_cosine_kernel([generator.normal(size=(21, 8))]), generator.dirichlet([1, 1, 1], 21).T
    held_out = HeldOutRidge(kernel, Splits.from_folds(np.arange(21))).predict_deviations(y)[:, -1]
    new = HeldOutRidge(kernel[:, :20], Splits.from_folds(np.arange(20), 1)).predict_proportions(y[:, :20])[
        :, 0
    ]
    trust = (new - held_out) / np.maximum(y[:, :20].mean(axis=1), 1 / 3)
    np.testing.assert_allclose(trust, trust[0])
    assert 0 < trust[0] <= 1


def test_mahalanobis_measures_a_new_word_under_the_tables_covariance(toy, tmp_path):
    pairs, ask = toy
    x = pd.read_csv(tmp_path / "toy.txt", sep=" ", header=None, index_col=0)
    precision = LedoitWolf().fit(x.loc[[*pairs["source"][:6], "t0", "t1", "t2"]]).precision_
    actual = pivot_scores(ask("mahalanobis", pairs[:6], dataset__predict=["s30"]).tables["predictions"])
    assert actual.loc["s30", "t1"] == pytest.approx(
        -mahalanobis(x.loc["s30"], x.loc["t1"], precision), rel=1e-5
    )


@pytest.mark.parametrize("measure", PROBES)
def test_train_gives_new_sources_their_predictions_and_shared_ones_their_held_out_scores(toy, measure):
    pairs, ask = toy
    on_first = ask(measure, pairs[:24], dataset__predict=NEW)
    result = ask(measure, pairs[18:], dataset__train=pairs[:24])
    shared = list(pairs["source"][18:24])
    np.testing.assert_allclose(
        pivot_scores(result.scores, NEW), pivot_scores(on_first.tables["predictions"], NEW), atol=1e-9
    )
    np.testing.assert_allclose(
        pivot_scores(result.scores, shared), pivot_scores(on_first.scores, shared), atol=1e-9
    )
    assert "in both tables (6)" in repr(result)


@pytest.mark.parametrize("measure", ["knn", "ridge"])
def test_transfer_scores_do_not_depend_on_test_gold(toy, measure):
    pairs, ask = toy
    first = ask(measure, pairs[18:], dataset__train=pairs[:24])
    relabelled = pairs.assign(target=pairs["target"].mask(pairs["source"] == "s20", "t0"))
    judged = pairs[18:].assign(
        target=lambda rows: np.roll(rows["target"], 1),
        source=lambda rows: rows["source"].replace("s20", "S20"),
    )
    second = ask(measure, judged, dataset__train=relabelled[:24])
    np.testing.assert_allclose(
        pivot_scores(second.scores, ["S20"]), pivot_scores(first.scores, ["s20"]), atol=1e-9
    )


@pytest.mark.parametrize("overlap", [0, 12])
def test_transfer_finds_nothing_in_noise(toy, overlap):
    pairs, ask = toy
    generator, results = np.random.default_rng(0), []
    for _ in range(30):
        skewed = pairs.assign(target=generator.permutation(["t0"] * 26 + ["t1"] * 10))
        overrides = {"dataset__train": skewed[: 18 + overlap], "dataset__permutations": 99}
        results.append(ask("ridge", skewed[18:], **overrides).metrics)
    assert np.mean([metrics["p"] <= 0.05 for metrics in results]) <= 0.1
    assert np.mean([metrics["auc"] for metrics in results]) == pytest.approx(0.5, abs=0.08)


def test_train_with_other_targets_a_control_and_a_measure_that_learns_nothing(toy, tmp_path):
    pairs, ask = toy
    two = pairs[24:].query("target != 't0'")
    metrics = ask("ridge", two, dataset__train=pairs[:24], measure__control=True).metrics
    assert metrics["auc"] > 0.9 > 0.7 > metrics["auc_control"]
    with pytest.raises(ObjectloreError, match=r"dataset\.train has no target 't0'"):
        ask("ridge", pairs[:24], dataset__train=two)
    assert "dataset.train is unused" in repr(ask("cosine", two, dataset__train=pairs[:24]))
    for size in (21, 24):
        ask("ridge", two, tmp_path / f"runs/{size}", dataset__train=pairs[:size])
    entries, _ = collect_runs([tmp_path / "runs"])
    assert len({entry.title for entry in entries}) == 2
    assert len({entry.labels["dataset"] for entry in entries}) == 1


@pytest.mark.parametrize(
    "content",
    [
        b"s30\ns25\n",
        b"Word\ns30\ns25\n",
        b'\xef\xbb\xbfs30\r\n\r\n"s25"\r\ns30',
        b"id;Source\n1;s30\n2;s25\n",
        b"word,note\ns30,\ns25,rare\n",
        b'{"word": "s30"}\n{"word": "s25"}',
    ],
)
def test_words_may_come_from_a_file(toy, tmp_path, content):
    pairs, ask = toy
    (tmp_path / "words.txt").write_bytes(content)
    table = ask("cosine", pairs[:24], dataset__predict=tmp_path / "words.txt").tables["predictions"]
    assert list(table["source"].unique()) == ["s30", "s25"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "no words"),
        (["s1", " "], "row 2: source is empty"),
        (["s1", np.nan], "dataset.predict"),
        ("colander", r"use dataset\.predict=\[a,b\]"),
        (pd.DataFrame({"a": ["s1"], "b": ["s2"]}), "needs a header row with the columns 'source'"),
    ],
)
def test_bad_words_are_rejected(toy, words, message):
    pairs, ask = toy
    with pytest.raises(ObjectloreError, match=message):
        ask("cosine", pairs, dataset__predict=words)


def test_source_may_be_a_word_of_a_list(toy, tmp_path):
    pairs, ask = toy
    (tmp_path / "words.txt").write_text("s30\nsource\ns25\n")
    table = ask("cosine", pairs[:24], dataset__predict=tmp_path / "words.txt").tables["predictions"]
    assert list(table["source"].unique()) == ["s30", "source", "s25"]


def test_training_table_may_have_its_own_column_names_and_more_targets(toy):
    pairs, ask = toy
    two, training = pairs[24:].query("target != 't0'"), pairs[:24].assign(strength=1.5)
    result = ask("knn", two, dataset__train=training, dataset__columns={"weight": "strength"})
    np.testing.assert_allclose(pivot_scores(result.scores).sum(axis=1), 1)
    assert "trained on the 16 sources" in repr(result)


@pytest.mark.slow
def test_command_writes_and_logs_predictions(tmp_path):
    arguments = [
        *write_toy_arguments(tmp_path),
        "measure=ridge",
        "dataset.predict=[t1,s0]",
        "hydra.run.dir=r",
    ]
    done = run_cli(tmp_path, *arguments, WANDB_MODE="offline")
    assert "t1: t1; s0: t0" in done.stdout
    assert "'s0' was trained on their own gold" in done.stdout
    assert list(pd.read_csv(tmp_path / "r/predictions.csv")) == ["source", "target", "score"]
    logged = read_wandb_summary(next(tmp_path.glob("r/wandb/offline-run-*")))["summary"]
    assert "predictions" in {key.split(".")[0] for key in logged}
