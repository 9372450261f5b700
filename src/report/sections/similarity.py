"""The report on similarity: rated pairs or odd-one-out trials."""

import math
from functools import cached_property

import numpy as np
import pandas as pd

from ...core.formatting import format_p_value
from ...core.types import BoolArray, Figures, FloatArray
from ...similarity.figures import get_similarity_figures
from ...similarity.gold import Judgements
from ...similarity.pair_evaluation import PairEvaluator
from ...similarity.reading import MIN_ROWS
from ...similarity.score_table import MAP_TABLE, build_matrix, compute_choice_weights, parse_score_table
from ...similarity.trial_evaluation import TrialEvaluator
from ...stats.auc import compute_centred_ranks
from ...stats.source_jackknife import Estimate, SourceJackknife
from ..report_run import ReportRun
from ..section import MAX_MISTAKES, UNTESTED, Lookup, Mistakes, PairedResult, PairedTest, Section, UnitSet
from ..tables import Cell, Table, floor_coverage, get_name_cells

_DEFINITIONS = {
    "spearman": "For similarity, spearman is the rank correlation between the model's and people's values of "
    "the pairs.",
    "accuracy": "For odd-one-out trials, accuracy is the proportion in which the model chooses the source "
    "that the person chose; tied sources share the 1.",
}
_TESTS = {
    "spearman": "Its p-value is from a one-sided Mantel test, which permutes whole sources, and in which "
    "pairs of names that share a word have their own mean.",
    "accuracy": "Its p-value is from one-sided t tests with that variance, against chance and against "
    "choosing by the words that names share.",
}
# For each column of the table of controls: the suffixes of its metric and of its p-value.
_CONTROLS = {
    "groups alone": ("group_baseline", None),
    "within groups": ("within", "within"),
    "beyond groups": ("beyond", "beyond"),
    "beyond covariates": ("partial", "partial"),
    "frequency baseline": ("frequency_baseline", "frequency"),
    "length baseline": ("length_baseline", "length"),
    "definition baseline": ("definition_baseline", "definition"),
    "people's agreement": ("agreement", None),
    "ceiling": ("ceiling", None),
}
_NEIGHBOUR_COUNT = 3


class KindSection(Section):
    """The section for similarity."""

    @cached_property
    def _rows(self) -> dict[ReportRun, tuple[Judgements, FloatArray]]:
        return {run: parse_score_table(run.read_scores()) for run in self.runs}

    @property
    def _gold(self) -> Judgements:
        return self._rows[self.best_covered_run][0]

    @property
    def paired_unit(self) -> str:
        return self._gold.row_name

    def describe_metric(self, metric: str) -> str:
        return _DEFINITIONS.get(metric, "")

    def describe_size(self) -> str:
        return f"{len(self._gold.members):,} {self._gold.row_name}s of {len(self._gold.sources):,} sources"

    def describe(self) -> str:
        return f"There are {self.describe_size()}. {super().describe()}"

    def describe_methods(self) -> list[str]:
        interval = "Its 95% interval is from a jackknife that leaves out one source at a time."
        return [f"{_DEFINITIONS[self.metric]} {interval} {_TESTS[self.metric]}"]

    def describe_paired_test(self) -> str:
        return f"a two-sided jackknife t test over sources, on the {self.paired_unit}s that both have"

    def build_tables(self) -> list[Table]:
        headline_rows, control_rows = [], []
        for run in self.runs:
            remarks = [f"p {format_p_value(run.metrics['p'])}"]
            remarks += [f"coverage {floor_coverage(run.coverage):.0%}"] if run.coverage < 1 else []
            cell = Cell.from_metrics(run.metrics, self.metric, ".3f", remarks)
            headline_rows.append(get_name_cells(run) | {self.metric: cell})
            if cells := self._build_control_cells(run):
                control_rows.append(get_name_cells(run) | cells)
        note = f"{_DEFINITIONS[self.metric]} Brackets hold 95% intervals, and p is for being above chance."
        control_note = (
            f"Each value is a {self.metric}. Under a baseline, p is for the run exceeding it; elsewhere, "
            "for being above chance. The ceiling is the most that people's own disagreement allows."
        )
        return [
            Table(self.metric, self.metric, headline_rows, note),
            Table("controls", "controls", control_rows, control_note),
        ]

    def _build_control_cells(self, run: ReportRun) -> dict[str, Cell]:
        cells = {}
        for column, (suffix, p_suffix) in _CONTROLS.items():
            if not math.isnan(run.metrics.get(key := f"{self.metric}_{suffix}", math.nan)):
                remarks = [f"p {format_p_value(run.metrics[f'p_{p_suffix}'])}"] if p_suffix else []
                cells[column] = Cell.from_metrics(run.metrics, key, ".3f", remarks)
        return cells

    @cached_property
    def _row_keys(self) -> dict[ReportRun, pd.MultiIndex]:
        """For each run, its rows' sorted keys: their sources, and their position among equal rows."""
        sources = pd.Index(sorted({source for gold, _ in self._rows.values() for source in gold.sources}))
        keys = {}
        for run, (gold, _) in self._rows.items():
            members = sources.get_indexer(pd.Index(gold.sources))[gold.members]
            rows = pd.Series(np.ravel_multi_index(tuple(members.T), [len(sources)] * members.shape[1]))
            keys[run] = pd.MultiIndex.from_arrays([rows, rows.groupby(rows).cumcount()])
        return keys

    def build_paired_test(self, shared: UnitSet) -> PairedTest | None:
        estimate_metric = (TrialEvaluator if self._gold.has_trials else PairEvaluator).estimate

        def estimate_rows(run: ReportRun, mask: BoolArray) -> Estimate:
            gold, values = self._rows[run]
            estimate = estimate_metric(gold.select_rows(mask), values[mask])
            return estimate._replace(value=estimate.value - run.selection_bias)

        def test(first: ReportRun, second: ReportRun) -> PairedResult:
            keys = self._row_keys
            first_mask, second_mask = keys[first].isin(keys[second]), keys[second].isin(keys[first])
            if first_mask.sum() < MIN_ROWS:
                return UNTESTED
            gold, trained = self._rows[first][0], first.record["trained"] or second.record["trained"]
            members = gold.members[first_mask]
            estimate = estimate_rows(first, first_mask)
            jackknife = SourceJackknife(members, gold.sources, self.related, trained)
            difference = jackknife.test_difference(estimate.subtract(estimate_rows(second, second_mask)))
            return PairedResult(estimate.value, difference, len(members))

        return test

    def build_lookup(self) -> Lookup:
        gold = self._gold
        people = (
            np.tile([0.0, 0.0, 1.0], (len(gold.members), 1)) if gold.has_trials else gold.get_similarities()
        )
        tables = [("people", _list_neighbours(gold, people))]
        for run, (run_gold, values) in self._rows.items():
            values = compute_choice_weights(values) if gold.has_trials else values
            tables.append((run.title, _list_neighbours(run_gold, values)))
        return Lookup(
            "The sources that it was judged with, from the most and from the least similar.", tables, {}
        )

    def find_mistakes(self) -> Mistakes:
        if self._gold.has_trials:
            note = (
                "The trials in which the model's odd one out beats the person's by the most, the worst first."
            )
            by_run = {run: [("(all)", [_list_worst_trials(*rows)])] for run, rows in self._rows.items()}
            return Mistakes(note, ["group", "trials"], by_run)
        note = "The pairs whose ranks differ most between the model and people, the worst first."
        by_run = {run: _list_worst_pairs(*rows) for run, rows in self._rows.items()}
        return Mistakes(note, ["the model finds them", "pairs"], by_run)

    def get_figures(self, run: ReportRun) -> Figures:
        return get_similarity_figures(*self._rows[run], run.read_extra_table(MAP_TABLE, {"x", "y"}))


def _list_neighbours(gold: Judgements, values: FloatArray) -> pd.DataFrame:
    rows = []
    for similarities in build_matrix(gold, values):
        order = np.argsort(-similarities, kind="stable")[: np.count_nonzero(~np.isnan(similarities))]
        count = min(_NEIGHBOUR_COUNT, math.ceil(len(order) / 2))
        ends = order[:count], order[count:][::-1][:count]
        rows.append([", ".join(gold.sources[i] for i in indices) for indices in ends])
    return pd.DataFrame(rows, gold.sources, ["most similar", "least similar"])


def _list_worst_pairs(gold: Judgements, values: FloatArray) -> list[tuple[str, list[list[str]]]]:
    excess = pd.Series(compute_centred_ranks(values) - compute_centred_ranks(gold.get_similarities()))
    rows = []
    for label, differences in ("more similar", excess), ("less similar", -excess):
        worst = gold.members[differences[differences > 0].nlargest(MAX_MISTAKES).index]
        rows.append((label, [[" – ".join(gold.sources[i] for i in pair) for pair in worst]]))
    return rows


def _list_worst_trials(gold: Judgements, values: FloatArray) -> list[str]:
    margins, texts = pd.Series(values.max(axis=1) - values[:, 2]), []
    for row in margins[margins > 0].nlargest(MAX_MISTAKES).index:
        names = [gold.sources[i] for i in gold.members[row]]
        texts.append(
            f"{' – '.join(names)} (the person: {names[2]}; the model: {names[values[row].argmax()]})"
        )
    return texts
