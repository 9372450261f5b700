"""Study 2 of Jones et al.: does a model's score explain what the condition does to people's ratings?"""

import math

import numpy as np
import pandas as pd

from ..stats.dependence import Dependence
from ..stats.mixed import Sample, compute_likelihood_ratio, fit_nested_models
from .significance import DEFAULT_TESTS, SignificanceTests
from .study1 import select_contrast


def run_study2(
    trials: pd.DataFrame,
    reference: str,
    condition: str,
    tests: SignificanceTests = DEFAULT_TESTS,
    related: pd.DataFrame | None = None,
) -> dict[str, float]:
    """Return the tests of the score (`measure`), and then of `condition` against `reference`.

    `trials` has the columns participant, item, condition, rating, frequency and score. `related` lists
    the items that are not independent.
    """
    rows, covariates = select_contrast(trials, reference, condition)
    result = {"trials": float(len(rows))}
    if rows["contrast"].nunique() < 2:
        keys = (f"{key}_{name}" for name in ("measure", "condition") for key in ("chi2", "p", "r2"))
        return result | dict.fromkeys(keys, math.nan)
    base, measure, full = fit_rating_models(rows, covariates, tests)
    # The items limit what is known of the score. For the condition, the participants limit it too.
    participants = Sample(rows["participant"].nunique(), 1 if _is_within_participants(rows) else 2)
    for name, terms, models, samples in (
        ("measure", [*covariates, "score"], (base, measure), []),
        ("condition", [*covariates, "score", "contrast"], (measure, full), [participants]),
    ):
        result[f"chi2_{name}"] = chi2 = compute_likelihood_ratio(*models)
        result[f"p_{name}"] = tests.compute_study2_p(
            chi2, [_build_item_sample(rows, terms, related), *samples]
        )
        column = terms[-1]
        varies = rows[[column, "rating"]].nunique().min() > 1
        result[f"r2_{name}"] = float(rows[column].corr(rows["rating"]) ** 2) if varies else math.nan
    return result


def _build_item_sample(rows: pd.DataFrame, terms: list[str], related: pd.DataFrame | None) -> Sample:
    """Return the items as a sample for the last of `terms`, with the design effect of the `related` ones."""
    items = rows["item"].unique()
    dependence = Dependence(related, list(items))
    if not dependence.has_links:
        return Sample(len(items), len(terms))
    scenarios = rows.groupby(["item", "condition"])[[*terms, "rating"]].mean()
    design, ratings = scenarios[terms].assign(intercept=1.0).to_numpy(), scenarios["rating"].to_numpy()
    inverse = np.linalg.pinv(design)
    # Each scenario's part in the error of that term's coefficient.
    errors = pd.Series(inverse[-2] * (ratings - design @ inverse @ ratings), scenarios.index)
    factor = dependence.estimate_variance_factor(errors.groupby("item").sum()[items].to_numpy(), len(terms))
    return Sample(len(items), len(terms), factor, dependence.count_independent())


def fit_rating_models(rows: pd.DataFrame, covariates: list[str], tests: SignificanceTests) -> list[float]:
    """Return the log-likelihoods with only `covariates`, then with the score, then also with the contrast."""
    rows = rows.assign(scenario=rows.groupby(["item", "condition"]).ngroup().astype(str))
    fixed_effects = [covariates, [*covariates, "score"], [*covariates, "score", "contrast"]]
    random_effects = ["(1 | item)"]
    # All trials of a scenario have the same score, so they are not independent observations of it. The
    # intercept is redundant where a scenario is the same as an item, or as a trial.
    if tests.has_scenario_intercept and rows["item"].nunique() < rows["scenario"].nunique() < len(rows):
        random_effects.append("(1 | scenario)")
    random_effects.append(f"({'1 + contrast' if _is_within_participants(rows) else '1'} | participant)")
    return fit_nested_models(rows, "rating", fixed_effects, " + ".join(random_effects))


def _is_within_participants(rows: pd.DataFrame) -> bool:
    return bool((rows.groupby("participant")["contrast"].nunique() > 1).any())
