"""A stored run with the labels that the report gives it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..runs.storage import StoredRun


class Label(NamedTuple):
    """The name of a model, measure or dataset, with what distinguishes it from others of that name."""

    name: str
    # Each setting's text, by its key.
    settings: dict[str, str]
    digest: str = ""

    def format(self, without: Collection[str] = ()) -> str:
        """Return the label's text, leaving out the settings whose keys are in `without`."""
        shown = ", ".join(text for key, text in self.settings.items() if key not in without)
        return self.name + (f" ({shown})" if shown else "") + (f" #{self.digest}" if self.digest else "")


@dataclass(eq=False)
class ReportRun(StoredRun):
    """A run in a report. `add_labels` fills `group_labels`, from the `settings` in which runs differ."""

    settings: dict[str, Any]
    group_labels: dict[str, Label] = field(default_factory=dict)
    # Whether it also represents a run that set no layer.
    has_default_layer: bool = False

    @classmethod
    def from_stored(cls, run: StoredRun) -> ReportRun:
        """Return `run` without labels."""
        fields = run.directory, run.format_version, run.files, run.record, run.metrics
        return cls(*fields, run.identity.settings)

    @property
    def labels(self) -> dict[str, str]:
        return {group: label.format() for group, label in self.group_labels.items()}

    @property
    def statistics(self) -> str:
        """The tests that its p-values come from."""
        return str(self.settings.get("statistics", "format 1"))

    @property
    def coverage(self) -> float:
        return self.metrics.get("coverage", 1.0)

    @property
    def selection_bias(self) -> float:
        """How far the metric of its stored scores is too high, because they are its best layer's."""
        return self.metrics.get("selection_bias", 0.0)

    @property
    def title(self) -> str:
        return self.format_title(())

    def format_title(self, without: Collection[str]) -> str:
        """Return `model / measure`, leaving out the settings whose keys are in `without`."""
        model, measure = (self.group_labels[group].format(without) for group in ("model", "measure"))
        return f"{model} / {measure}" if self.record["model"] else measure

    def is_repeat_of(self, other: ReportRun) -> bool:
        """Return whether both are the same run. If the records cannot prove it, the scores must agree."""
        if not self.identity.can_repeat(other.identity):
            return False
        has_same_code = self.record["versions"] == other.record["versions"]
        if has_same_code and self.settings == other.settings and not self.identity.uses_external_code:
            return True
        return _have_equal_scores(*(pd.read_csv(run.directory / "scores.csv") for run in (self, other)))


def _have_equal_scores(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    numbers = first.select_dtypes("number").columns
    texts, values = second.select_dtypes(exclude="number"), second.select_dtypes("number")
    has_same_rows = first.shape == second.shape and first.drop(columns=numbers).equals(texts)
    return has_same_rows and np.allclose(first[numbers], values, 1e-4, 1e-4, equal_nan=True)


def group_runs[Key](
    runs: Iterable[ReportRun], get_key: Callable[[ReportRun], Key]
) -> dict[Key, list[ReportRun]]:
    """Return `runs` by the value of `get_key`."""
    groups = defaultdict(list)
    for run in runs:
        groups[get_key(run)].append(run)
    return groups


def group_by_dataset(runs: list[ReportRun]) -> dict[tuple[str, str], list[ReportRun]]:
    """Return `runs` by the kind and label of their dataset."""
    return dict(sorted(group_runs(runs, lambda run: (run.record["kind"], run.labels["dataset"])).items()))


def list_headline_metrics(runs: list[ReportRun]) -> list[str]:
    """Return the first headline metric of each of `runs`, without repeats and the most common first."""
    return [name for name, _ in Counter(run.record["headline"][0] for run in runs).most_common()]
