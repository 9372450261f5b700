"""The evaluation of each property's scores against its known gold."""

from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from ..core.formatting import format_estimate
from ..core.types import Figures, FloatArray, Metrics, Scores
from ..relations.evaluation import Evaluator, build_target_summary
from ..relations.gold import Gold
from ..relations.metrics import compute_ceiling, index_by_target, run_auc_test
from ..relations.verdict import describe_auc
from ..stats.auc import compute_auc
from ..stats.dependence import Dependence
from ..stats.spearman import (
    compute_column_spearmans,
    compute_spearman,
    compute_spearman_influence,
    compute_spearman_interval,
)
from .figures import draw_scatter_plots


class PropertyEvaluator(Evaluator):
    """Evaluates properties by `auc` and Spearman's correlation."""

    headline: ClassVar[tuple[str, ...]] = ("auc", "auc_low", "auc_high", "p", "spearman")
    control_note = "on shuffled labels: auc {auc_control:.3f}"

    def compute_metrics(self, gold: Gold, scores: Scores, dependence: Dependence) -> Metrics:
        metrics = run_auc_test(gold, scores, self.permutation_count, self.seed, dependence) | compute_ceiling(
            gold
        )
        correlations = compute_column_spearmans(gold.weights, scores.values)
        metrics["spearman"] = float(np.nanmean(correlations))
        metrics |= index_by_target("spearman", gold, correlations)
        if scores.controls:
            metrics["auc_control"] = float(np.mean([compute_auc(*control) for control in scores.controls]))
        return metrics

    def build_summary(self, gold: Gold, metrics: Metrics) -> pd.DataFrame:
        summary = build_target_summary(gold, metrics, ["auc", "p", "spearman"])
        source_counts = [*np.isfinite(gold.weights).sum(axis=0), len(gold.sources)]
        return summary.rename(columns={"target": "property"}).assign(sources=source_counts)

    @staticmethod
    def get_figures(gold: Gold, values: FloatArray) -> Figures:
        return {"scatter.png": partial(draw_scatter_plots, gold, values)}


class SpearmanEvaluator(PropertyEvaluator):
    """Evaluates properties with the mean of Spearman's correlation as the headline."""

    headline = ("spearman", "spearman_low", "spearman_high", "p", "auc")

    def compute_metrics(self, gold: Gold, scores: Scores, dependence: Dependence) -> Metrics:
        metrics = super().compute_metrics(gold, scores, dependence) | {"spearman_chance": 0.0}
        low, high = compute_spearman_interval(gold.weights, scores.values, scores.trained, dependence)
        metrics |= {"spearman_low": low, "spearman_high": high}
        for name, sign in ("frequency", 1), ("length", -1):
            if (values := self.controls.covariates.get(f"word {name}")) is not None:
                baseline = np.broadcast_to(
                    sign * values[gold.sources].to_numpy()[:, None], gold.weights.shape
                )
                metrics[f"spearman_{name}_baseline"] = compute_spearman(gold.weights, baseline)
        return metrics

    def compute_headline(self, gold: Gold, values: FloatArray) -> float:
        return compute_spearman(gold.weights, values)

    def compute_units(self, gold: Gold, values: FloatArray) -> pd.Series[float]:
        pseudovalues = 2 * compute_spearman_influence(gold.weights, values).compute_pseudovalues() - 1
        return pd.Series(pseudovalues, pd.Index(gold.sources, name="source"), name="spearman")

    def describe_headline(self, metrics: Metrics) -> str:
        return f"{format_estimate(metrics, 'spearman')}; chance is 0. {describe_auc(metrics)}"
