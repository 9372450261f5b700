"""Whether scores exceed what a source's group, or its covariates, would give without any knowledge."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..core.types import BoolArray, Metrics, Scores
from ..stats.auc import compute_auc, compute_column_aucs, find_varying_columns
from ..stats.auc_test import PermutationTest
from ..stats.confounds import compute_rank_residuals, list_neighbour_blocks, predict_from_groups
from ..stats.dependence import Dependence
from .gold import Gold
from .related import list_related_sources

_GROUP_KEYS = ("auc_within", "p_within", "auc_group_baseline", "auc_group_gain")


@dataclass(frozen=True)
class Controls:
    """The keys that relate sources, and their groups and covariates. Each is indexed by the source."""

    keys: Mapping[str, set[str]] = field(default_factory=dict)
    groups: pd.Series[str | float] | None = None
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)

    def list_related(self, gold: Gold, scores: Scores) -> pd.DataFrame:
        """Return the table of the related sources of `gold`, with those that have one vector in `scores`."""
        keys = [self.keys.get(source, set()) for source in gold.sources]
        return list_related_sources(gold.sources, keys, scores.duplicates)

    def compute_metrics(
        self, gold: Gold, scores: Scores, related: pd.DataFrame, permutation_count: int, seed: int
    ) -> Metrics:
        """Return the metrics of the groups and of the covariates, each over the sources that have them."""

        def select_sources(sources: pd.Index[str]) -> tuple[Gold, Scores, PermutationTest]:
            mask: BoolArray = pd.Index(gold.sources).isin(sources)
            subset = gold.select_sources(mask)
            test = PermutationTest(permutation_count, seed, Dependence(related, subset.sources))
            return subset, Scores(scores.values[mask], trained=scores.trained), test

        metrics: Metrics = {}
        if self.groups is not None:
            metrics |= _compute_group_metrics(self.groups, *select_sources(self.groups.index))
        if len(self.covariates.columns):
            metrics |= _compute_partial_metrics(
                self.covariates, *select_sources(self.covariates.dropna().index)
            )
        return metrics


def _compute_group_metrics(
    groups: pd.Series[str | float], gold: Gold, scores: Scores, test: PermutationTest
) -> Metrics:
    metrics = dict.fromkeys(_GROUP_KEYS, math.nan) | {"grouped_sources": len(gold.sources)}
    if not gold.sources or not find_varying_columns(gold.weights).any():
        return metrics
    weights, indices = gold.weights, pd.factorize(groups[gold.sources])[0]
    metrics["auc_group_baseline"] = baseline = compute_auc(weights, predict_from_groups(weights, indices))
    # Where the groups predict nothing, leaving a source out of its mean puts the baseline below chance.
    metrics["auc_group_gain"] = compute_auc(weights, scores.values) - max(baseline, 0.5)
    if not np.isnan(compute_column_aucs(weights, scores.values, indices)).all():
        metrics["auc_within"] = compute_auc(weights, scores.values, indices)
        metrics["p_within"], _ = test.compute_p_values(weights, scores, indices, indices)
    return metrics


def _compute_partial_metrics(
    covariates: pd.DataFrame, gold: Gold, scores: Scores, test: PermutationTest
) -> Metrics:
    """Return `auc_partial`, its test, and the count of the sources that have all `covariates`.

    A linear fit leaves any curved part of the covariates' effect in both residuals. So the test fits curves,
    and permutes only among neighbours. The largest p over the kinds of neighbour counts.
    """
    metrics = {"auc_partial": 0.5, "p_partial": 1.0, "covariate_sources": len(gold.sources)}
    if not gold.sources:
        return metrics | {"auc_partial": math.nan, "p_partial": math.nan}
    values = covariates.loc[gold.sources].to_numpy()
    gold_residuals, score_residuals = compute_rank_residuals(gold.weights, scores.values, values)
    if find_varying_columns(gold_residuals).any():
        metrics["auc_partial"] = compute_auc(gold_residuals, score_residuals)
    gold_residuals, score_residuals = compute_rank_residuals(gold.weights, scores.values, values, curved=True)
    if find_varying_columns(gold_residuals).any():
        scores, divisions = replace(scores, values=score_residuals), list_neighbour_blocks(values, test.seed)
        metrics["p_partial"] = max(
            test.compute_p_values(gold_residuals, scores, blocks)[0] for blocks in divisions
        )
    return metrics
