"""The report on a relation, whose objects each have a right answer among the targets."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...core.types import Figures, FloatArray
from ...relations.evaluation import RelationEvaluator
from ...relations.gold import Gold
from ...stats.accuracy import compute_row_accuracies, find_row_maxima
from ..report_run import ReportRun
from ..section import Lookup
from ..tables import Cell, Table
from . import properties

_DCOR = (
    "dcor is the distance correlation of score and gold over all pairs, which Henlein & Mehler (2022) call "
    "CONC. It runs from 0 to 1 and has no sign."
)
_REVERSED = "“Reversed” marks scores that run against the gold, for which a large value is no merit."
_MAX_NAMED_TIES = 4


class KindSection(properties.KindSection):
    """The section for a relation."""

    targets_name = "targets"

    def describe_metric(self, metric: str) -> str:
        return f"{_DCOR} {_REVERSED}" if metric == "dcor" else super().describe_metric(metric)

    def build_cell(self, run: ReportRun, metric: str) -> Cell:
        return replace(super().build_cell(run, metric), remarks=_get_reversal_remark(run, metric))

    def build_tables(self) -> list[Table]:
        is_dcor_first = all(run.statistics == "henlein2022" for run in self.runs)
        accuracy = (
            "The share of objects whose best-scored target is the right one, with its 95% interval. "
            "“Majority” is the chance level: what always giving the best single target gets. “Balanced” "
            "weighs all targets alike."
        )
        dcor = f"{_DCOR} Larger is better, and “chance” is its mean on shuffled gold. {_REVERSED}"
        if any(run.record["published_dcor"] is not None for run in self.runs):
            dcor += " “Paper” is their figure, for a run with their settings."
        calibrated = (
            f"{_DCOR} Here all measures' scores are first scaled alike, without the gold. {_REVERSED}"
        )
        title = "distance correlation of the calibrated scores"
        tables = [
            self.build_auc_table(),
            self.build_metric_table("accuracy", "accuracy", "accuracy", accuracy, True),
            self.build_metric_table("calibrated", "dcor_calibrated", title, calibrated, True),
        ]
        title = "distance correlation with the gold"
        dcor_table = self.build_metric_table("dcor", "dcor", title, dcor, collapsed=not is_dcor_first)
        tables.insert(0 if is_dcor_first else 2, dcor_table)
        return [tables[0], self.build_control_table(), *tables[1:]]

    def list_remarks(self, run: ReportRun, metric: str) -> list[str]:
        metrics, remarks = run.metrics, []
        if metric == "dcor" and (published := run.record["published_dcor"]) is not None:
            remarks.append(f"paper {published:.2f}")
        if metric == "dcor" and "dcor_chance" in metrics:
            remarks.append(f"chance {metrics['dcor_chance']:.2f}")
        if metric == "accuracy":
            remarks += [f"{name} {metrics[f'accuracy_{name}']:.2f}" for name in ("majority", "balanced")]
        return [*remarks, *_get_reversal_remark(run, metric), *super().list_remarks(run, metric)]

    def _describe_baselines(self) -> list[str]:
        return []

    def describe_methods(self) -> list[str]:
        sentences = super().describe_methods()
        if any(run.statistics == "henlein2022" for run in self.runs):
            sentences += [_DCOR, "Runs with statistics=henlein2022 use their permutation test of dcor."]
        return sentences

    def build_lookup(self) -> Lookup:
        gold = self.merge_gold()
        rows = zip(gold.index, gold.to_numpy(), strict=True)
        descriptions = {source: [f"Gold: {_format_gold(row, list(gold.columns))}"] for source, row in rows}
        tables = [(run.title, _build_answer_table(*matrices)) for run, matrices in self.matrices.items()]
        return Lookup("A run's answer is the target with its highest score.", tables, descriptions)

    def get_figures(self, run: ReportRun) -> Figures:
        return RelationEvaluator.get_figures(*self.matrices[run])


def _get_reversal_remark(run: ReportRun, metric: str) -> list[str]:
    return ["reversed"] if metric.startswith("dcor") and run.metrics["auc"] < 0.5 else []


def _format_gold(weights: FloatArray, targets: list[str]) -> str:
    named = [i for i in np.argsort(-weights, kind="stable") if weights[i]]
    is_graded = set(weights[named]) != {1}
    return ", ".join(f"{targets[i]} {weights[i]:.2g}" if is_graded else targets[i] for i in named)


def _build_answer_table(gold: Gold, scores: FloatArray) -> pd.DataFrame:
    targets, best = np.array(gold.targets, object), find_row_maxima(scores)
    answers = targets[scores.argmax(axis=1)]
    for row in np.flatnonzero(best.sum(axis=1) > 1):
        tied = targets[best[row]]
        names = ", ".join(tied) if len(tied) <= _MAX_NAMED_TIES else f"{len(tied)} targets"
        answers[row] = f"a tie of {names}"
    accuracies = compute_row_accuracies(gold.weights, scores)
    correct_scores = np.where(find_row_maxima(gold.weights), scores, -np.inf).max(axis=1)
    ranks = 1 + (scores > correct_scores[:, None]).sum(axis=1)
    columns = {
        "answer": answers,
        "is it right?": np.select([np.isclose(accuracies, 1), accuracies > 0], ["right", "in part"], "wrong"),
        "the right target's rank": [f"{rank} of {len(targets)}" for rank in ranks],
    }
    return pd.DataFrame(columns, gold.sources, dtype=object)
