"""Against the values of `make_own.py`, which every clone has."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulated_studies import draw_ratings
from objectlore import run
from objectlore.affordances.study1 import run_study1
from objectlore.affordances.study2 import run_study2
from tests.references.make_own import HERE, SEEDS
from tests.support import ROOT


@pytest.mark.parametrize("seed", SEEDS)
def test_both_studies_equal_lme4(seed):
    """lme4 1.1-31, on made-up ratings."""
    trials = draw_ratings(18, 24, seed)
    actual = run_study1(trials.drop_duplicates(["item", "condition"]), "a", "b", False) | run_study2(
        trials, "a", "b"
    )
    lme4 = pd.read_csv(HERE / "lme4-fits.csv", index_col="seed").loc[seed].to_dict()
    assert {key: actual[key] for key in lme4} == pytest.approx(lme4, abs=0.01)


@pytest.mark.parametrize(
    ("model", "measure"), [("bert", "masked_target"), ("gpt2", "next_target"), ("gpt2", "surprisal")]
)
def test_real_models_equal_a_plain_forward_pass(model, measure):
    plain = pd.read_csv(HERE / "plain-scores.csv").query("model == @model and measure == @measure")
    if measure == "surprisal":
        scores = run(model, measure, "scenarios", {"dataset.path": ROOT / "examples/scenarios.csv"}).scores
    else:
        scores = run(model, measure, "rooms").scores
    actual = scores.set_index(list(scores.columns[:2])).loc[
        list(zip(plain["row"], plain["column"], strict=True))
    ]
    assert len(actual) >= 6
    np.testing.assert_allclose(actual["score"], plain["score"], rtol=1e-4, atol=1e-5)
