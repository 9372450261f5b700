"""The verdict on a relation or on properties: how well, whether beyond each baseline, and the wording."""

import math
from collections.abc import Sequence

from ..core.formatting import format_baseline_verdict, format_estimate, format_p_value
from ..core.types import Metrics
from ..stats.permutation import SIGNIFICANCE_LEVEL


def describe_auc(metrics: Metrics) -> str:
    """Return a sentence on `auc`. It says "Above chance" only if both the interval and p show that."""
    p = f"p {format_p_value(metrics['p'])}"
    excludes_chance, has_small_p = metrics["auc_low"] > 0.5, metrics["p"] <= SIGNIFICANCE_LEVEL
    if excludes_chance and has_small_p:
        verdict = f"Above chance: {p}"
    elif excludes_chance:
        hint = "Raise dataset.permutations"
        verdict = f"Undecided: the interval excludes 0.5, but {p} is too imprecise. {hint}"
    else:
        reason = f"the interval includes 0.5, and is stricter than the one-sided {p}" if has_small_p else p
        verdict = f"Not shown to be above chance: {reason}"
    return f"{format_estimate(metrics, 'auc')}; chance is 0.5 and the best is 1. {verdict}"


def describe_groups(metrics: Metrics) -> list[str]:
    """Return the line on the groups, or none if the run has no groups."""
    if "grouped_sources" not in metrics:
        return []
    count, baseline = f"{metrics['grouped_sources']:,} sources", metrics["auc_group_baseline"]
    if math.isnan(baseline):
        return [f"Groups: no test, as only {count} have one in dataset.groups"]
    gain = f"{metrics['auc_group_gain']:+.3f}"
    comparison = f"The groups alone get {baseline:.3f} on their {count}, and this run {gain}"
    if baseline <= 0.5:
        comparison = f"The groups alone do not predict the gold of their {count}"
    if math.isnan(metrics["auc_within"]):
        return [f"Nothing can be shown beyond the groups, as the gold does not vary within any. {comparison}"]
    return [f"{_describe_test(metrics, 'within', 'the groups')}. {comparison}"]


def describe_covariates(metrics: Metrics, names: Sequence[str], has_gaps: bool) -> list[str]:
    """Return the line on the covariates with `names`, if any. `has_gaps` marks that some sources lack one."""
    if not names:
        return []
    if math.isnan(metrics["auc_partial"]):
        return ["Covariates: no test, as no source has all of dataset.covariates"]
    line = _describe_test(metrics, "partial", " and ".join(names))
    return [
        line + (f", on the {metrics['covariate_sources']:,} sources that have a value" if has_gaps else "")
    ]


def _describe_test(metrics: Metrics, suffix: str, baseline: str) -> str:
    auc, p = metrics[f"auc_{suffix}"], metrics[f"p_{suffix}"]
    verdict = format_baseline_verdict(baseline, p <= SIGNIFICANCE_LEVEL and auc > 0.5)
    return f"{verdict}: auc_{suffix} {auc:.3f}, p {format_p_value(p)}"
