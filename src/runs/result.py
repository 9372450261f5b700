"""The return value of a run."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ..core.errors import format_names
from ..core.formatting import format_table
from ..core.types import Evaluation
from .identity import RunIdentity
from .record import Record

_MAX_PRINTED_ROWS = 30


@dataclass
class Result:
    """A run's scores, metrics and figures. Its `repr` is the text that the command prints."""

    evaluation: Evaluation
    record: Record
    loss_curve: list[float]

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each scored row of the dataset, as in scores.csv."""
        return self.evaluation.scores

    @property
    def metrics(self) -> dict[str, float]:
        """Flat keys, as in metrics.json. What could not be estimated is NaN."""
        return self.evaluation.metrics

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Any further tables, such as `predictions` and `groups`."""
        return self.evaluation.tables

    @cached_property
    def figures(self) -> dict[str, bytes]:
        """PNG images, by file name."""
        from ..figures.style import render_figure

        title, figures = RunIdentity(self.record).title, self.evaluation.figures.items()
        images = {name: render_figure(draw, title)["png"] for name, draw in figures}
        return {f"{name.removesuffix('.png')}.png": image for name, image in images.items()}

    def __repr__(self) -> str:
        record = self.record
        summary, notes = pd.DataFrame(record["summary"]), [*record["notes"], *record["reading"]]
        if len(summary) > _MAX_PRINTED_ROWS:
            notes.insert(0, f"{len(summary) - _MAX_PRINTED_ROWS} more rows are in metrics.json")
            summary = pd.concat([summary[: _MAX_PRINTED_ROWS - 1], summary[-1:]])
        if record["left_out"]:
            prefix = f"coverage {self.metrics['coverage']:.3f}; " if "coverage" in self.metrics else ""
            notes.append(f"{prefix}unknown to the model and left out: {format_names(record['left_out'])}")
        lines = [" / ".join(record["names"].values()), *(f"  {line}" for line in record["findings"])]
        return "\n".join([*lines, format_table(summary), *(f"  {note}" for note in notes)])
