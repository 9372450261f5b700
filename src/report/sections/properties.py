"""The report on properties. A relation is a table of that shape too, so its section builds on this one."""

from functools import cache, cached_property

import numpy as np
import pandas as pd

from ...core.formatting import format_p_value
from ...core.types import Figures, FloatArray
from ...properties.evaluation import PropertyEvaluator
from ...relations.evaluation import compute_source_units, parse_score_table
from ...relations.gold import Gold
from ...stats.auc import compute_centred_ranks, compute_rank_errors, find_varying_columns
from ...stats.intervals import Influence, compute_auc_influence
from ...stats.paired_tests import AucTest, Difference
from ...stats.spearman import compute_spearman_influence, rank_gold
from ..report_run import ReportRun, list_headline_metrics
from ..section import MAX_MISTAKES, MIN_UNITS, Lookup, Mistakes, PairedResult, PairedTest, Section, UnitSet
from ..tables import Cell, Table, floor_coverage, get_name_cells

_MAX_COLUMNS = 8
_SPEARMAN = "spearman is the mean over the targets of Spearman's ρ between score and gold; its chance is 0."
_AUC = (
    "auc is how often the scores put two objects in the same order as the right answers do, "
    "averaged over the targets."
)
_CONTROL_KEYS = ("auc_group_baseline", "auc_group_gain", "auc_within", "p_within", "auc_partial", "p_partial")
_CONTROL_NOTES = {
    "auc_within": (
        "auc_group_baseline is the auc of giving each object the mean gold of its group's other objects, and "
        "auc_group_gain is how far a run exceeds it. auc_within counts only pairs of objects in the same "
        "group, and p_within comes from permuting the gold within the groups."
    ),
    "auc_partial": (
        "auc_partial is the auc of the residuals when the ranks of the gold and of the scores are regressed "
        "on those of the covariates, by default word frequency and length. p_partial comes from permuting "
        "the residuals among objects that are neighbours in a covariate, and is the largest over the "
        "covariates."
    ),
}


class KindSection(Section):
    """The section for properties."""

    unit = "object"
    targets_name = "properties"

    @cached_property
    def metric(self) -> str:
        return "spearman" if list_headline_metrics(self.runs) == ["spearman"] else "auc"

    @cached_property
    def matrices(self) -> dict[ReportRun, tuple[Gold, FloatArray]]:
        """Each run's gold and scores, of shape (sources, targets)."""
        return {run: parse_score_table(run.read_scores()) for run in self.runs}

    def describe_metric(self, metric: str) -> str:
        return {"auc": _AUC, "spearman": _SPEARMAN}.get(metric, "")

    def describe(self) -> str:
        size = self.describe_size()
        return f"A run scores each of {size}. The scores are judged against the gold, the right answers."

    def describe_size(self) -> str:
        gold, _ = self.matrices[self.best_covered_run]
        objects = len(gold.sources) + len(self.best_covered_run.record["left_out"])
        return f"{objects:,} objects × {len(gold.targets):,} {self.targets_name}"

    def get_chance(self, metric: str) -> float | None:
        return 0.5 if metric == "auc" else super().get_chance(metric)

    def get_units(self, run: ReportRun) -> pd.Series[float]:
        gold, scores = self.matrices[run]
        if run.units is None and find_varying_columns(gold.weights).any():  # format 1
            return compute_source_units(gold, scores)
        return super().get_units(run)

    def build_tables(self) -> list[Table]:
        title = "rank correlation with the gold"
        tables = [self.build_auc_table(), self.build_control_table()]
        is_headline = self.metric == "spearman"
        spearman_table = self.build_metric_table("spearman", "spearman", title, _SPEARMAN, not is_headline)
        return [spearman_table, *tables] if is_headline else [*tables, spearman_table]

    def build_auc_table(self) -> Table:
        """Return each run's `auc`, with its interval and p."""
        note = (
            f"{_AUC} Chance is 0.5, the best is 1, and below 0.5 the scores run against the gold. Brackets "
            "hold 95% intervals over the objects, and p is for being above chance."
        )
        return self.build_metric_table("auc", "auc", "how well the scores order the objects (auc)", note)

    def build_control_table(self) -> Table:
        """Return each run's results within the groups and beyond the covariates."""
        rows = []
        for run in self.runs:
            formats = {
                key: "p" if key.startswith("p_") else ".2f" for key in _CONTROL_KEYS if key in run.metrics
            }
            cells = {key: Cell(run.metrics[key], format_spec) for key, format_spec in formats.items()}
            if cells:
                rows.append(get_name_cells(run) | cells)
        return Table(
            "controls", "what is left beyond the baselines", rows, " ".join(self._describe_controls())
        )

    def _describe_controls(self) -> list[str]:
        return [text for key, text in _CONTROL_NOTES.items() if any(key in run.metrics for run in self.runs)]

    def build_metric_table(
        self, name: str, metric: str, title: str, note: str, collapsed: bool = False
    ) -> Table:
        """A row for each model and a column for each measure, or the other way round for a long search."""
        models, measures = ({run.labels[group] for run in self.runs} for group in ("model", "measure"))
        is_search = len(measures) > max(_MAX_COLUMNS, len(models))
        row_group, column_group = ("measure", "model") if is_search else ("model", "measure")
        rows: dict[str, dict[str, Cell | str]] = {}
        for run in self.runs:
            row = rows.setdefault(run.labels[row_group], {row_group: run.labels[row_group]})
            remarks = self.list_remarks(run, metric)
            row[run.labels[column_group]] = Cell.from_metrics(run.metrics, metric, remarks=remarks)
        if any(run.coverage < 1 for run in self.runs):
            note += " Coverage is the share of the objects that the model knows, and is judged on."
        return Table(name, title, list(rows.values()), note, collapsed)

    def list_remarks(self, run: ReportRun, metric: str) -> list[str]:
        """Return the remarks under the cell for the `metric` of `run`."""
        remarks = []
        if metric == "auc" and run.statistics == "default":
            remarks.append(f"p {format_p_value(run.metrics['p'])}")
        if run.coverage < 1:
            remarks.append(f"coverage {floor_coverage(run.coverage):.0%}")
        return remarks

    def get_scored_units(self, run: ReportRun) -> UnitSet:
        return frozenset(self.matrices[run][0].sources)

    def build_paired_test(self, shared: UnitSet) -> PairedTest | None:
        """`auc` compares objects with each other, so it is computed anew on those that both runs have."""

        def select_shared(run: ReportRun) -> tuple[FloatArray, FloatArray]:
            gold, scores = self.matrices[run]
            rows = [source in shared for source in gold.sources]
            return gold.weights[rows], scores[rows]

        if len(shared) < MIN_UNITS:
            return None
        example = next(run for run in self.runs if shared <= self.get_scored_units(run))
        weights, _ = select_shared(example)
        if not find_varying_columns(weights).any():
            return None
        is_spearman = self.metric == "spearman"
        dependence = self.get_dependence(filter(shared.__contains__, self.matrices[example][0].sources))
        jackknife = AucTest(rank_gold(weights) if is_spearman else weights, dependence)
        # The test has the scale of an AUC, on which a correlation ρ is (1 + ρ) / 2.
        scale, offset = (2, -1) if is_spearman else (1, 0)

        @cache
        def compute_influence(run: ReportRun) -> Influence:
            auc, rows = (compute_spearman_influence if is_spearman else compute_auc_influence)(
                *select_shared(run)
            )
            return Influence(auc - run.selection_bias / scale, rows)

        def test(first: ReportRun, second: ReportRun) -> PairedResult:
            trained = first.record["trained"] or second.record["trained"]
            value, low, high, p = jackknife.compare(
                compute_influence(first), compute_influence(second), trained
            )
            difference = Difference(scale * value, scale * low, scale * high, p)
            return PairedResult(scale * compute_influence(first).auc + offset, difference, len(shared))

        return test

    def describe_paired_test(self) -> str:
        return (
            "a two-sided jackknife t test with Satterthwaite's degrees of freedom and an inflated variance "
            "(raised for targets with very few objects, bounded below, and doubled if either run trained a "
            "probe), over the objects that both have"
        )

    def describe_methods(self) -> list[str]:
        sentences = [
            _AUC,
            "A pair of objects counts by the difference of its gold, and chance is 0.5.",
            "The 95% interval of auc is Wilson's, for the larger of its jackknife variance over the objects "
            "and the variance that chance implies. It was extended down to 0.5 unless a permutation test "
            "was significant.",
        ]
        if self.metric == "spearman":
            sentences += [_SPEARMAN, "Its interval is that of auc on the ranks of the gold, rescaled."]
        tested = [run for run in self.runs if run.statistics == "default"]
        if tested:
            sentences.append("Whether auc is above chance was tested one-sidedly, by permuting the gold.")
        if any(run.record["trained"] for run in tested):
            sentences.append(
                "For a trained probe the variance of auc was doubled, except in a permutation test that "
                "trained it again each time, and the interval was extended up to 0.5."
            )
        if any(run.settings.get("measure.exclude_related") for run in self.runs):
            sentences.append(
                "Except under measure.exclude_related=false, a probe was not trained on objects that share "
                "the lemma of a content word with the one that it predicted."
            )
        return [*self._describe_baselines(), *sentences, *self._describe_controls()]

    def _describe_baselines(self) -> list[str]:
        opposites = {
            f"{key.removeprefix('dataset.opposites.')} / {word}": None
            for run in self.runs
            for key, word in run.settings.items()
            if key.startswith("dataset.opposites.") and word
        }
        rule = (
            "For a property, the score of a sentence was taken minus that with the opposite or, lacking one, "
            "with neutral words. A similarity was taken minus that to the opposite, if there was one."
        )
        return [rule, f"The opposites in {self.name} were {', '.join(opposites)}."] if opposites else [rule]

    def list_details(self) -> list[str]:
        counts = sorted({run.settings["dataset.permutations"] for run in self.runs})
        return [self.describe_size(), " or ".join(f"{count:,}" for count in counts) + " permutations"]

    def build_lookup(self) -> Lookup:
        gold = self.merge_gold()
        tables = [("gold", gold.map(lambda value: "" if np.isnan(value) else f"{value:.3g}"))]
        if (gold.nunique() > 2).any():
            tables.append(("gold, as a percentile", _format_percentiles(gold)))
        for run, (run_gold, scores) in self.matrices.items():
            frame = pd.DataFrame(scores, run_gold.sources, run_gold.targets)
            tables.append((run.title, _format_percentiles(frame)))
        note = "A run's score is shown as a percentile among the objects: 100 is that property's highest."
        return Lookup(note, tables, {})

    def merge_gold(self) -> pd.DataFrame:
        """Return the gold weights of all sources that any run scored."""
        golds = {tuple(gold.sources): gold for gold, _ in self.matrices.values()}.values()
        joined = pd.concat([pd.DataFrame(gold.weights, gold.sources, gold.targets) for gold in golds])
        return joined[~joined.index.duplicated()]

    def find_mistakes(self) -> Mistakes:
        by_run = {}
        for run, (gold, scores) in self.matrices.items():
            by_run[run] = [
                (gold.targets[i], _find_worst_ranked(gold.sources, gold.weights[:, i], scores[:, i]))
                for i in np.flatnonzero(find_varying_columns(gold.weights))
            ]
        note = "The objects whose scores rank furthest from where the gold puts them, the worst first."
        return Mistakes(note, ["target", "scored too low", "scored too high"], by_run)

    def get_figures(self, run: ReportRun) -> Figures:
        return PropertyEvaluator.get_figures(*self.matrices[run])


def _format_percentiles(values: pd.DataFrame) -> pd.DataFrame:
    ranks = compute_centred_ranks(values.to_numpy().T).T
    quantiles = 0.5 + ranks / np.maximum(values.count().to_numpy() - 1, 1)
    texts = np.array([*map(str, range(101)), ""], object)
    indices = np.where(values.isna(), -1, np.rint(100 * quantiles)).astype(int)
    return pd.DataFrame(texts[indices], values.index, values.columns, dtype=object)


def _find_worst_ranked(sources: list[str], gold: FloatArray, scores: FloatArray) -> list[list[str]]:
    """Return the `sources` whose `scores` rank furthest below their `gold`, and those furthest above."""
    rank_errors = compute_rank_errors(gold, scores)
    return [
        [sources[i] for i in np.argsort(-errors, kind="stable")[:MAX_MISTAKES] if errors[i] > 0]
        for errors in (-rank_errors, rank_errors)
    ]
