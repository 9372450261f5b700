"""Study 2 on small tables, whose likelihoods have local optima."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.small_studies import TOLERANCE, fit_with_objectlore
from objectlore import run
from tests.references.make_own import HERE

LME4_FITS = pd.read_csv(HERE / "lme4-small-studies.csv", index_col="seed")


@pytest.mark.parametrize("seed", LME4_FITS.index)
def test_likelihood_ratios_match_lme4(seed):
    """lme4 1.1-31, with the best of three optimisers."""
    actual, expected = fit_with_objectlore(seed), LME4_FITS.loc[seed].to_numpy()
    np.testing.assert_allclose(2 * np.diff(actual), 2 * np.diff(expected), atol=TOLERANCE)
    np.testing.assert_allclose(actual, expected, atol=TOLERANCE)


def test_small_study_files_match_lme4(shared):
    settings = {
        "measure.column": "given",
        "dataset.path": shared / "cases/small-study-scenarios.csv",
        "dataset.ratings": shared / "cases/small-study-ratings.csv",
    }
    metrics = run(None, "column", "scenarios", settings).metrics
    assert metrics["ratings/nonafforded/chi2_measure"] == pytest.approx(1.2425, abs=TOLERANCE)
    assert metrics["ratings/nonafforded/chi2_condition"] == pytest.approx(24.446, abs=TOLERANCE)
