"""The steps that the evaluations of pairs and of trials share."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..core.errors import format_names
from ..core.formatting import format_baseline_verdict, format_p_value
from ..core.template_results import describe_template_range, summarise_templates
from ..core.types import BoolArray, Evaluation, FloatArray, IntArray, Metrics, Scores
from ..relations.controls import Controls
from ..relations.related import list_related_sources
from ..stats.dependence import RELATED_TABLE, build_incidence_matrix
from ..stats.permutation import SIGNIFICANCE_LEVEL
from ..stats.source_jackknife import Estimate, SourceJackknife
from ..stats.verdict import describe_against_chance
from .gold import Judgements
from .reading import MIN_ROWS, validate_size
from .score_table import MAP_TABLE, build_map_table, build_score_table, select_row_scores


@dataclass(frozen=True)
class ScoredRows:
    """The rows of the gold that have scores, and what their tests need."""

    gold: Judgements
    # Of shape (rows,) for pairs, and (rows, 3) for trials.
    values: FloatArray
    # Of shape (sources, sources), if the measure gave one.
    matrix: FloatArray | None
    # A sparse matrix of sources × keys. Sources that share a key have a word in common.
    keys: Any
    related: pd.DataFrame
    trained: bool

    def build_jackknife(self, mask: BoolArray | slice = slice(None)) -> SourceJackknife:
        """Return the jackknife over the rows in `mask`."""
        return SourceJackknife(self.gold.members[mask], self.gold.sources, self.related, self.trained)

    def compute_name_overlaps(self) -> BoolArray:
        """Return a mask of shape (sources, sources), which is True where two names share a word."""
        return np.asarray(((self.keys @ self.keys.T) > 0).toarray())


@dataclass(frozen=True)
class Evaluator(ABC):
    """Evaluates the scores of pairs or of trials, with `controls`."""

    controls: Controls

    metric: ClassVar[str]
    chance: ClassVar[float]

    def evaluate(self, full_gold: Judgements, scores: Scores) -> Evaluation:
        """Return the evaluation on the rows that have `scores`. Raises `ObjectloreError` if too few do."""
        from .figures import get_similarity_figures  # a job that is resumed or refused needs no matplotlib

        rows, valid_mask = self._select_scored_rows(full_gold, scores)
        gold, estimate, jackknife = rows.gold, self.estimate(rows.gold, rows.values), rows.build_jackknife()
        metrics = self.summarise(self.metric, estimate, jackknife) | {f"{self.metric}_chance": self.chance}
        metrics["p"] = self.compute_p_value(rows, estimate, jackknife)
        metrics |= self.compute_ceiling(gold) | self.compute_covariate_metrics(rows)
        if self.controls.groups is not None:
            groups = pd.factorize(self.controls.groups.reindex(gold.sources))[0]  # -1 for no group
            metrics |= self.compute_group_metrics(rows, groups[gold.members])
            metrics["grouped_sources"] = int(np.count_nonzero(groups >= 0))
        by_template = {
            text: self.estimate(gold, select_row_scores(full_gold, values)[valid_mask]).value
            for text, values in scores.by_template.items()
        }
        template_metrics, tables = summarise_templates(by_template, self.metric)
        metrics |= template_metrics | {"sources": len(gold.sources), f"{gold.row_name}s": len(gold.members)}
        metrics["coverage"] = float(valid_mask.mean())
        tables[MAP_TABLE] = build_map_table(gold, rows.values, rows.matrix)
        ceiling_notes = [self.describe_ceiling(metrics)] if f"{self.metric}_ceiling" in metrics else []
        return Evaluation(
            scores=build_score_table(gold, rows.values),
            metrics=metrics,
            figures=get_similarity_figures(gold, rows.values, tables[MAP_TABLE]),
            notes=[*ceiling_notes, *gold.notes],
            left_out=_list_left_out(full_gold, scores.values, valid_mask),
            headline=[self.metric, f"{self.metric}_low", f"{self.metric}_high", "p"],
            findings=self.write_findings(metrics),
            write_findings=self.write_findings,
            units=jackknife.compute_units(estimate, self.metric),
            tables=tables | ({RELATED_TABLE: rows.related} if len(rows.related) else {}),
        )

    def _select_scored_rows(self, full_gold: Judgements, scores: Scores) -> tuple[ScoredRows, BoolArray]:
        values = select_row_scores(full_gold, scores.values)
        valid_mask = np.asarray(~np.isnan(values).reshape(len(values), -1).any(axis=1))
        gold = full_gold.select_rows(valid_mask)
        validate_size("The part of the table that the model knows", gold)
        indices = pd.Index(full_gold.sources).get_indexer(pd.Index(gold.sources))
        matrix = None
        if np.ndim(scores.values) == 2:
            matrix = np.asarray(scores.values, np.float32)[np.ix_(indices, indices)]
        keys = [self.controls.keys[source] for source in gold.sources]
        duplicates = None if scores.duplicates is None else scores.duplicates[indices]
        related = list_related_sources(gold.sources, keys, duplicates)
        # A word in every name makes no pair more similar than another.
        common_keys = set.intersection(*keys)
        incidence = build_incidence_matrix([(key, 1) for key in words - common_keys] for words in keys)
        return ScoredRows(gold, values[valid_mask], matrix, incidence, related, scores.trained), valid_mask

    def summarise(self, key: str, estimate: Estimate, jackknife: SourceJackknife) -> Metrics:
        """Return `estimate` under `key`, with its interval."""
        low, high = self.compute_interval(estimate, jackknife)
        return {key: estimate.value, f"{key}_low": low, f"{key}_high": high}

    def test_control(
        self, suffix: str, rows: ScoredRows, mask: BoolArray, estimate: Estimate | None
    ) -> Metrics:
        """Return the `estimate` from the rows in `mask` as the metric with `suffix`, and its test."""
        key = f"{self.metric}_{suffix}"
        if estimate is None or mask.sum() < MIN_ROWS:
            return dict.fromkeys([key, f"{key}_low", f"{key}_high", f"p_{suffix}"], math.nan)
        jackknife = rows.build_jackknife(mask)
        p = self.compute_jackknife_p(estimate, jackknife)
        return self.summarise(key, estimate, jackknife) | {f"p_{suffix}": p}

    @staticmethod
    @abstractmethod
    def estimate(gold: Judgements, values: FloatArray) -> Estimate:
        """Return the `metric` of the rows' `values`."""

    @abstractmethod
    def compute_interval(self, estimate: Estimate, jackknife: SourceJackknife) -> tuple[float, float]:
        """Return the 95% interval of `estimate`."""

    @abstractmethod
    def compute_jackknife_p(self, estimate: Estimate, jackknife: SourceJackknife) -> float:
        """Return the p-value of a one-sided t test of `estimate` against chance."""

    @abstractmethod
    def compute_p_value(self, rows: ScoredRows, estimate: Estimate, jackknife: SourceJackknife) -> float:
        """Return the p-value for `estimate` exceeding chance, and what the names' shared words would give."""

    @abstractmethod
    def compute_ceiling(self, gold: Judgements) -> Metrics:
        """Return the noise ceiling, or nothing if `gold` does not show how far people agree."""

    @abstractmethod
    def compute_group_metrics(self, rows: ScoredRows, groups: IntArray) -> Metrics:
        """Return the metrics of `groups`, which holds each member's group index or -1."""

    @abstractmethod
    def compute_covariate_metrics(self, rows: ScoredRows) -> Metrics:
        """Return the metrics of the covariates, or nothing if there are none."""

    @abstractmethod
    def describe_covariates(self, metrics: Metrics) -> list[str]:
        """Return the line on the covariates, if there are any."""

    @abstractmethod
    def describe_ceiling(self, metrics: Metrics) -> str:
        """Return the note on the ceiling in `metrics`."""

    def write_findings(self, metrics: Metrics) -> list[str]:
        """Return at most four lines: the headline, the groups, the covariates and the wording."""
        headline = describe_against_chance(metrics, self.metric)
        if metrics[f"{self.metric}_high"] < 0:
            headline += ". The order is reversed, so check dataset.scale"
        return [
            headline,
            *self._describe_groups(metrics),
            *self.describe_covariates(metrics),
            *describe_template_range(metrics, self.metric),
        ]

    def _describe_groups(self, metrics: Metrics) -> list[str]:
        if "grouped_sources" not in metrics:
            return []
        count = f"{metrics['grouped_sources']:,} sources"
        if math.isnan(metrics["p_beyond"]):
            return [f"Groups: no test, as too few rows remain among the {count} in dataset.groups"]
        line = self.describe_test(metrics, "beyond", "the groups")
        if not math.isnan(metrics["p_within"]):
            line += f"; {self._format_test(metrics, 'within')}"
        baseline = metrics[f"{self.metric}_group_baseline"]
        return [f"{line}. The groups alone get {baseline:.3f} on their {count}"]

    def describe_test(self, metrics: Metrics, suffix: str, baseline: str) -> str:
        """Return the verdict of the control with `suffix`, which is named `baseline`."""
        verdict = format_baseline_verdict(baseline, metrics[f"p_{suffix}"] <= SIGNIFICANCE_LEVEL)
        return f"{verdict}: {self._format_test(metrics, suffix)}"

    def _format_test(self, metrics: Metrics, suffix: str) -> str:
        key = f"{self.metric}_{suffix}"
        return f"{key} {metrics[key]:.3f}, p {format_p_value(metrics[f'p_{suffix}'])}"


def _list_left_out(full_gold: Judgements, values: FloatArray, valid_mask: BoolArray) -> list[str]:
    """Return the sources that the model cannot encode or, if it gave no matrix, the unscored trials."""
    if np.ndim(values) == 2:
        return [source for source, row in zip(full_gold.sources, values, strict=True) if np.isnan(row).all()]
    return [format_names(full_gold.sources[i] for i in row) for row in full_gold.members[~valid_mask]]
