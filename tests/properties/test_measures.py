"""Properties' measures and metrics, against scikit-learn, SciPy and plain loops."""

import numpy as np
import pandas as pd
import pytest
import wordfreq
from scipy.stats import rankdata, spearmanr, zscore
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import LeaveOneOut

import objectlore
from objectlore import Incompatible, ObjectloreError, run
from objectlore.probes.splits import assign_folds
from objectlore.stats.auc import compute_column_aucs, compute_jackknife_aucs
from tests import fake_endpoint
from tests.support import ROOT, run_report, write_vectors

NORMS = pd.read_csv(ROOT / "examples/norms.csv")
TEMPLATE = {"dataset.template": "The {source} is {target}."}


@pytest.fixture
def toy(tmp_path):
    """A table with gaps, its sources' vectors, and a function that runs a measure on a table."""
    generator = np.random.default_rng(0)
    x = pd.DataFrame(
        generator.normal(size=(44, 6)), [f"s{i:02}" for i in range(40)] + ["large", "small", "soft", "new"]
    )
    table = pd.DataFrame({"large": 100 + 10 * x[0] + generator.normal(size=44), "soft": (x[1] > 0) * 1.0})[
        :40
    ]
    table.iloc[::5, 0], table.iloc[1::7, 1] = np.nan, np.nan
    table = table.dropna(how="all")
    path = write_vectors(tmp_path / "v.txt", dict(zip(x.index, x.to_numpy(), strict=True)))

    def run_measure(measure, frame=table, settings=None, **options):
        defaults = {
            "model.path": path,
            "dataset.path": frame.reset_index(names="word"),
            "dataset.permutations": 99,
        }
        return run("vectors", measure, "properties", defaults | (settings or {}), **options)

    return table, x, run_measure


def pivot_weights(frame):
    return frame.pivot(index="source", columns="target", values="score")


def test_metrics_leave_out_unknown_cells(toy):
    result = toy[2]("cosine")
    large, soft = (group.dropna() for _, group in result.scores.groupby("target"))
    assert list(result.scores) == ["source", "target", "gold", "score"]
    assert result.metrics["auc/soft"] == pytest.approx(roc_auc_score(soft["gold"], soft["score"]))
    assert result.metrics["spearman/large"] == pytest.approx(
        spearmanr(large["gold"], large["score"]).statistic
    )
    gaps = np.subtract.outer(*[large["gold"].to_numpy()] * 2).clip(min=0)
    ordered = np.subtract.outer(*[large["score"].to_numpy()] * 2) > 0
    assert result.metrics["auc/large"] == pytest.approx((gaps * ordered).sum() / gaps.sum())


@pytest.mark.parametrize("seed", range(5))
def test_jackknife_with_unknown_cells_matches_a_reference_loop(seed):
    generator = np.random.default_rng(seed)
    gold, scores = generator.exponential(size=(15, 3)), generator.integers(5, size=(15, 3)).astype(float)
    gold[generator.random(gold.shape) < 0.3] = np.nan
    plain = [compute_column_aucs(np.delete(gold, i, 0), np.delete(scores, i, 0)) for i in range(15)]
    np.testing.assert_allclose(compute_jackknife_aucs(gold, scores), plain)


@pytest.mark.parametrize("complete", [False, True])
def test_ridge_matches_scikit_learn_on_labelled_sources(toy, complete):
    table, x, measured = toy
    table = table.dropna() if complete else table
    result = measured("ridge", table, {"dataset.predict": ["new"]})
    z = (x - x.loc[table.index].mean()) / x.loc[table.index].std()
    z = z.div(np.linalg.norm(z, axis=1), axis=0)
    predictions = result.tables["predictions"].rename(columns={"score": "prediction"})
    scores = pd.concat([result.scores, predictions]).set_index(["source", "target"])
    for (source, target), row in scores.iterrows():
        gold = table[target].dropna().drop(source, errors="ignore")
        ranks = gold.rank()
        rank = Ridge(alpha=1).fit(z.loc[gold.index], ranks).predict(z.loc[[source]])[0]
        if source != "new":
            assert row["score"] == pytest.approx((rank - ranks.mean()) / ranks.std(ddof=0), abs=1e-6)
        expected = np.interp(rank, ranks.sort_values(), gold.sort_values())
        if ranks.min() <= rank <= ranks.max():
            assert row["prediction"] == pytest.approx(expected, abs=1e-4)
        else:
            assert np.sign(row["prediction"] - expected) == np.sign(rank - ranks.mean())
    assert result.metrics["auc"] > 0.9


def test_combined_learns_as_a_kernel_ridge_on_the_layers_cosines_and_their_square(tiny_checkpoint):
    """Reversed gold reverses only the ridge's part, so half the difference is that part."""
    table = NORMS.iloc[:, :1].set_axis(["word"], axis=1).sort_values("word")
    ranks = np.random.default_rng(0).permutation(len(table)) - (len(table) - 1) / 2
    settings = {"model.name": tiny_checkpoint("bert"), "dataset.agreement": False}
    first, second = (
        run(
            "hf", "combined", "properties", settings | {"dataset.path": table.assign(heavy=signed_ranks)}
        ).scores["score"]
        for signed_ranks in (ranks, -ranks)
    )
    layers = [
        zscore(objectlore.load(tiny_checkpoint("bert")).embed(table["word"], layer)) for layer in range(3)
    ]
    cosines = np.average([cosine_similarity(layer) for layer in layers], axis=0, weights=[1, 2, 3])
    kernel = (cosines + cosines**2).astype(float) + 1e6  # a large constant is an intercept with no penalty
    expected = []
    for train, test in LeaveOneOut().split(kernel):
        fit = KernelRidge(kernel="precomputed").fit(kernel[train][:, train], zscore(rankdata(ranks[train])))
        expected += list(fit.predict(kernel[test][:, train]))
    np.testing.assert_allclose((first - second) / 2, expected, atol=1e-4)


def test_skewed_gold_is_learnt_as_well_as_its_logarithm(toy):
    table, _, measured = toy
    plain, skewed = (measured("ridge", frame[["large"]]) for frame in (table, np.exp(table / 3)))
    assert skewed.metrics["spearman"] == pytest.approx(plain.metrics["spearman"])


def test_similarity_is_taken_against_the_opposite(toy):
    table, x, measured = toy
    unit = x.div(np.linalg.norm(x, axis=1), axis=0)
    scores = pivot_weights(measured("cosine", settings={"dataset.opposites": {"large": "small"}}).scores)
    cosines = unit.loc[table.index] @ unit.T
    np.testing.assert_allclose(scores["large"], cosines["large"] - cosines["small"], atol=1e-6)
    np.testing.assert_allclose(scores["soft"], cosines["soft"], atol=1e-6)


def test_probe_learns_from_another_table_and_never_from_a_sources_own_gold(toy):
    table, _, measured = toy
    judged, training = table[20:], table[:25].reset_index(names="word")
    first = measured("combined", judged, {"dataset.train": training, "measure.control": True})
    assert first.metrics["auc"] > 0.85 > first.metrics["auc_control"] + 0.2
    assert pivot_weights(measured("combined", -judged, {"dataset.train": training}).scores).equals(
        pivot_weights(first.scores)
    )


def test_phrase_is_the_sentence_against_its_baselines(tiny_checkpoint):
    settings = {
        "model.name": tiny_checkpoint("gpt2"),
        "dataset.path": NORMS,
        "dataset.opposites": {"heavy": "light"},
    }
    scores = pivot_weights(run("hf", "phrase", "properties", settings | TEMPLATE).scores)
    model = objectlore.load(tiny_checkpoint("gpt2"))

    def score_sentences(word):
        return model.score([f"The {source} is {word}." for source in scores.index])

    neutral = np.mean([score_sentences(word) for word in ("good", "different", "common")], axis=0)
    np.testing.assert_allclose(
        scores["heavy"], zscore(score_sentences("heavy") - score_sentences("light")), atol=1e-6
    )
    np.testing.assert_allclose(scores["sharp"], zscore(score_sentences("sharp") - neutral), atol=1e-6)


@pytest.mark.parametrize("measure", ["phrase", "ask", "combined", "cosine", "frequency"])
def test_property_scores_the_same_alone(tiny_checkpoint, measure):
    model, settings = (
        "hf",
        {"model.name": tiny_checkpoint("gpt2"), "dataset.path": NORMS, "dataset.permutations": 9},
    )
    if measure == "ask":
        model, settings = (
            "chat",
            settings | {"model.name": "fake", "model.url": fake_endpoint.start_chat().url},
        )
    both, alone = (
        pivot_weights(
            run(model, measure, "properties", settings | TEMPLATE | {"dataset.targets": targets}).scores
        )
        for targets in (None, ["heavy"])
    )
    np.testing.assert_allclose(alone["heavy"], both["heavy"], atol=1e-4)
    assert alone["heavy"].nunique() > 10


@pytest.mark.parametrize("kind", ["properties", "relations"])
def test_frequency_takes_its_sign_from_the_other_folds_and_needs_no_model(kind):
    table = NORMS if kind == "properties" else NORMS.fillna(1)
    result = run("hf", "frequency", kind, {"model.name": "no/such-model", "dataset.path": table})
    gold, scores = table.set_index("word"), pivot_weights(result.scores)
    zipf = pd.Series({word: wordfreq.zipf_frequency(word, "en") for word in gold.index})
    classes = np.zeros(len(gold), int) if kind == "properties" else gold.to_numpy().argmax(axis=1)
    folds = assign_folds(classes, 5, 0)
    for target in gold:
        signs = [np.sign(gold[target][folds != fold].corr(zipf)) for fold in folds]
        np.testing.assert_allclose(scores[target], signs * (zipf - zipf.mean()), atol=1e-9)


def test_incompatible_settings_are_explained(toy, tiny_checkpoint):
    with pytest.raises(Incompatible, match=r"holds properties.*measure=combined"):
        toy[2]("svm")
    with pytest.raises(Incompatible, match="cannot learn 'rare'"):
        toy[2]("ridge", toy[0].assign(rare=toy[0]["large"][:2]))
    with pytest.raises(ObjectloreError, match="'tiny', with which 'large' is compared"):
        toy[2]("cosine", settings={"dataset.opposites": {"large": "tiny"}})
    settings = {"model.name": tiny_checkpoint("gpt2"), "dataset.path": NORMS, "dataset.language": "de"}
    with pytest.raises(Incompatible, match=r"dataset\.neutral"):
        run("hf", "phrase", "properties", settings | TEMPLATE)


def test_report_compares_runs_with_unknown_cells(toy, tmp_path):
    for measure in ("ridge", "cosine"):
        toy[2](measure, out=tmp_path / "runs" / measure)
    assert (tmp_path / "runs/ridge/scatter.png").read_bytes().startswith(b"\x89PNG")
    assert run_report(tmp_path, "runs", "--out", "report").returncode == 0
    assert pd.read_csv(tmp_path / "report/comparisons.csv")["p_holm"].min() < 0.05
