"""The report on choices, whose items each have one correct choice."""

from functools import cached_property

import pandas as pd

from ...affordances.evaluation import ITEM_TABLE
from ...affordances.metrics import compute_item_accuracies, compute_margins, compute_pseudovalues
from ...choices.evaluation import build_condition_names, build_design
from ...choices.figures import get_choice_figures
from ...core.formatting import format_p_value, make_natural_sort_key
from ...core.types import Figures, FloatArray
from ..report_run import ReportRun
from ..section import MAX_MISTAKES, Lookup, Mistakes, PairedTest, Section, UnitSet, build_mean_test
from ..tables import Cell, Table, floor_coverage, get_name_cells
from .scenarios import BASELINE_NOTE, build_accuracy_rows

_ACCURACY = (
    "Accuracy is the proportion of items whose correct choice has the best score; tied choices share the 1."
)
_NORMALIZED = "“Normalized” is the accuracy by the surprisal per character."


class KindSection(Section):
    """The section for choices."""

    metric, unit = "accuracy", "item"

    @cached_property
    def _rows(self) -> dict[ReportRun, pd.DataFrame]:
        """Each run's scores, with their conditions as scenarios."""
        frames = {run: run.read_scores().astype({"correct": int}) for run in self.runs}
        return {run: rows.assign(condition=build_condition_names(rows)) for run, rows in frames.items()}

    @cached_property
    def _accuracies(self) -> dict[ReportRun, pd.Series[float]]:
        return {run: compute_item_accuracies(rows, build_design(rows)) for run, rows in self._rows.items()}

    @cached_property
    def _strata(self) -> dict[str, str] | None:
        if self.best_covered_run.settings.get("dataset.average") != "groups":
            return None
        return {
            item: group for rows in self._rows.values() for item, group in rows[["item", "group"]].to_numpy()
        }

    def describe_metric(self, metric: str) -> str:
        return _ACCURACY

    def describe(self) -> str:
        average = "" if self._strata is None else " It is the mean of the groups' accuracies."
        return f"There are {self.describe_size()}. {super().describe()}{average}"

    def describe_methods(self) -> list[str]:
        sentences = [
            _ACCURACY,
            "The 95% interval of an accuracy is Wilson's, over the items, and its test against chance is a "
            "one-sided t test.",
        ]
        if self._strata is not None:
            sentences.append(f"In {self.name}, accuracy is the mean of the groups' accuracies.")
        if normalization := self.best_covered_run.settings.get("dataset.normalization"):
            sentences.append(f"In {self.name}, surprisals were by default normalised by {normalization}.")
        return sentences

    def build_tables(self) -> list[Table]:
        rows = []
        for run in self.runs:
            overall, *_ = build_accuracy_rows(run, by_group=False)
            remarks = [f"p {format_p_value(run.metrics['p'])}"] if pd.notna(run.metrics["p"]) else []
            remarks += [f"coverage {floor_coverage(run.coverage):.0%}"] if run.coverage < 1 else []
            cells = {"accuracy": Cell.from_metrics(run.metrics, "accuracy", ".3f", remarks)}
            if "accuracy_normalized" in run.metrics:
                cells["normalized"] = Cell.from_metrics(run.metrics, "accuracy_normalized", ".3f")
            row = get_name_cells(run) | cells
            rows.append(row | {column: cell for column, cell in overall.items() if column not in row})
        note = f"{_ACCURACY} Brackets hold 95% intervals, and p is for being above chance."
        normalized_note = f" {_NORMALIZED}" if any("normalized" in row for row in rows) else ""
        group_rows = [row for run in self.runs for row in build_accuracy_rows(run, by_group=True)[1:]]
        return [
            Table("accuracy", "accuracy", rows, f"{note}{normalized_note} {BASELINE_NOTE}"),
            Table(
                "groups", "accuracy in each group", group_rows, f"{_ACCURACY} Brackets hold 95% intervals."
            ),
        ]

    def build_paired_test(self, shared: UnitSet) -> PairedTest | None:
        """The groups' weights are computed anew for the items that both runs have."""
        items = sorted(map(str, shared))

        def get_values(run: ReportRun) -> FloatArray:
            return compute_pseudovalues(self._accuracies[run][items], self._strata).to_numpy()

        return build_mean_test(get_values, self.get_dependence(items))

    def build_lookup(self) -> Lookup:
        contexts = self.best_covered_run.read_extra_table(ITEM_TABLE, set())
        descriptions = (
            {} if contexts is None else {item: [text] for item, text in contexts.to_numpy() if text}
        )
        for item, choice, correct in self._rows[self.best_covered_run][
            ["item", "choice", "correct"]
        ].to_numpy():
            descriptions.setdefault(item, []).append(f"{'correct' if correct else 'wrong'}: {choice}")
        tables = []
        for run, rows in self._rows.items():
            best = rows[rows["score"] == rows.groupby("item")["score"].transform("min")]
            answers = best.groupby("item")["choice"].agg(" | ".join)
            verdicts = self._accuracies[run].map(lambda value: {0: "wrong", 1: "right"}.get(value, "tied"))
            tables.append((run.title, pd.DataFrame({"answer": answers, "result": verdicts})))
        return Lookup("A run's answer is the choice with its lowest score.", tables, descriptions)

    def find_mistakes(self) -> Mistakes:
        by_run = {}
        for run, rows in self._rows.items():
            margins = compute_margins(rows, build_design(rows)).min(axis=1)
            by_run[run] = [("(all)", [list(margins[margins < 0].nsmallest(MAX_MISTAKES).index)])]
        note = "The items in which a wrong choice beats the correct one by the most, the worst first."
        return Mistakes(note, ["group", "items"], by_run)

    def get_figures(self, run: ReportRun) -> Figures:
        groups = sorted(set(self._rows[run].get("group", ())), key=make_natural_sort_key)
        return get_choice_figures(run.metrics, groups)
