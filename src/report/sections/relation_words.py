"""The report on relation words."""

from functools import cached_property, partial

import pandas as pd

from ...core.types import Figures
from ...relation_words.dataset import draw_word_heatmap, format_pair_names
from ...stats.accuracy import select_best_columns
from ..report_run import ReportRun
from ..section import Lookup, ProportionSection
from ..tables import Cell, Row, Table, get_name_cells


class KindSection(ProportionSection):
    """The section for relation words."""

    metric, unit = "accuracy", "pair"

    @cached_property
    def _scores(self) -> dict[ReportRun, pd.DataFrame]:
        """Pairs × words, the expected word first."""
        scores_by_run = {}
        for run in self.runs:
            rows = run.scores.assign(pair=format_pair_names(run.scores))
            wide = rows.pivot_table(index="pair", columns="relation", values="score")
            scores_by_run[run] = wide[rows["relation"].unique()]
        return scores_by_run

    @property
    def _words(self) -> list[str]:
        return list(self._scores[self.best_covered_run].columns)

    def describe_metric(self, metric: str) -> str:
        return "accuracy is the share of the pairs for which the expected word between them scores highest."

    def describe(self) -> str:
        return f"{super().describe()} The expected word is “{self._words[0]}”."

    def describe_size(self) -> str:
        return f"{len(self._scores[self.best_covered_run]):,} pairs × {len(self._words)} words"

    def get_chance(self, metric: str) -> float:
        return 1 / len(self._words)

    def get_units(self, run: ReportRun) -> pd.Series[float]:
        scores = self._scores[run]
        return pd.Series(select_best_columns(scores.to_numpy())[:, 0], scores.index)

    def build_tables(self) -> list[Table]:
        chance = Cell(self.get_chance(self.metric), ".3f")
        accuracies: list[Row] = []
        means: list[Row] = []
        for run, scores in self._scores.items():
            accuracy = self.build_cell(run, self.metric)
            accuracies.append(get_name_cells(run) | {"accuracy": accuracy, "chance": chance})
            means.append(
                {"model": run.title} | {f"“{word}”": Cell(mean) for word, mean in scores.mean().items()}
            )
        note = (
            "How much the second word of a pair raises the probability of each word between the two, as the "
            "mean of the ratio's logarithm to base 10. Chance is 0, and larger is a closer fit."
        )
        headline = Table(
            "headline", "accuracy", accuracies, f"{self.describe()} Brackets hold 95% intervals."
        )
        return [headline, Table("words", "mean log ratio", means, note)]

    def build_lookup(self) -> Lookup:
        tables = [(run.title, scores.map("{:.2f}".format)) for run, scores in self._scores.items()]
        return Lookup(f"Each word's log ratio. “{self._words[0]}” should have the highest.", tables, {})

    def get_figures(self, run: ReportRun) -> Figures:
        scores = self._scores[run]
        return {"heatmap.png": partial(draw_word_heatmap, scores.to_numpy(), list(scores.index), self._words)}
