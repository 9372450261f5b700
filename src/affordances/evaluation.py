"""Both studies for every condition and group, gathered into one evaluation."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.errors import ObjectloreError
from ..core.formatting import make_natural_sort_key
from ..core.progress import track_progress
from ..core.template_results import describe_template_range, summarise_templates
from ..core.types import Evaluation, FloatArray, Metrics
from ..stats.dependence import RELATED_TABLE, Dependence
from .baselines import compute_baseline_metrics, describe_baselines
from .metrics import (
    ACCURACY_KEYS,
    Design,
    compute_expected,
    compute_expected_by_item,
    compute_item_metrics,
    compute_margins,
    compute_normalized_accuracy,
)
from .ratings import Ratings, exclude_trials

_NO_FIT = "no test, as its model did not converge or cannot be estimated from these data"
# The table of each scenario's text and mean rating.
ITEM_TABLE = "scored_items"


def evaluate_scenarios(
    rows: pd.DataFrame,
    design: Design,
    ratings: Ratings | None,
    texts: Sequence[str] = (),
    baselines: Mapping[str, ArrayLike] | None = None,
    by_template: Mapping[str, FloatArray] | None = None,
    per_character: FloatArray | None = None,
) -> Evaluation:
    """Return the evaluation of `rows`, each of which is a scenario with its entry in `texts`.

    `rows` has the columns item, condition and score, and optionally frequency and group. `baselines`,
    `by_template` and `per_character` hold other scores for all the rows.
    """
    from .figures import get_scenario_figures  # a job that is resumed or refused needs no matplotlib

    valid_mask = np.isfinite(rows["score"])
    if not valid_mask.any():
        raise ObjectloreError("The model can read none of the scenarios.")
    scores, conditions = rows[valid_mask].reset_index(drop=True), [design.reference, *design.others]
    trials, counts, rating_notes = (None, {}, []) if ratings is None else _select_trials(ratings, scores)
    metrics = compute_item_metrics(scores, trials, design) | {"coverage": float(valid_mask.mean())} | counts
    if per_character is not None:
        metrics |= compute_normalized_accuracy(scores.assign(score=per_character[valid_mask]), design)
    baseline_scores = {
        name: pd.Series(np.asarray(values)[valid_mask]) for name, values in (baselines or {}).items()
    }
    template_values = {}
    for text, values in (by_template or {}).items():
        margins = compute_margins(scores.assign(score=values[valid_mask]), design)
        template_values[text] = compute_expected(margins)
    template_metrics, tables = summarise_templates(template_values, "expected")
    metrics |= compute_baseline_metrics(scores, baseline_scores, design) | template_metrics
    items = rows[["item", "condition"]].assign(text=list(texts) or "")
    if trials is not None:
        rating_notes += [f"ratings, {name}: {_describe_ratings(metrics, name)}" for name in design.others]
        means = trials.groupby(["item", "condition"], as_index=False)["rating"].mean()
        items = items.merge(means, how="left")
    groups = _compute_group_metrics(scores, trials, baseline_scores, design) if "group" in scores else {}
    for name, group_metrics in groups.items():
        metrics |= {f"group/{name}/{key}": value for key, value in group_metrics.items()}
    tables[ITEM_TABLE] = items
    if design.related is not None and len(design.related):
        tables[RELATED_TABLE] = design.related
    if groups:
        tables["groups"] = pd.DataFrame([{"group": name, **values} for name, values in groups.items()])
    condition_keys = [f"{key}/{name}" for name in design.others for key in (design.tests.headline_key, "p")]
    return Evaluation(
        scores=scores,
        metrics=metrics,
        summary=_build_summary(metrics, groups, design),
        figures=get_scenario_figures(scores.merge(items), metrics, conditions),
        notes=[
            *_describe_metrics(metrics, design, "frequency" in scores),
            *describe_related_items(scores, design, "a concept"),
            *rating_notes,
        ],
        left_out=[f"item {row.item} ({row.condition})" for row in rows[~valid_mask].itertuples()],
        headline=["expected", *ACCURACY_KEYS, *condition_keys],
        findings=_write_verdict(design, metrics),
        write_findings=partial(_write_verdict, design),
        units=compute_expected_by_item(compute_margins(scores, design)),
        tables=tables,
    )


def _compute_group_metrics(
    scores: pd.DataFrame,
    trials: pd.DataFrame | None,
    baselines: Mapping[str, pd.Series[float]],
    design: Design,
) -> dict[str, Metrics]:
    groups = {}
    with track_progress(len(scores), "Testing each group") as advance:
        for name, rows in sorted(
            scores.groupby("group"), key=lambda group: make_natural_sort_key(str(group[0]))
        ):
            group_trials = None if trials is None else trials[trials["group"] == name]
            groups[str(name)] = compute_item_metrics(rows, group_trials, design)
            groups[str(name)] |= compute_baseline_metrics(rows, baselines, design)
            advance(len(rows))
    return groups


def _select_trials(ratings: Ratings, scores: pd.DataFrame) -> tuple[pd.DataFrame, Metrics, list[str]]:
    """Return the trials that remain after the exclusions, with their scores, the counts and the notes."""
    kept, counts = exclude_trials(ratings.trials)
    exclusions = "no rt_ms, so no exclusions"
    if "rt_ms" in ratings.trials:
        exclusions = "excluded {} slow trials, {} outliers and {} people"
    notes = [*ratings.notes, f"{{}} trials by {{}} people; {exclusions}".format(*counts.values())]
    trials = kept.merge(scores, on=["item", "condition"])
    if unscored_count := len(kept) - len(trials):
        notes.append(f"{unscored_count} of those trials are unused, as their scenarios have no score")
    for reason, count in {"blank": ratings.blank_count, **ratings.exclusion_counts}.items():
        counts[f"ratings/excluded_{reason}"] = count
    return trials, counts, [f"ratings: {note}" for note in notes]


def _build_summary(metrics: Metrics, groups: dict[str, Metrics], design: Design) -> pd.DataFrame:
    rows = []
    for group, group_metrics in (*groups.items(), ("(all)", metrics)):
        for name in design.others:
            values = {key: group_metrics[f"{key}/{name}"] for key in design.tests.summary_keys}
            row = {f"against {design.reference}": name, **values}
            rows.append({"group": group, **row, "accuracy": group_metrics["accuracy"]} if groups else row)
    return pd.DataFrame(rows)


def _describe_metrics(metrics: Metrics, design: Design, has_frequency: bool) -> list[str]:
    signs = {name: "lower" if name in design.expect_lower else "higher" for name in design.others}
    directions = (f"{name} scores {sign}" for name, sign in signs.items())
    effect = "difference in score at equal word frequency" if has_frequency else "mean difference in score"
    notes = [
        f"effect: the {effect}, with its 95% interval. p: {design.tests.study1_name}",
        f"expected: the share of items where {', '.join(directions)}; chance is 0.5",
    ]
    if design.expect_lower:
        notes.append(
            f"accuracy leaves out {', '.join(design.expect_lower)}, which dataset.expect_lower expects to "
            f"score below {design.reference}"
        )
    if not has_frequency:
        notes.append("word frequency is not controlled for, as the table has no distinguishing_word")
    return notes + [f"{name}: {_NO_FIT}" for name in design.others if math.isnan(metrics[f"p/{name}"])]


def _write_verdict(design: Design, metrics: Metrics) -> list[str]:
    accuracy = [] if math.isnan(metrics["accuracy"]) else [_describe_accuracy(metrics, design)]
    return [*accuracy, *describe_baselines(metrics), *describe_template_range(metrics, "expected")]


def describe_related_items(scores: pd.DataFrame, design: Design, shared_parts: str) -> list[str]:
    """Return a note on any related items in `scores`. `shared_parts` names what relates them."""
    dependence = Dependence(design.related, list(scores["item"].unique()))
    note = (
        f"items that share {shared_parts} or a cluster are not independent: the "
        f"{dependence.unit_count:,} items count as {dependence.count_independent():,.1f} in the tests. "
        "See related.csv; dataset.cluster_by=item declares them independent"
    )
    return [note] if dependence.has_links else []


def _describe_accuracy(metrics: Metrics, design: Design) -> str:
    value, low, high, chance = (f"{metrics[key]:.3f}" for key in ACCURACY_KEYS)
    distractors = ", ".join(name for name in design.others if name not in design.expect_lower)
    return (
        f"accuracy {value} (95% interval {low} to {high}); chance is {chance}. "
        f"It is how often {design.reference} beats {distractors}"
    )


def _describe_ratings(metrics: Metrics, condition: str) -> str:
    tests = []
    for test, label in ("measure", "score"), ("condition", "then condition"):
        chi2, p, r2 = (metrics[f"ratings/{condition}/{key}_{test}"] for key in ("chi2", "p", "r2"))
        result = f" chi2 {chi2:.2f}, p {p:.2g}, R2 alone {r2:.2f}"
        tests.append(f"{label}: {_NO_FIT}" if math.isnan(p) else label + result)
    return "; ".join(tests)
