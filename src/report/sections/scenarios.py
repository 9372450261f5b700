"""The report on scenarios, whose items each come in several conditions."""

from functools import cached_property
from itertools import starmap

import numpy as np
import pandas as pd

from ...affordances.evaluation import ITEM_TABLE
from ...affordances.figures import get_scenario_figures
from ...affordances.metrics import ACCURACY_KEYS, Design, compute_expected_by_item, compute_margins
from ...core.formatting import format_p_value, make_natural_sort_key
from ...core.types import Figures, FloatArray
from ..report_run import ReportRun
from ..section import MAX_MISTAKES, Lookup, Mistakes, PairedTest, ProportionSection, UnitSet, build_mean_test
from ..tables import Cell, Row, Table, get_name_cells

_EXPECTED = (
    "“Expected” is the share of items whose score differs from the reference condition's in the expected "
    "direction, averaged over the other conditions."
)
BASELINE_NOTE = (
    "A baseline always chooses the text with the fewest tokens, or with the commonest words. Its p is for "
    "the run being more accurate than both that choice and the opposite one."
)
_STUDY1 = (
    "Each condition's effect is its mean difference in score from the reference, at equal word frequency "
    "where that is known."
)
_STUDY1_TEST = (
    "The effect is the intercept of a regression of the items' differences in score on their differences in "
    "word frequency, or their mean where frequency is unknown, and was tested by its two-sided t test."
)
_STUDY2_CORRECTION = (
    "Their p-values have a small-sample correction: each likelihood ratio was converted to the t statistic "
    "of a regression with one observation for each item or, for the condition and if that gave a larger p, "
    "for each participant."
)
_SURVEY = (
    "Ratings were collected with jsPsych (de Leeuw, 2015), and only a participant's first session was used. "
    "Participants were excluded if they were not native speakers, took over an hour or failed more than a "
    "third of the attention checks. Trials over 120 s were then excluded, then those beyond 2.5 SD of their "
    "participant's mean time, and then participants who had lost over 20% of their trials."
)
_STUDY2 = (
    "Mixed models of people's ratings were compared by likelihood ratio, adding first the model's score and "
    "then the condition."
)


class KindSection(ProportionSection):
    """The section for scenarios."""

    metric, unit = "expected", "item"

    @cached_property
    def design(self) -> Design:
        """The reference is the one condition that is compared with no other."""
        first = self.best_covered_run
        others = [key.removeprefix("chi2/") for key in first.metrics if key.startswith("chi2/")]
        names = (name for run in self.runs for name in run.scores["condition"].unique())
        reference = next((name for name in names if name not in others), first.settings["dataset.reference"])
        lower = {name.casefold() for name in first.settings["dataset.expect_lower"]}
        return Design(reference, others, [name for name in others if name.casefold() in lower])

    @property
    def conditions(self) -> list[str]:
        return [self.design.reference, *self.design.others]

    @cached_property
    def _margins(self) -> dict[ReportRun, pd.DataFrame]:
        return {run: compute_margins(run.scores, self.design) for run in self.runs}

    def describe_metric(self, metric: str) -> str:
        return _EXPECTED

    def describe(self) -> str:
        scale = "Runs are compared by it. Larger is better, and chance is 0.5."
        return f"There are {self.describe_size()}. {self._describe_directions()} {_EXPECTED} {scale}"

    def _describe_directions(self) -> str:
        reference, others, lower, *_ = self.design
        signs = {name: "lower" if name in lower else "higher" for name in others}
        expected = " and ".join(f"“{name}” should score {sign}" for name, sign in signs.items())
        return f"A higher score stands for a less sensible text. Against “{reference}”, {expected}."

    def describe_size(self) -> str:
        return f"{len(self._margins[self.best_covered_run]):,} items in {len(self.conditions)} conditions"

    def get_chance(self, metric: str) -> float:
        return 0.5

    def get_units(self, run: ReportRun) -> pd.Series[float]:
        return compute_expected_by_item(self._margins[run]).dropna()

    def build_tables(self) -> list[Table]:
        pairs = [(run, name) for run in self.runs for name in self.design.others]
        rated = [(run, name) for run, name in pairs if "ratings/trials" in run.metrics]
        by_group = any("group" in run.scores for run in self.runs)
        accuracy = (
            f"The share of items in which “{self.design.reference}” scores below all the conditions that "
            f"should score above it, with its 95% interval. Larger is better. {BASELINE_NOTE}"
        )
        study1 = (
            f"{self._describe_directions()} {_STUDY1} Brackets hold its 95% interval, and chance is 0. p is "
            "from the test that is named. χ² is the statistic of Jones et al. (2022). “As expected” is a "
            "share of the items, and its chance is 50%."
        )
        study2 = (
            f"Each condition is set against “{self.design.reference}”. {_STUDY2} A small p for the score "
            "says that it predicts the ratings. A small p for the condition says that people notice "
            "something that the score misses. R² is the share of the ratings' variance that each explains "
            "alone."
        )
        if any(run.statistics == "format 1" for run, _ in rated):
            study2 += " A run by objectlore 0.1 has no p here; run it again for one."
        study1_title = f"scores against {self.design.reference} (Study 1)"
        accuracy_rows = [row for run in self.runs for row in build_accuracy_rows(run, by_group)]
        return [
            Table("accuracy", "accuracy", accuracy_rows, accuracy),
            Table("study1", study1_title, list(starmap(_build_study1_row, pairs)), study1),
            Table("study2", "people's ratings (Study 2)", list(starmap(_build_study2_row, rated)), study2),
        ]

    def get_scored_units(self, run: ReportRun) -> UnitSet:
        """The items and conditions that have a score, as has their reference."""
        return frozenset(self._margins[run].stack().dropna().index)

    def build_paired_test(self, shared: UnitSet) -> PairedTest | None:
        cells = pd.DataFrame(list(shared), columns=["item", "condition"])
        mask = cells.assign(mask=1.0).pivot(index="item", columns="condition", values="mask")

        def get_values(run: ReportRun) -> FloatArray:
            return compute_expected_by_item(self._margins[run].reindex_like(mask) * mask).to_numpy()

        return build_mean_test(get_values, self.get_dependence(mask.index))

    def describe_methods(self) -> list[str]:
        sentences = [*super().describe_methods(), _STUDY1]
        statistics = {run.statistics for run in self.runs}
        if statistics != {"jones2022"}:
            sentences.append(_STUDY1_TEST)
        rated = {run.statistics for run in self.runs if "ratings/trials" in run.metrics}
        sentences += [_STUDY2] if rated else []
        if rated - {"jones2022", "format 1"}:
            sentences.append(
                "They had random intercepts for items, items by condition and participants and, where the "
                "design allowed, participants' slopes for the condition."
            )
            sentences.append(_STUDY2_CORRECTION)
        if any("ratings/excluded_inattentive" in run.metrics for run in self.runs):
            sentences.append(_SURVEY)
        if "jones2022" in statistics:
            sentences.append(
                "Runs with statistics=jones2022 were tested as in Jones et al. (2022), by likelihood ratios "
                "of mixed models."
            )
        return sentences

    @cached_property
    def _items(self) -> pd.DataFrame:
        """Each scenario's text and mean rating. An older directory has only its concept, or nothing."""
        stored = (run.read_extra_table(ITEM_TABLE, {"rating"}) for run in self.runs)
        if (table := next((items for items in stored if items is not None), None)) is not None:
            return table
        return self.best_covered_run.scores.rename(columns={"distinguishing_word": "text"})

    def _pivot_conditions(self, rows: pd.DataFrame, column: str) -> pd.DataFrame:
        wide = rows.pivot(index="item", columns="condition", values=column).reindex(columns=self.conditions)
        return wide.map(lambda value: "" if np.isnan(value) else f"{value:.4g}").rename(columns="“{}”".format)

    def build_lookup(self) -> Lookup:
        descriptions: dict[str, list[str]] = {}
        if "text" in self._items:
            for item, condition, text in self._items[["item", "condition", "text"]].to_numpy():
                descriptions.setdefault(item, []).append(f"{condition}: {text}")
        tables = []
        if "rating" in self._items:
            ratings = self._pivot_conditions(self._items, "rating")
            tables.append(("people's mean rating", ratings.assign(**{"as expected?": ""})))
        for run in self.runs:
            verdicts = self.get_units(run).map(lambda value: {0: "no", 1: "yes"}.get(value, "in part"))
            scores = self._pivot_conditions(run.scores, "score")
            tables.append((run.title, scores.assign(**{"as expected?": verdicts}).fillna("")))
        return Lookup(self._describe_directions(), tables, descriptions)

    def find_mistakes(self) -> Mistakes:
        by_run = {}
        for run, margins in self._margins.items():
            worst = {name: values[values < 0].nsmallest(MAX_MISTAKES) for name, values in margins.items()}
            by_run[run] = [(str(name), [list(values.index)]) for name, values in worst.items()]
        note = "The items whose scores lie furthest on the wrong side of the reference's, the worst first."
        return Mistakes(note, ["condition", "items"], by_run)

    def get_figures(self, run: ReportRun) -> Figures:
        scores = run.scores
        if "rating" in self._items:
            scores = scores.merge(self._items[["item", "condition", "rating"]], how="left")
        return get_scenario_figures(scores, run.metrics, self.conditions)


def build_accuracy_rows(run: ReportRun, by_group: bool) -> list[Row]:
    """Return a row for the accuracy of `run`, then one for each group. `by_group` adds a column for those."""
    if "accuracy" not in run.metrics:
        return []
    rows: list[Row] = []
    groups = sorted(set(run.scores.get("group", ())), key=make_natural_sort_key)
    for group in (None, *groups):
        prefix = "" if group is None else f"group/{group}/"
        metrics = {key: run.metrics[prefix + key] for key in ACCURACY_KEYS}
        accuracy, chance = (Cell.from_metrics(metrics, key, ".3f") for key in ("accuracy", "accuracy_chance"))
        cells = {"accuracy": accuracy, "chance": chance}
        for name in "length", "frequency", "majority":
            if group is None and f"p_{name}" in run.metrics:
                remark = f"p {format_p_value(run.metrics[f'p_{name}'])}"
                cells[f"{name} baseline"] = Cell(
                    run.metrics[f"accuracy_{name}_baseline"], ".3f", remarks=[remark]
                )
        rows.append(get_name_cells(run) | ({"group": group or "(all)"} if by_group else {}) | cells)
    return rows


def _build_study1_row(run: ReportRun, condition: str) -> Row:
    def build_cell(key: str, format_spec: str) -> Cell:
        return Cell.from_metrics(run.metrics, f"{key}/{condition}", format_spec)

    return get_name_cells(run) | {
        "condition": condition,
        "effect": build_cell("effect", ".3g"),
        "χ²": build_cell("chi2", ".2f"),
        "p": build_cell("p", "p"),
        "test": "the paper's" if run.statistics == "jones2022" else "paired",
        "as expected": build_cell("expected", ".0%"),
        "items": build_cell("items", ".0f"),
    }


def _build_study2_row(run: ReportRun, condition: str) -> Row:
    has_scenario_intercept = run.statistics not in ("jones2022", "format 1")
    row = get_name_cells(run) | {"condition": condition}
    for test, label in ("measure", "score"), ("condition", "condition"):
        for name, column, format_spec in ("chi2", "χ²", ".2f"), ("p", "p", "p"), ("r2", "R²", ".2f"):
            key = f"ratings/{condition}/{name}_{test}"
            row[f"{label} {column}"] = Cell.from_metrics(run.metrics, key, format_spec)
    return row | {"tests": "with item by condition" if has_scenario_intercept else "the paper's"}
