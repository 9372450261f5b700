import math
from types import SimpleNamespace

import mixedlm
import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from scipy import stats

from benchmarks import simulate, simulated_studies
from objectlore import ObjectloreError, run
from objectlore.affordances.ratings import exclude_trials
from objectlore.affordances.study1 import run_study1
from objectlore.data.sources import DATA_DIRECTORY
from objectlore.runs.storage import read_run
from objectlore.stats.mixed import (
    Sample,
    compute_chi2_p_value,
    compute_likelihood_ratio,
    compute_small_sample_p_value,
)
from tests.support import ROOT

COLUMN_SETTINGS = {"measure.column": "given"}


def build_scenarios(items=12):
    generator = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "item": item,
            "condition": name,
            "setting": "It rained.",
            "critical": f"She used a {word} to stay dry.",
            "distinguishing_word": word,
            "central_word": "dry",
            "frequency": generator.normal(4),
            "given": item % 3 + shift + generator.normal(),
        }
        for item in range(items)
        for name, word, shift in (("afforded", "hat", 0), ("nonafforded", "pen", 2))
    )


def build_ratings():
    generator = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "participant": person,
            "item": item,
            "condition": ("afforded", "nonafforded")[(person + item) % 2],
            "rating": 5 - 2 * ((person + item) % 2) + generator.normal(),
        }
        for person in range(8)
        for item in range(12)
    )


def test_effect_and_the_paired_test_are_those_of_a_regression_on_differences():
    frame = build_scenarios()
    wide = frame.pivot(index="item", columns="condition", values=["given", "frequency"])
    score, frequency = (wide[key]["nonafforded"] - wide[key]["afforded"] for key in ("given", "frequency"))
    fit = stats.linregress(frequency, score)
    metrics = run(None, "column", frame, COLUMN_SETTINGS).metrics
    assert metrics["effect/nonafforded"] == pytest.approx(fit.intercept)
    assert metrics["effect_high/nonafforded"] == pytest.approx(
        fit.intercept + stats.t.ppf(0.975, 10) * fit.intercept_stderr
    )
    assert metrics["p/nonafforded"] == pytest.approx(2 * stats.t.sf(fit.intercept / fit.intercept_stderr, 10))
    assert metrics["expected/nonafforded"] == pytest.approx((score > 0).mean())
    lower = run(None, "column", frame, COLUMN_SETTINGS | {"dataset.expect_lower": ["Nonafforded"]}).metrics
    assert lower["expected/nonafforded"] == pytest.approx((score < 0).mean())


def test_scale_of_a_score_changes_no_test():
    rows = build_scenarios().rename(columns={"given": "score"})
    tests = [
        run_study1(rows.assign(score=rows["score"] * scale + 1), "afforded", "nonafforded", False)
        for scale in (1, 1e-5)
    ]
    assert tests[0]["chi2"] == pytest.approx(tests[1]["chi2"], abs=1e-4)


def test_paired_test_keeps_its_level():
    rates = simulate.average_results(
        [simulated_studies.simulate_study1(18, True, seed) for seed in range(200)]
    )
    assert simulate.is_within_bounds(rates, 200), rates


def test_small_sample_p_is_that_of_a_plain_regression():
    x, y = np.random.default_rng(0).normal(size=(2, 9))
    fit = stats.linregress(x, y)
    assert compute_small_sample_p_value(-9 * math.log(1 - fit.rvalue**2), Sample(9, 2)) == pytest.approx(
        fit.pvalue
    )
    assert compute_small_sample_p_value(4, Sample(10**6, 2)) == pytest.approx(
        compute_chi2_p_value(4), rel=1e-4
    )
    assert math.isnan(compute_small_sample_p_value(4, Sample(2, 2)))


def test_whole_sentence_is_not_masked_at_once(tiny_checkpoint):
    frame = build_scenarios(3).assign(distinguishing_word=lambda rows: rows["critical"].str.rstrip("."))
    with pytest.raises(ObjectloreError, match="whole critical sentence"):
        run("hf", "surprisal", frame, {"model.name": tiny_checkpoint("bert")})
    assert len(run("hf", "surprisal", frame, {"model.name": tiny_checkpoint("gpt2")}).scores) == 6


def test_constant_score_has_no_effect():
    metrics = run(
        None,
        "column",
        build_scenarios().assign(given=1.5),
        COLUMN_SETTINGS | {"dataset.ratings": build_ratings()},
    ).metrics
    assert (metrics["chi2/nonafforded"], metrics["p/nonafforded"]) == (0, 1)
    assert math.isnan(metrics["ratings/nonafforded/p_measure"])


def test_condition_that_frequency_determines_gets_no_test():
    frame = build_scenarios()
    metrics = run(
        None, "column", frame.assign(frequency=frame["condition"].str.len()), COLUMN_SETTINGS
    ).metrics
    assert np.isnan([metrics["p/nonafforded"], metrics["chi2/nonafforded"]]).all()


def test_fit_that_does_not_converge_gives_no_p_value(monkeypatch, tmp_path):
    monkeypatch.setattr(
        mixedlm, "lmer", lambda *a, **k: SimpleNamespace(converged=False, deviance=10.0, sigma=1.0)
    )
    result = run(
        None,
        "column",
        build_scenarios(),
        COLUMN_SETTINGS | {"dataset.ratings": build_ratings()},
        out=tmp_path,
    )
    stored = read_run(tmp_path).metrics
    for key in (
        "chi2/nonafforded",
        "ratings/nonafforded/p_measure",
        "ratings/nonafforded/p_condition",
    ):
        assert math.isnan(stored[key])
    assert "did not converge" in repr(result)
    assert math.isnan(
        run(None, "column", build_scenarios(), COLUMN_SETTINGS | {"statistics": "jones2022"}).metrics[
            "p/nonafforded"
        ]
    )


def test_larger_model_that_fits_worse_gives_no_p_value():
    assert math.isnan(compute_chi2_p_value(compute_likelihood_ratio(-100, -100.5)))
    assert compute_chi2_p_value(compute_likelihood_ratio(-100, -98)) == pytest.approx(stats.chi2.sf(4, 1))


def test_condition_that_nobody_rated_gets_no_test():
    rated = build_ratings().query("condition == 'afforded'")
    metrics = run(None, "column", build_scenarios(), COLUMN_SETTINGS | {"dataset.ratings": rated}).metrics
    assert np.isnan([metrics[f"ratings/nonafforded/{key}_measure"] for key in ("p", "chi2", "r2")]).all()


def test_frequencies_from_the_wrong_language_are_rejected():
    frame = (
        build_scenarios()
        .drop(columns=["frequency", "central_word"])
        .assign(
            setting="Es regnet schon den ganzen Tag.",
            critical="Sie nimmt den Regenschirm.",
            distinguishing_word="Regenschirm",
        )
    )
    with pytest.raises(ObjectloreError, match="looks like 'de'"):
        run(None, "column", frame, COLUMN_SETTINGS)
    assert (
        run(None, "column", frame, COLUMN_SETTINGS | {"dataset.language": "de"}).scores["frequency"].min() > 2
    )


def test_variance_explained():
    metrics = run(
        None, "column", build_scenarios(), COLUMN_SETTINGS | {"dataset.ratings": build_ratings()}
    ).metrics
    trials = build_ratings().merge(build_scenarios())
    for name, x in ("measure", trials["given"]), ("condition", trials["condition"] == "afforded"):
        assert metrics[f"ratings/nonafforded/r2_{name}"] == pytest.approx(
            stats.linregress(x, trials["rating"]).rvalue ** 2
        )


def test_trial_exclusions_are_counted():
    usual = [1000, 1100] * 10
    times = {
        "steady": usual,
        "outlier": [*usual, 9000],
        "slow": [*usual, 130_000],
        "absent": [1000] * 7 + [121_000] * 3,
    }
    kept, counts = exclude_trials(
        pd.DataFrame(
            {"participant": name, "rt_ms": t}
            for name, participant_times in times.items()
            for t in participant_times
        )
    )
    assert kept.groupby("participant").size().to_dict() == {"steady": 20, "outlier": 20, "slow": 20}
    assert [counts[f"ratings/excluded_{key}"] for key in ("slow", "outliers", "participants")] == [4, 1, 1]


@pytest.mark.parametrize(
    ("critical", "fault"),
    [("She used a hatpin to stay dry.", "is missing"), ("A hat is a hat to stay dry.", "stands 2 times")],
)
def test_concept_must_occur_once(critical, fault):
    frame = build_scenarios()
    frame.loc[6, "critical"] = critical
    with pytest.raises(ObjectloreError, match=rf"row 8: in item '3' \(afforded\), 'hat' {fault}.*\[hat\]"):
        run(None, "column", frame, COLUMN_SETTINGS)


def test_brackets_mark_the_concept_and_are_not_scored(tiny_checkpoint):
    def run_surprisal(critical):
        frame = build_scenarios(1)
        frame.loc[0, "critical"] = critical
        return run("hf", "surprisal", frame, {"model.name": tiny_checkpoint("gpt2")}).scores["score"][0]

    assert run_surprisal("A [hat] is a hat to stay dry.") == pytest.approx(
        run_surprisal("A hat is dry."), abs=1e-4
    )
    assert run_surprisal("To stay [dry] a [hat] is dry.") == pytest.approx(
        run_surprisal("To stay dry a hat."), abs=1e-4
    )
    assert abs(run_surprisal("A hat is a [hat] to stay dry.") - run_surprisal("A hat is dry.")) > 0.01


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (
            lambda frame: frame[frame["item"] != 5],
            {"dataset.ratings": build_ratings()},
            "item '5' in condition .* is not among",
        ),
        (lambda frame: pd.concat([frame, frame[:1]]), {}, "stands twice"),
        (lambda frame: frame, {"dataset.reference": "control"}, "dataset.reference, now 'control'"),
        (lambda frame: frame, {"dataset.expect_lower": ["nonaforded"]}, "expect_lower has 'nonaforded'"),
        (lambda frame: frame.drop(columns="given"), {}, "no column 'given'"),
    ],
)
def test_bad_scenarios_are_rejected(change, settings, message):
    with pytest.raises(ObjectloreError, match=message):
        run(None, "column", change(build_scenarios()), COLUMN_SETTINGS | settings)


def test_cosines_of_static_vectors(glove):
    vectors = KeyedVectors.load_word2vec_format(glove, no_header=True)
    concepts, sentences = (
        run(
            "vectors", measure, build_scenarios(1).assign(setting="The rain came."), {"model.path": glove}
        ).scores["score"][0]
        for measure in ("cosine_concepts", "cosine_sentences")
    )
    assert concepts == pytest.approx(vectors.distance("hat", "dry"), abs=1e-6)
    words = ["the", "rain", "came"], ["she", "used", "a", "hat", "to", "stay", "dry"]
    assert sentences == pytest.approx(1 - vectors.n_similarity(*words), abs=1e-6)


def test_bundled_scenarios_are_complete_and_balanced():
    result = run(None, "column", "affordances", {"measure.column": "glove_similarity"})
    assert result.scores.groupby("condition")["item"].nunique().to_dict() == dict.fromkeys(
        ("afforded", "nonafforded", "related"), 60
    )
    rows = result.scores.assign(length=result.scores["distinguishing_word"].str.len())
    docs = (ROOT / "docs" / "affordances.md").read_text()
    for column in ("frequency", "length", "score"):
        wide = rows.pivot(index="item", columns="condition", values=column)
        assert stats.ttest_rel(wide["afforded"], wide["nonafforded"]).pvalue > 0.5
        assert (
            f"{wide['afforded'].mean():.2f} | {wide['nonafforded'].mean():.2f} | {wide['related'].mean():.2f}"
            in docs
        )
    assert pd.read_csv(DATA_DIRECTORY / "affordances.csv")["setting"].nunique() == 60
