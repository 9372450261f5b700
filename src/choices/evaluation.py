"""The accuracy on choices. It is that of scenarios, with the correct choice as each item's reference."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..affordances.baselines import compute_baseline_metrics, describe_baselines
from ..affordances.evaluation import ITEM_TABLE, describe_related_items
from ..affordances.metrics import (
    ACCURACY_KEYS,
    Design,
    compute_accuracy,
    compute_item_accuracies,
    compute_item_chances,
    compute_normalized_accuracy,
    compute_pseudovalues,
)
from ..core.errors import ObjectloreError
from ..core.formatting import format_estimate, make_natural_sort_key
from ..core.template_results import describe_template_range, summarise_templates
from ..core.types import Evaluation, Metrics, Scores
from ..stats.dependence import RELATED_TABLE, Dependence
from ..stats.paired_tests import compute_superiority_p
from ..stats.verdict import describe_against_chance

SCORE_COLUMNS = ("item", "choice", "correct", "score", "score_normalized", "group")
_REFERENCE = "correct choice"


def build_condition_names(rows: pd.DataFrame) -> pd.Series[str]:
    """Return the condition of each of `rows`, which have the columns item and correct."""
    numbers = (1 - rows["correct"]).groupby(rows["item"]).cumsum()
    return ("distractor " + numbers.astype(str)).where(rows["correct"] == 0, _REFERENCE)


def build_design(
    rows: pd.DataFrame, related: pd.DataFrame | None = None, strata: Mapping[str, str] | None = None
) -> Design:
    """Return the design for the conditions of `rows`. `related` and `strata` are fields of `Design`."""
    distractors = [name for name in rows["condition"].unique() if name != _REFERENCE]
    return Design(_REFERENCE, distractors, (), related=related, strata=strata)


def evaluate_choices(
    rows: pd.DataFrame,
    scores: Scores,
    design: Design,
    contexts: Mapping[str, str],
    baselines: Mapping[str, ArrayLike],
) -> Evaluation:
    """Return the evaluation of `scores`, which like each of `baselines` have a value for each of `rows`.

    `rows` has the columns item, condition, choice, correct and optionally group. An item with a missing score
    is left out, since it would be easier with fewer choices.
    """
    from .figures import get_choice_figures  # a job that is resumed or refused needs no matplotlib

    rows = rows.assign(score=np.asarray(scores.values, float))
    if scores.per_character is not None:
        rows["score_normalized"] = scores.per_character
    excluded_items = rows.loc[~np.isfinite(rows["score"]), "item"].unique().tolist()
    if (scored := rows[~rows["item"].isin(excluded_items)]).empty:
        raise ObjectloreError(
            "No item has a finite score for every choice. Check their language and spelling."
        )
    metrics = _compute_accuracies(scored, design) | {"coverage": scored["item"].nunique() / len(contexts)}
    accuracies = compute_item_accuracies(scored, design)
    units = compute_pseudovalues(accuracies, design.strata).rename("accuracy")
    metrics["p"] = _compute_p_above_chance(scored, units, design)
    baseline_scores = {name: pd.Series(np.asarray(values)) for name, values in baselines.items()}
    metrics |= compute_baseline_metrics(scored, baseline_scores, design)
    template_values = {
        text: compute_accuracy(scored.assign(score=values[scored.index]), design)["accuracy"]
        for text, values in scores.by_template.items()
    }
    template_metrics, tables = summarise_templates(template_values, "accuracy")
    tables[ITEM_TABLE] = pd.DataFrame({"item": contexts.keys(), "context": contexts.values()})
    if design.related is not None and len(design.related):
        tables[RELATED_TABLE] = design.related
    groups = _compute_group_metrics(scored, design) if "group" in scored else {}
    summary = pd.DataFrame(
        [{"group": name, **values} for name, values in (*groups.items(), ("(all)", metrics))]
    )
    if groups:
        tables["groups"] = summary.iloc[:-1].dropna(axis=1, how="all")
    for name, group_metrics in groups.items():
        metrics |= {f"group/{name}/{key}": value for key, value in group_metrics.items()}
    metrics |= template_metrics
    normalized_key = ["accuracy_normalized"] if "accuracy_normalized" in metrics else []
    return Evaluation(
        scores=scored[[column for column in SCORE_COLUMNS if column in scored]],
        metrics=metrics,
        summary=summary[["group", *ACCURACY_KEYS, *normalized_key, "items"]],
        figures=get_choice_figures(metrics, list(groups)),
        notes=[
            *_describe_metrics(metrics, design),
            *describe_related_items(scored, design, "a context, an answer"),
        ],
        left_out=[f"item {item}" for item in excluded_items],
        headline=[*ACCURACY_KEYS, "p", *normalized_key],
        findings=_format_findings(metrics),
        write_findings=_format_findings,
        units=units,
        tables=tables,
    )


def _compute_accuracies(scored: pd.DataFrame, design: Design) -> Metrics:
    metrics = compute_accuracy(scored, design)
    if "score_normalized" in scored:
        metrics |= compute_normalized_accuracy(scored.assign(score=scored["score_normalized"]), design)
    return metrics | {"items": scored["item"].nunique()}


def _compute_p_above_chance(scored: pd.DataFrame, units: pd.Series[float], design: Design) -> float:
    if len(units) < 2:
        return math.nan
    chances = compute_pseudovalues(compute_item_chances(scored, design), design.strata)
    dependence = Dependence(design.related, list(units.index))
    return compute_superiority_p(units.to_numpy(), chances.to_numpy(), dependence)


def _compute_group_metrics(scored: pd.DataFrame, design: Design) -> dict[str, Metrics]:
    groups = {}
    for name, rows in scored.groupby("group"):
        related = (
            None if design.related is None else design.related[design.related["unit"].isin(rows["item"])]
        )
        groups[str(name)] = _compute_accuracies(rows, build_design(rows, related))
    return {name: groups[name] for name in sorted(groups, key=make_natural_sort_key)}


def _describe_metrics(metrics: Metrics, design: Design) -> list[str]:
    notes = []
    if "accuracy_normalized" in metrics:
        notes.append(f"{format_estimate(metrics, 'accuracy_normalized')}, by the surprisal per character")
    if design.strata is not None:
        notes.append("each accuracy over all items is the mean of the groups' accuracies")
    return notes


def _format_findings(metrics: Metrics) -> list[str]:
    headline = describe_against_chance(metrics, "accuracy")
    return [headline, *describe_baselines(metrics), *describe_template_range(metrics, "accuracy")]
