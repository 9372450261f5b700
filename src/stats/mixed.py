"""Likelihood-ratio tests between linear mixed models, fitted by maximum likelihood.

The likelihood is profiled, so it is a function of `theta` alone: the Cholesky factors of the random effects'
covariances, relative to the residual SD. It often has several local optima, most of them on the boundary
where a variance is 0 or a correlation is ±1, so each model is optimised from several starts.
"""

import math
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc

from ..core.types import FloatArray

_MAX_RANDOM_STARTS = 8
# The limit on random starts × rows for one model. A start takes seconds on a table with more rows than this.
_RANDOM_START_BUDGET = 10_000
# A relative SD below this is on the boundary, and a restart begins at the second value.
_BOUNDARY_SD, _RESTART_SD = 0.01, 0.2
# Deviances that differ by less belong to the same optimum.
_DEVIANCE_TOLERANCE = 1e-4
_MIN_RESIDUAL_SD = 1e-4
_GRADIENT_CONTROL: dict[str, Any] = {"optimizer": "L-BFGS-B", "ftol": 1e-10, "use_analytic_gradient": True}
_FIT_ERRORS = (ValueError, RuntimeError, np.linalg.LinAlgError)
_LOG_LIKELIHOOD_TOLERANCE = 1e-3


def fit_nested_models(
    data: pd.DataFrame, response: str, fixed_effects: Sequence[Sequence[str]], random_effects: str
) -> list[float]:
    """Return the maximum log-likelihood of each model, or NaN if it is not estimable or does not converge.

    `fixed_effects` has each model's predictor columns, which include those of the model before it.
    `random_effects` is the part of the formula that all models share, such as `(1 | item)`.
    """
    # Optimisers stall on columns as small as cosine distances.
    numbers = data[[response, *fixed_effects[-1]]]
    scaled = data.assign(**((numbers - numbers.mean()) / numbers.std()))
    models: list[_MixedModel] = []
    with warnings.catch_warnings(action="ignore"):
        with suppress(*_FIT_ERRORS):
            for predictors in fixed_effects:
                if not _has_full_rank(scaled[[response, *predictors]]):
                    break
                formula = f"{response} ~ {' + '.join(['1', *predictors])} + {random_effects}"
                models.append(_MixedModel(formula, scaled))
        _search_optima(models, len(data))
        log_likelihoods = [model.compute_log_likelihood() for model in models]
    unscaled = [value - len(data) * math.log(numbers[response].std()) for value in log_likelihoods]
    return unscaled + [math.nan] * (len(fixed_effects) - len(models))


def _has_full_rank(columns: pd.DataFrame) -> bool:
    return bool((columns.nunique() > 1).all() and np.linalg.matrix_rank(columns, 1e-6) == columns.shape[1])


class _MixedModel:
    """One model, and the `theta` of the lowest deviance found for it so far."""

    def __init__(self, formula: str, data: pd.DataFrame) -> None:
        import mixedlm

        self._formula, self._data = formula, data
        self._deviance_function = mixedlm.mkLmerDevfun(mixedlm.lFormula(formula, data, REML=False))
        self._is_sd = np.array([lower == 0 for lower, _ in self._deviance_function.get_bounds()])
        self.theta: FloatArray = self._deviance_function.get_start()
        self._deviance = math.inf

    def generate_starts(self, random_count: int) -> list[FloatArray]:
        """Return the library's own start and `random_count` seeded random ones."""
        starts = [self._deviance_function.get_start()]
        generator = np.random.default_rng(list(self._formula.encode()))
        for _ in range(random_count):
            magnitudes = np.exp(generator.uniform(math.log(0.05), math.log(3), len(self._is_sd)))
            starts.append(magnitudes * np.where(self._is_sd, 1, generator.choice([-1, 1], len(self._is_sd))))
        return starts

    def optimise_from(self, starts: Iterable[FloatArray]) -> bool:
        """Keep the best optimum that `starts` lead to. Return whether it is better than the one before."""
        previous_deviance = self._deviance
        for start in starts:
            is_near_optimum = np.allclose(start, self.theta, atol=_BOUNDARY_SD, rtol=0.1)
            if not is_near_optimum or self._deviance_function(start) < self._deviance - _DEVIANCE_TOLERANCE:
                self._descend(start)
        has_improved = self._deviance < previous_deviance - _DEVIANCE_TOLERANCE
        if has_improved and (self.theta[self._is_sd] < _BOUNDARY_SD).any():
            # At an SD of 0 a correlation's sign has no effect, so no gradient can correct a wrong one.
            self._descend(np.where(self._is_sd, np.maximum(self.theta, _RESTART_SD), -self.theta))
        return has_improved

    def _descend(self, start: FloatArray) -> None:
        with suppress(*_FIT_ERRORS):
            result = self._deviance_function.optimizer.optimize(
                start, "L-BFGS-B", options={"ftol": 1e-10}, restart_edge=False, use_analytic_gradient=True
            )
            if result.deviance < self._deviance:
                self.theta, self._deviance = result.theta, result.deviance

    def compute_log_likelihood(self) -> float:
        """Return the log-likelihood of the library's final fit from `theta`, or NaN if that fails."""
        import mixedlm

        # The library's default optimiser is slower, and is the fallback.
        for options in (_GRADIENT_CONTROL, {}):
            control = mixedlm.lmerControl(maxiter=5000, calc_derivs=False, **options)
            with suppress(*_FIT_ERRORS):
                fit = mixedlm.lmer(self._formula, self._data, REML=False, control=control, start=self.theta)
                # With no residual variance left, the likelihood has no maximum.
                if fit.converged and math.isfinite(fit.deviance) and fit.sigma > _MIN_RESIDUAL_SD:
                    return float(-min(fit.deviance, self._deviance) / 2)
        return math.nan


def _search_optima(models: list[_MixedModel], row_count: int) -> None:
    """Optimise each model from its own starts, then from the others' optima until none improves.

    At any `theta`, a model fits at least as well as one nested in it, so no likelihood ratio is negative.
    """
    random_count = min(_MAX_RANDOM_STARTS, _RANDOM_START_BUDGET // row_count)
    for index, model in enumerate(models):
        if index == 0 or random_count > 0:
            model.optimise_from(model.generate_starts(random_count))
        else:
            model.optimise_from([models[index - 1].theta])
    has_improved = True
    while has_improved:
        has_improved = False
        for model in models:
            has_improved |= model.optimise_from([other.theta for other in models if other is not model])


def compute_likelihood_ratio(reduced: float, full: float) -> float:
    """Return χ² from the log-likelihoods of a `reduced` model and a `full` one with one more predictor.

    It is NaN if either is NaN, or if the full model fits worse.
    """
    return max(0.0, 2 * (full - reduced)) if full >= reduced - _LOG_LIKELIHOOD_TOLERANCE else math.nan


def compute_chi2_p_value(chi2: float) -> float:
    """Return the asymptotic p-value of `chi2` with one degree of freedom. It is too low in small samples."""
    return math.erfc(math.sqrt(chi2 / 2))


class Sample(NamedTuple):
    """The observations and the terms of a regression, and how far related observations raise its variance."""

    unit_count: int
    term_count: int
    variance_factor: float = 1.0
    independent_count: float = math.inf


def compute_small_sample_p_value(chi2: float, sample: Sample) -> float:
    """Return the p-value of `chi2` in the regression `sample`, or NaN if that has no degree of freedom.

    There, χ² = unit_count · log(1 + t² / df) exactly.
    """
    unit_count, term_count, variance_factor, independent_count = sample
    if (degrees_of_freedom := min(unit_count, independent_count) - term_count) < 0.5:
        return math.nan
    t_squared = (unit_count - term_count) * math.expm1(min(chi2 / unit_count, 700)) / variance_factor
    return float(betainc(degrees_of_freedom / 2, 0.5, degrees_of_freedom / (degrees_of_freedom + t_squared)))
