"""The accuracy on odd-one-out trials."""

import math
from typing import ClassVar

import numpy as np

from ..core.formatting import format_baseline_verdict, format_p_value
from ..core.types import FloatArray, IntArray, Metrics
from ..stats.permutation import SIGNIFICANCE_LEVEL
from ..stats.source_jackknife import Estimate, SourceJackknife
from .ceilings import compute_trial_ceilings
from .evaluation import Evaluator, ScoredRows
from .gold import Judgements
from .score_table import compute_choice_weights, select_row_scores, split_other_members


class TrialEvaluator(Evaluator):
    """Evaluates trials by `accuracy`. A baseline's odd one out is chosen as a model's is."""

    metric: ClassVar[str] = "accuracy"
    chance: ClassVar[float] = 1 / 3

    @staticmethod
    def estimate(gold: Judgements, values: FloatArray) -> Estimate:
        return _estimate_accuracy(values)

    def compute_interval(self, estimate: Estimate, jackknife: SourceJackknife) -> tuple[float, float]:
        return jackknife.compute_proportion_interval(estimate)

    def compute_jackknife_p(self, estimate: Estimate, jackknife: SourceJackknife) -> float:
        return jackknife.compute_p_above_zero(estimate._replace(value=estimate.value - self.chance))

    def compute_p_value(self, rows: ScoredRows, estimate: Estimate, jackknife: SourceJackknife) -> float:
        """Names that share a word are similar under any vectors, so the run must also exceed that choice."""
        overlap_baseline = _estimate_accuracy(select_row_scores(rows.gold, rows.compute_name_overlaps()))
        p_overlap = jackknife.compute_p_above_zero(estimate.subtract(overlap_baseline))
        return max(self.compute_jackknife_p(estimate, jackknife), p_overlap)

    def compute_ceiling(self, gold: Judgements) -> Metrics:
        bounds = compute_trial_ceilings(gold.members)
        return {} if bounds is None else {"accuracy_agreement": bounds[0], "accuracy_ceiling": bounds[1]}

    def describe_ceiling(self, metrics: Metrics) -> str:
        return (
            f"the ceiling for accuracy is between {metrics['accuracy_agreement']:.3f}, how often a person "
            f"agrees with the others' majority, and {metrics['accuracy_ceiling']:.3f}"
        )

    def compute_group_metrics(self, rows: ScoredRows, groups: IntArray) -> Metrics:
        """The groups decide a trial in which exactly two sources share one."""
        first, second = split_other_members(groups)
        same_group = (first == second).astype(float)  # (trials, 3)
        is_grouped, pair_counts = (groups >= 0).all(axis=1), same_group.sum(axis=1)
        baseline = _estimate_accuracy(same_group[is_grouped]).value if is_grouped.any() else math.nan
        metrics = {"accuracy_group_baseline": baseline}
        for suffix, mask in (
            ("within", is_grouped & (pair_counts == 3)),
            ("beyond", is_grouped & (pair_counts != 1)),
        ):
            estimate = _estimate_accuracy(rows.values[mask]) if mask.any() else None
            metrics |= self.test_control(suffix, rows, mask, estimate)
        return metrics

    def compute_covariate_metrics(self, rows: ScoredRows) -> Metrics:
        """A covariate's baseline takes the two sources with the nearest values as the most similar pair."""
        metrics, estimate, jackknife = {}, _estimate_accuracy(rows.values), rows.build_jackknife()
        columns = self.controls.covariates.loc[rows.gold.sources].to_numpy().T
        for name, column in zip(self._list_covariates(), columns, strict=True):
            first, second = split_other_members(column[rows.gold.members])
            baseline = _estimate_accuracy(-np.abs(first - second).round(9))
            metrics[f"accuracy_{name}_baseline"] = baseline.value
            metrics[f"p_{name}"] = jackknife.compute_p_above_zero(estimate.subtract(baseline))
        return metrics

    def _list_covariates(self) -> list[str]:
        """Return the last word of each covariate's name, such as `frequency`, which its metrics have."""
        return [name.split()[-1] for name in self.controls.covariates.columns]

    def describe_covariates(self, metrics: Metrics) -> list[str]:
        if not (names := self._list_covariates()):
            return []
        p_values = [metrics[f"p_{name}"] for name in names]
        is_beyond = max(*p_values, metrics["p"]) <= SIGNIFICANCE_LEVEL
        parts = [
            f"{name} alone gets {metrics[f'accuracy_{name}_baseline']:.3f}, p {format_p_value(p)}"
            for name, p in zip(names, p_values, strict=True)
        ]
        baseline = " and ".join(self.controls.covariates.columns)
        return [f"{format_baseline_verdict(baseline, is_beyond)}: {'; '.join(parts)}"]


def _estimate_accuracy(values: FloatArray) -> Estimate:
    return Estimate.from_mean(compute_choice_weights(values)[:, 2])
