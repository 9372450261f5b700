"""The evaluation of a relation's scores against its gold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from ..core.errors import ObjectloreError, format_names
from ..core.formatting import format_estimate, format_p_value
from ..core.template_results import describe_template_range, summarise_templates
from ..core.types import BoolArray, Evaluation, Figures, FloatArray, Metrics, Scores
from ..stats.accuracy import compute_accuracy_metrics
from ..stats.auc import compute_auc, find_varying_columns
from ..stats.dependence import RELATED_TABLE, Dependence
from ..stats.distance import compute_dcor
from ..stats.intervals import compute_auc_pseudovalues
from .controls import Controls
from .figures import draw_relation_heatmap
from .gold import Gold
from .metrics import (
    compute_ceiling,
    compute_control_metrics,
    compute_dcor_metrics,
    run_auc_test,
    run_dcor_test,
)
from .prediction import build_prediction_table
from .verdict import describe_auc, describe_covariates, describe_groups

_ACCURACIES = ("accuracy", "accuracy_majority", "accuracy_balanced")


@dataclass(frozen=True)
class Evaluator(ABC):
    """Evaluates scores of shape (sources, targets). Its tests draw `permutation_count` permutations."""

    permutation_count: int
    seed: int
    controls: Controls = field(default_factory=Controls)

    headline: ClassVar[tuple[str, ...]]
    # A format string over the metrics, for a run with `measure.control`.
    control_note: ClassVar[str]

    def evaluate(self, full_gold: Gold, scores: Scores) -> Evaluation:
        """Return the evaluation on the sources that have `scores`. Raises `ObjectloreError` if too few do."""
        gold, scores, left_out = _select_scored_sources(full_gold, scores)
        values, related = scores.values, self.controls.list_related(gold, scores)
        metrics = self.compute_metrics(gold, scores, Dependence(related, gold.sources))
        metrics |= self.controls.compute_metrics(gold, scores, related, self.permutation_count, self.seed)
        by_template = {
            text: self.compute_headline(gold, template_values)
            for text, template_values in scores.by_template.items()
        }
        template_metrics, tables = summarise_templates(by_template, self.headline[0])
        metrics |= template_metrics | {"coverage": len(gold.sources) / len(full_gold.sources)}
        score_table = build_prediction_table(gold.sources, gold.targets, values)
        score_table.insert(2, "gold", gold.weights.ravel())
        if scores.predicted_gold is not None:
            score_table["prediction"] = scores.predicted_gold.ravel()
        notes = [*_describe_other_metrics(metrics), *gold.notes]
        if scores.controls:
            notes.append(self.control_note.format_map(metrics))
        return Evaluation(
            scores=score_table,
            metrics=metrics,
            summary=self.build_summary(gold, metrics),
            figures=self.get_figures(gold, values),
            notes=notes,
            left_out=left_out,
            headline=list(self.headline),
            findings=self.write_verdict(metrics),
            write_findings=self.write_verdict,
            tables=tables | ({RELATED_TABLE: related} if len(related) else {}),
            units=self.compute_units(gold, values),
        )

    @abstractmethod
    def compute_metrics(self, gold: Gold, scores: Scores, dependence: Dependence) -> Metrics:
        """Return the metrics of `scores`, which have no NaN."""

    @abstractmethod
    def build_summary(self, gold: Gold, metrics: Metrics) -> pd.DataFrame:
        """Return the table that the run prints."""

    @staticmethod
    @abstractmethod
    def get_figures(gold: Gold, values: FloatArray) -> Figures:
        """Return the run's figures. The report draws them again from the stored scores."""

    def compute_headline(self, gold: Gold, values: FloatArray) -> float:
        """Return the first of the `headline` metrics for `values`."""
        return compute_auc(gold.weights, values)

    def compute_units(self, gold: Gold, values: FloatArray) -> pd.Series[float]:
        """Return `Evaluation.units` for `values`."""
        return compute_source_units(gold, values)

    def write_verdict(self, metrics: Metrics) -> list[str]:
        """Return at most four lines: the headline, the groups, the covariates and the wording."""
        covariates = self.controls.covariates
        return [
            self.describe_headline(metrics),
            *describe_groups(metrics),
            *describe_covariates(metrics, list(covariates.columns), bool(covariates.isna().any(axis=None))),
            *describe_template_range(metrics, self.headline[0]),
        ]

    def describe_headline(self, metrics: Metrics) -> str:
        """Return the sentence that states the first metric and its test."""
        return describe_auc(metrics)


class RelationEvaluator(Evaluator):
    """Evaluates a relation by `auc`, with accuracy and `dcor` beside it."""

    headline: ClassVar[tuple[str, ...]] = ("auc", "auc_low", "auc_high", "p", *_ACCURACIES, "dcor")
    control_note = (
        "on shuffled labels: auc {auc_control:.3f}, accuracy {accuracy_control:.3f}; "
        "selectivity {selectivity:+.3f}"
    )

    def compute_metrics(self, gold: Gold, scores: Scores, dependence: Dependence) -> Metrics:
        metrics, is_above_chance = self._run_tests(gold, scores, dependence)
        metrics |= compute_ceiling(gold) | compute_accuracy_metrics(gold.weights, scores.values, dependence)
        metrics |= compute_dcor_metrics(gold, scores.values, self.permutation_count, self.seed, dependence)
        if not is_above_chance:  # dcor is biased upwards near 0
            metrics["dcor_low"] = 0.0
        return metrics | compute_control_metrics(scores.controls, metrics["accuracy"])

    def _run_tests(self, gold: Gold, scores: Scores, dependence: Dependence) -> tuple[Metrics, bool]:
        """Return `auc` with the p-values, and whether `scores` are above chance."""
        metrics = run_auc_test(gold, scores, self.permutation_count, self.seed, dependence)
        return metrics, metrics["auc_low"] > 0.5

    def build_summary(self, gold: Gold, metrics: Metrics) -> pd.DataFrame:
        return build_target_summary(gold, metrics, ["auc", "p", "dcor"])

    @staticmethod
    def get_figures(gold: Gold, values: FloatArray) -> Figures:
        return {"heatmap.png": partial(draw_relation_heatmap, gold, values)}


class Henlein2022Evaluator(RelationEvaluator):
    """Evaluates a relation as Henlein & Mehler do: by `dcor`, and a test that permutes the scores."""

    headline = ("dcor", "p", "dcor_calibrated", *_ACCURACIES, "auc")

    def _run_tests(self, gold: Gold, scores: Scores, dependence: Dependence) -> tuple[Metrics, bool]:
        metrics, _ = super()._run_tests(gold, scores, dependence)
        p_values, is_above_chance = run_dcor_test(gold, scores.values, self.permutation_count, self.seed)
        return metrics | p_values, is_above_chance

    def build_summary(self, gold: Gold, metrics: Metrics) -> pd.DataFrame:
        return build_target_summary(gold, metrics, ["dcor", "p", "auc"], "all (CONC)")

    def compute_headline(self, gold: Gold, values: FloatArray) -> float:
        return compute_dcor(gold.weights, values)

    def describe_headline(self, metrics: Metrics) -> str:
        return (
            f"{format_estimate(metrics, 'dcor')}; chance is {metrics['dcor_chance']:.3f}. "
            f"By the paper's test, p {format_p_value(metrics['p'])}"
        )


def find_scored_sources(gold: Gold, values: FloatArray) -> BoolArray:
    """Return a mask of the sources without NaN in `values`.

    Raises `ObjectloreError` if there are fewer than two, or if a target has no score: leaving that out would
    change every source's task.
    """
    missing_mask = np.isnan(values)
    if missing_mask.all():
        raise ObjectloreError(
            "The model can read none of the pairs: it knows no source, no target, or not all of a template. "
            "Check their language and spelling."
        )
    if unknown := format_names(np.compress(missing_mask.all(axis=0), gold.targets)):
        raise ObjectloreError(f"The model does not know the target {unknown}. Rename or remove it.")
    valid_mask = ~missing_mask.any(axis=1)
    if valid_mask.sum() < 2:
        raise ObjectloreError(f"The model knows fewer than two of the sources {format_names(gold.sources)}.")
    return np.asarray(valid_mask)


def _select_scored_sources(full_gold: Gold, scores: Scores) -> tuple[Gold, Scores, list[str]]:
    """Return the gold and the scores of the sources that have scores, and the other sources' names."""
    values, shape = np.asarray(scores.values, np.float64), full_gold.weights.shape
    if values.shape not in (shape, (full_gold.weights.size,)):
        raise ObjectloreError(
            f"The measure's scores have the shape {values.shape}, not (sources, targets) = {shape}. If they "
            "have a column for each target vector, pass them through dataset.output.subtract_baselines."
        )
    values = values.reshape(shape)
    if np.isinf(values).any():
        raise ObjectloreError("The measure gave an infinite score, so no correlation can be computed.")
    valid_mask = find_scored_sources(full_gold, values)
    gold, left_out = full_gold.select_sources(valid_mask), full_gold.select_sources(~valid_mask).sources
    if not find_varying_columns(gold.weights).any():
        raise ObjectloreError(
            f"The sources that the model knows all have the same weights, so there is nothing to tell "
            f"apart. It does not know {format_names(left_out)}."
        )
    selected = replace(
        scores,
        values=values[valid_mask],
        by_template={
            text: np.reshape(template_values, shape)[valid_mask]
            for text, template_values in scores.by_template.items()
        },
        predicted_gold=None if scores.predicted_gold is None else scores.predicted_gold[valid_mask],
        duplicates=None if scores.duplicates is None else scores.duplicates[valid_mask],
    )
    return gold, selected, left_out


def _describe_other_metrics(metrics: Metrics) -> list[str]:
    notes = []
    if "accuracy" in metrics:
        notes.append(
            f"{format_estimate(metrics, 'accuracy')}; always giving the majority's answer gets "
            f"{metrics['accuracy_majority']:.3f}; balanced {metrics['accuracy_balanced']:.3f}"
        )
    if "auc_ceiling" in metrics:
        notes.append(f"the raters' disagreement puts the ceiling for auc at {metrics['auc_ceiling']:.3f}")
    return notes


def compute_source_units(gold: Gold, values: FloatArray) -> pd.Series[float]:
    """Return each source's jackknife pseudovalue of `auc`."""
    pseudovalues = compute_auc_pseudovalues(gold.weights, values)
    return pd.Series(pseudovalues, pd.Index(gold.sources, name="source"), name="auc")


def parse_score_table(table: pd.DataFrame) -> tuple[Gold, FloatArray]:
    """Return the gold and the scores in `table`, which has the columns source, target, gold and score."""
    gold, scores = (table.pivot(index="source", columns="target", values=name) for name in ("gold", "score"))
    return Gold(list(gold.index), list(gold.columns), gold.to_numpy()), scores.to_numpy()


def build_target_summary(gold: Gold, metrics: Metrics, keys: list[str], total: str = "all") -> pd.DataFrame:
    """Return the metrics `keys` in a row for each target, and over all targets in a row named `total`."""
    rows = [[target, *(metrics[f"{key}/{target}"] for key in keys)] for target in gold.targets]
    rows.append([total, *(metrics[key] for key in keys)])
    return pd.DataFrame(rows, columns=["target", *keys])
