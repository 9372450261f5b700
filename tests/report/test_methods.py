"""The methods text names the tests that were done."""

import numpy as np

from benchmarks.simulated_studies import draw_ratings
from objectlore import run
from objectlore.report.collect import collect_runs
from objectlore.report.methods import write_methods
from objectlore.report.sections import build_sections


def test_methods_name_the_inflated_variance_and_the_small_sample_correction(tmp_path):
    trials = draw_ratings(8, 10, seed=0)
    scenarios = trials.drop_duplicates(["item", "condition"])[["item", "condition", "score"]]
    scenarios = scenarios.assign(critical="A text.", noise=np.random.default_rng(0).normal(size=16))
    settings = {
        "dataset.reference": "a",
        "dataset.ratings": trials[["participant", "item", "condition", "rating"]],
    }
    for column in ("score", "noise"):
        run(None, "column", scenarios, settings | {"measure.column": column}, out=tmp_path / column)
    sections = build_sections(collect_runs([tmp_path])[0])
    text = " ".join(write_methods(sections, sections))
    assert text.count("paired t test") == text.count("paired t test with an inflated variance") == 1
    assert "small-sample correction" in text
