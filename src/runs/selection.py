"""The best of several evaluations of one dataset, with metrics that allow for its choice."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import Incompatible
from ..core.formatting import format_estimate
from ..core.types import Evaluation, Extractor, Metrics, Scores
from ..stats.dependence import RELATED_TABLE, Dependence
from ..stats.selection import analyse_selection

_MIN_UNITS = 3
_MAX_FINDINGS = 4


def select_best(evaluations: Sequence[Evaluation], trained: bool) -> tuple[int, Metrics]:
    """Return the index of the best of `evaluations` by the mean of their `units`, and its corrected metrics.

    `trained` marks the results of probes. Raises `Incompatible` if they share too few units.
    """
    series = [evaluation.units for evaluation in evaluations if evaluation.units is not None]
    if len(series) < len(evaluations) or len(units := pd.concat(series, axis=1).dropna()) < _MIN_UNITS:
        raise Incompatible(f"to allow for choosing the best, the evaluation needs {_MIN_UNITS} or more units")
    metric = get_unit_metric(evaluations[0])
    estimates = np.array([evaluation.metrics[metric] for evaluation in evaluations])
    if np.isnan(estimates).any():
        raise Incompatible(f"the best cannot be chosen, as {metric} cannot be estimated from these data")
    dependence = Dependence(evaluations[0].tables.get(RELATED_TABLE), list(units.index))
    selection = analyse_selection(estimates, units.to_numpy(), dependence, trained)
    return selection.best, selection.correct_metrics(evaluations[selection.best].metrics, metric)


def get_unit_metric(evaluation: Evaluation) -> str:
    """Return the name of the metric that is the mean of the `units` of `evaluation`."""
    name = None if evaluation.units is None else evaluation.units.name
    return str(name or evaluation.headline[0])


def describe_selection(metrics: Metrics, metric: str, best: str, candidates: str) -> str:
    """Return a sentence on `best`, which had the highest `metric` among `candidates`."""
    has_interval = f"{metric}_low" in metrics
    corrected = format_estimate(metrics, metric) if has_interval else f"{metric} {metrics[metric]:.3f}"
    uncorrected = metrics[metric] + metrics["selection_bias"]
    return (
        f"{best} is the best of {candidates}, with {uncorrected:.3f}. Allowing for that choice, {corrected}"
    )


def evaluate_layers(
    model: Extractor, evaluate: Callable[[Extractor], tuple[Scores, Evaluation]]
) -> tuple[Scores, Evaluation]:
    """Return the result of `evaluate` for the best layer of `model`, with all layers' in a table."""
    layers, results = model.layers(), []
    for layer in layers:
        layer_model: Any = copy(model)
        layer_model.layer = layer
        scores, evaluation = evaluate(layer_model)
        results.append((replace(scores, refit=None), evaluation))  # a refit holds a square matrix
    index, metrics = select_best([evaluation for _, evaluation in results], results[0][0].trained)
    scores, best = results[index]
    table = pd.DataFrame([evaluation.metrics for _, evaluation in results])
    table.insert(0, "layer", layers)
    choice = describe_selection(
        metrics, get_unit_metric(best), f"Layer {layers[index]}", f"{len(layers)} layers"
    )
    choice += ". Other estimates are that layer's own, and so optimistic; every p allows for the choice"
    findings = [choice, *(best.write_findings(metrics) if best.write_findings else [])]
    return scores, replace(
        best,
        metrics=metrics | {"best_layer": layers[index]},
        summary=table[["layer", *best.headline]],
        findings=findings[:_MAX_FINDINGS],
        notes=["scores.csv has the best layer's scores", *best.notes],
        tables=best.tables | {"layers": table},
    )
