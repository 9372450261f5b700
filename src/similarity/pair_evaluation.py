"""The rank correlation between a model's and people's similarities of pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..core.types import FloatArray, IntArray, Metrics
from ..stats.pair_correlation import (
    centre_ranks_in_strata,
    compute_permuted_correlations,
    estimate_partial_spearman,
    estimate_spearman,
    estimate_stratified_spearman,
)
from ..stats.permutation import compute_inflated_p_value, draw_permutations
from ..stats.source_jackknife import Estimate, SourceJackknife
from .ceilings import compute_rating_ceiling
from .evaluation import Evaluator, ScoredRows
from .gold import Judgements


@dataclass(frozen=True)
class PairEvaluator(Evaluator):
    """Evaluates rated pairs by `spearman`. Its test draws `permutation_count` permutations of the sources."""

    permutation_count: int
    seed: int
    # The names of the columns that are covariates.
    pair_covariates: Sequence[str] = ()

    metric: ClassVar[str] = "spearman"
    chance: ClassVar[float] = 0.0

    @staticmethod
    def estimate(gold: Judgements, values: FloatArray) -> Estimate:
        return estimate_spearman(gold.get_similarities(), values)

    def compute_interval(self, estimate: Estimate, jackknife: SourceJackknife) -> tuple[float, float]:
        return jackknife.compute_correlation_interval(estimate)

    def compute_jackknife_p(self, estimate: Estimate, jackknife: SourceJackknife) -> float:
        return jackknife.compute_correlation_p(estimate)

    def compute_p_value(self, rows: ScoredRows, estimate: Estimate, jackknife: SourceJackknife) -> float:
        """Names that share a word are similar under any vectors, so such pairs have their own mean."""
        assert rows.matrix is not None
        gold = rows.gold
        overlaps = rows.compute_name_overlaps()[tuple(gold.members.T)]
        ranks = centre_ranks_in_strata(gold.get_similarities(), overlaps.astype(int))
        permutations = draw_permutations(len(gold.sources), self.permutation_count, self.seed)
        correlations = compute_permuted_correlations(ranks, rows.matrix, gold.members, permutations)
        observed, null = float(correlations[0]), correlations[1:]
        return compute_inflated_p_value(observed, null, jackknife.estimate_permutation_factor(estimate), 0.0)

    def compute_ceiling(self, gold: Judgements) -> Metrics:
        ceiling = None if gold.ratings is None else compute_rating_ceiling(gold.ratings)
        return {} if ceiling is None else {"spearman_ceiling": ceiling}

    def describe_ceiling(self, metrics: Metrics) -> str:
        return f"the raters' disagreement puts the ceiling for spearman at {metrics['spearman_ceiling']:.3f}"

    def compute_group_metrics(self, rows: ScoredRows, groups: IntArray) -> Metrics:
        """Each pair of groups has its own means, so scores that depend only on the groups leave nothing."""
        gold, values = rows.gold.get_similarities(), rows.values
        first, second = np.sort(groups, axis=1).T
        strata, is_grouped = first * (groups.max() + 1) + second, first >= 0
        baseline = math.nan
        if is_grouped.any():
            baseline = estimate_spearman(gold[is_grouped], (first == second)[is_grouped].astype(float)).value
        metrics = {"spearman_group_baseline": baseline}
        for suffix, mask in ("within", is_grouped & (first == second)), ("beyond", is_grouped):
            estimate = None
            if mask.any():
                estimate = estimate_stratified_spearman(gold[mask], values[mask], strata[mask])
            metrics |= self.test_control(suffix, rows, mask, estimate)
        return metrics

    def compute_covariate_metrics(self, rows: ScoredRows) -> Metrics:
        """A source's covariate gives a pair two: the sum and the absolute difference."""
        gold, covariates = rows.gold, list(rows.gold.covariates.values())
        for _, column in self.controls.covariates.loc[gold.sources].items():
            first, second = column.to_numpy()[gold.members.T]
            # Equal sums must tie, whatever their terms.
            covariates += [(first + second).round(9), np.abs(first - second).round(9)]
        if not covariates:
            return {}
        covariates.append(rows.compute_name_overlaps()[tuple(gold.members.T)].astype(float))
        mask, estimate = np.asarray(~np.isnan(np.sum(covariates, axis=0))), None
        if mask.any():
            covariates = [values[mask] for values in covariates]
            estimate = estimate_partial_spearman(gold.get_similarities()[mask], rows.values[mask], covariates)
        return self.test_control("partial", rows, mask, estimate) | {"covariate_pairs": int(mask.sum())}

    def describe_covariates(self, metrics: Metrics) -> list[str]:
        if "p_partial" not in metrics:
            return []
        if math.isnan(metrics["p_partial"]):
            return ["Covariates: no test, as too few pairs have all of dataset.covariates"]
        names = [
            *self.controls.covariates.columns,
            *(f"the column {name!r}" for name in self.pair_covariates),
        ]
        line = self.describe_test(metrics, "partial", f"{', '.join(names)} and shared words")
        has_gaps = metrics["covariate_pairs"] < metrics["pairs"]
        return [
            line + (f", on the {metrics['covariate_pairs']:,} pairs that have a value" if has_gaps else "")
        ]
