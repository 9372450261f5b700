"""The report on runs of similarity."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from objectlore.report.build import build_report
from objectlore.report.collect import collect_runs
from objectlore.report.comparisons import compare_runs
from objectlore.report.sections import build_sections
from tests.similarity.support import VECTORS, build_matrix, list_pairs, list_trials, run_vectors

MATRIX = build_matrix()
# It lacks the first source, and knows nothing of the others.
NOISE = pd.DataFrame(np.random.default_rng(5).normal(size=(13, 8)), VECTORS.index[1:])


def run_both_models(directory, table):
    return [
        run_vectors(directory, table, vectors=vectors, name=name, out=directory / "runs" / name)
        for name, vectors in {"signal": VECTORS, "noise": NOISE}.items()
    ]


def test_pairs_are_compared_on_those_that_both_runs_have(tmp_path):
    signal, noise = run_both_models(tmp_path, list_pairs(MATRIX))
    report = build_report(collect_runs([tmp_path / "runs"])[0])
    (result,) = report.results
    (comparison,) = result.comparisons
    shared = signal.scores.query("a != 's00'")
    expected = spearmanr(shared["gold"], shared["score"]).statistic, noise.metrics["spearman"]
    assert comparison.values == pytest.approx(expected)
    assert (comparison.verdict, comparison.outcome.unit_count) == ("better", 78)
    assert result.section.paired_unit == "pair"

    excess = noise.scores["score"].rank() - noise.scores["gold"].rank()
    (_, [more_similar]), (_, [less_similar]) = result.section.find_mistakes().by_run[comparison.b]
    names = noise.scores["a"].astype(str) + " – " + noise.scores["b"].astype(str)
    assert (more_similar[0], less_similar[0]) == (names[excess.idxmax()], names[excess.idxmin()])
    people = dict(result.section.build_lookup().tables)["people"]
    assert people.loc["s03", "most similar"].startswith(MATRIX["s03"].drop("s03").idxmax())
    assert [len(figures) for figures in report.figures.values()] == [2, 2]
    assert "Mantel" in report.methods[0]


def test_repeated_trials_are_paired_row_by_row(tmp_path):
    trials = pd.concat([list_trials(MATRIX), list_trials(build_matrix(2))], ignore_index=True)
    signal, noise = run_both_models(tmp_path, trials)
    (section,) = build_sections(collect_runs([tmp_path / "runs"])[0])
    (comparison,) = compare_runs(section)
    is_shared = (signal.scores["source"].to_numpy().reshape(-1, 3) != "s00").all(axis=1)
    is_right = signal.scores["score"].to_numpy().reshape(-1, 3).argmax(axis=1) == 2
    assert comparison.values == pytest.approx((is_right[is_shared].mean(), noise.metrics["accuracy"]))
    assert comparison.outcome.unit_count == is_shared.sum()
    assert "the person: " in section.find_mistakes().by_run[comparison.b][0][1][0][0]
