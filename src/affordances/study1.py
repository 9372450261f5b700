"""Study 1 of Jones et al.: does a model's score differ between a condition and the reference?"""

import math

import numpy as np
import pandas as pd

from ..core.types import FloatArray
from ..stats.dependence import Dependence
from ..stats.mixed import compute_likelihood_ratio, fit_nested_models
from ..stats.paired_tests import run_t_test
from .significance import DEFAULT_TESTS, SignificanceTests

MIN_ITEMS = 3


def select_contrast(data: pd.DataFrame, reference: str, condition: str) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows of both conditions, with `contrast` as 0 or 1, and the covariates that vary in them."""
    rows = data[data["condition"].isin([reference, condition])]
    rows = rows.assign(contrast=(rows["condition"] == condition).astype(float)).reset_index(drop=True)
    return rows, ["frequency"] if rows["frequency"].nunique() > 1 else []


def run_study1(
    scores: pd.DataFrame,
    reference: str,
    condition: str,
    expect_lower: bool,
    tests: SignificanceTests = DEFAULT_TESTS,
    related: pd.DataFrame | None = None,
) -> dict[str, float]:
    """Return the metrics of `condition` against `reference`, with NaN for what cannot be estimated.

    `scores` has the columns item, condition, frequency and score. `expect_lower` reverses the expected
    direction. `related` is the table of the items that are not independent.
    """
    rows, covariates = select_contrast(scores, reference, condition)
    by_item = rows.set_index("item")
    first, second = (by_item.loc[by_item["contrast"] == side, ["score", "frequency"]] for side in (0, 1))
    differences = (second - first).dropna()
    result = dict.fromkeys(("chi2", "p", "effect", "effect_low", "effect_high", "expected"), math.nan)
    result["items"] = len(differences)
    if len(differences) < MIN_ITEMS:
        return result
    signs = np.sign(differences["score"]) * (-1 if expect_lower else 1)
    result["expected"] = float((signs.mean() + 1) / 2)
    if not signs.any():
        return result | {"chi2": 0.0, "p": 1.0, "effect": 0.0, "effect_low": 0.0, "effect_high": 0.0}
    base, full = fit_nested_models(rows, "score", [covariates, [*covariates, "contrast"]], "(1 | item)")
    result["chi2"] = compute_likelihood_ratio(base, full)
    dependence = Dependence(related, list(differences.index))
    result |= _run_paired_test(
        differences["score"].to_numpy(), differences["frequency"].to_numpy(), dependence
    )
    return result | {"p": tests.select_study1_p(result["p"], result["chi2"])}


def _run_paired_test(score: FloatArray, frequency: FloatArray, dependence: Dependence) -> dict[str, float]:
    """Return the t test of the intercept, with the items' differences in `score` regressed on `frequency`.

    It is exact under the mixed model's assumptions, where χ² needs many items. It uses NumPy's
    pseudo-inverse, as importing statsmodels or `scipy.stats` would add 0.8 s to a run.
    """
    design = np.column_stack([np.ones(len(score)), *([frequency] if frequency.any() else [])])
    if np.linalg.matrix_rank(design, 1e-8) < design.shape[1]:
        return {}
    inverse = np.linalg.pinv(design)
    effect, degrees_of_freedom = float(inverse[0] @ score), len(score) - design.shape[1]
    residuals = score - design @ (inverse @ score)
    standard_error = math.sqrt(residuals @ residuals / degrees_of_freedom * (inverse[0] @ inverse[0]))
    if standard_error <= 1e-9 * np.abs(score).max() or not dependence.can_estimate(design.shape[1]):
        return {"effect": effect}
    if dependence.has_links:
        variance = dependence.estimate_coefficient_variance(design, residuals)
        standard_error = math.sqrt(max(standard_error**2, variance))
    test = run_t_test(effect, standard_error, dependence.count_degrees_of_freedom(design.shape[1]))
    return {"p": test.p, "effect": effect, "effect_low": test.low, "effect_high": test.high}
