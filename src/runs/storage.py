"""A run's directory. `run.json` is written last, so a directory that has one is complete."""

import json
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.csv_files import encode_csv, read_csv
from ..core.errors import ObjectloreError
from ..core.files import shorten_path, write_bytes, write_json
from ..core.hashing import hash_bytes
from ..core.types import Evaluation
from .identity import RunIdentity
from .record import Record
from .result import Result

FORMAT_VERSION = 2
RECORD_FILE = "run.json"
# The state of the job that wrote the directory: running, complete, skipped or failed.
STATUS_FILE = "status.json"
CONFLICT_HINT = "It is left as it is. Choose another directory, or delete that one."


def write_run(directory: Path, result: Result) -> None:
    """Write all files of `result` into `directory`. Raises `ObjectloreError` if that fails."""
    metrics = {key: None if math.isnan(value) else value for key, value in result.metrics.items()}
    contents = {
        "scores.csv": encode_csv(result.scores),
        "metrics.json": (json.dumps(metrics, indent=2, ensure_ascii=False) + "\n").encode(),
        **result.figures,
        **{f"{name}.csv": encode_csv(table) for name, table in result.tables.items()},
    }
    if (units := result.evaluation.units) is not None:
        columns = [units.index.name or "unit", units.name or result.record["headline"][0]]
        contents["units.csv"] = encode_csv(units.dropna().reset_index().set_axis(columns, axis=1))
    if losses := result.loss_curve:
        contents["loss.csv"] = encode_csv(pd.DataFrame({"epoch": range(1, len(losses) + 1), "loss": losses}))
    files = {name: hash_bytes(content) for name, content in contents.items()}
    try:
        for name, content in contents.items():
            write_bytes(directory / name, content)
        record = {"format_version": FORMAT_VERSION, **result.record, "files": files}
        write_json(directory / RECORD_FILE, record)
    except OSError as error:
        raise ObjectloreError(f"Cannot write the results to {directory}: {error.strerror}.") from error


def is_finished(directory: Path) -> bool:
    """Return whether `directory` holds a run's record."""
    return (directory / RECORD_FILE).exists()


def build_conflict_error(directory: Path, difference: str) -> ObjectloreError:
    """Return the error for a finished run in `directory` that has `difference` from the requested run."""
    path = shorten_path(directory)
    return ObjectloreError(f"{path} holds a finished run with {difference}. {CONFLICT_HINT}")


def has_complete_status(directory: Path) -> bool:
    """Return False if `directory` has a status file that does not say "complete"."""
    try:
        return bool(json.loads((directory / STATUS_FILE).read_bytes())["status"] == "complete")
    except OSError, ValueError, KeyError, TypeError:
        return not (directory / STATUS_FILE).exists()


@dataclass(eq=False)
class StoredRun:
    """A finished run's directory, with its record and metrics migrated to the current format."""

    directory: Path
    format_version: int
    # Each file's SHA-256, by its name.
    files: dict[str, str]
    record: Record
    metrics: dict[str, float]

    @property
    def names(self) -> dict[str, str]:
        return self.record["names"]

    @cached_property
    def identity(self) -> RunIdentity:
        """The inputs of the run, for comparison with other runs."""
        return RunIdentity(self.record)

    @property
    def columns(self) -> dict[str, Any]:
        """The names and settings that describe the run in a table of runs."""
        origin = {"folder": str(self.directory), "finished": self.record["finished"]}
        settings = {key: value for key, value in self.identity.settings.items() if key != "templates.content"}
        return self.names | origin | {"seed": self.record["config"]["seed"]} | settings

    @property
    def extra_table_names(self) -> list[str]:
        """The keys of the run's `Evaluation.tables`."""
        stems = [name.removesuffix(".csv") for name in self.files if name.endswith(".csv")]
        return [stem for stem in stems if stem not in ("scores", "units", "loss") and stem == Path(stem).name]

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self.read_scores()

    def read_scores(self) -> pd.DataFrame:
        """Return scores.csv. Unlike `scores`, this does not keep the table in memory."""
        return read_csv(self.directory / "scores.csv", {"gold", "score", "prediction", "frequency"})

    def read_extra_table(self, name: str, numeric_columns: set[str]) -> pd.DataFrame | None:
        """Return the table `name`, as text except for `numeric_columns`, or None if it is not intact."""
        path = self.directory / f"{name}.csv"
        is_intact = path.is_file() and hash_bytes(path.read_bytes()) == self.files.get(path.name)
        return read_csv(path, numeric_columns) if is_intact else None

    @cached_property
    def units(self) -> pd.Series[float] | None:
        """The stored `Evaluation.units`, or None if the run has none."""
        if "units.csv" not in self.files:
            return None
        table = read_csv(self.directory / "units.csv", set())
        unit, metric = table.columns
        return table.set_index(unit)[metric].astype(float)

    def to_result(self) -> Result:
        """Return the run as a `Result` without figures, whose further tables are text."""
        loaded = {name: self.read_extra_table(name, {"score"}) for name in self.extra_table_names}
        tables = {name: table for name, table in loaded.items() if table is not None}
        losses = self.read_extra_table("loss", {"loss"})
        evaluation = Evaluation(self.scores, self.metrics, units=self.units, tables=tables)
        return Result(evaluation, self.record, [] if losses is None else list(losses["loss"]))

    def get_headline(self) -> dict[str, float]:
        """Return the metrics that represent the run in a table."""
        values = {key: self.metrics[key] for key in self.record["headline"]}
        if self.record["published_dcor"] is not None:
            values["paper"] = self.record["published_dcor"]
        if self.metrics.get("coverage", 1) < 1:
            values["coverage"] = self.metrics["coverage"]
        return values


def read_run(directory: Path) -> StoredRun:
    """Return the run in `directory`. Raises `ObjectloreError` if it is incomplete, changed or too new."""
    try:
        record = json.loads((directory / RECORD_FILE).read_bytes())
        if record["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise ObjectloreError(
                f"{directory} has format version {record['format_version']}, and this objectlore reads "
                f"versions up to {FORMAT_VERSION}. Upgrade objectlore."
            )
        for name in ("scores.csv", "metrics.json", *({"units.csv"} & set(record["files"]))):
            if hash_bytes((directory / name).read_bytes()) != record["files"][name]:
                raise ObjectloreError(f"{directory / name} was changed after the run wrote it.")
        metrics = json.loads((directory / "metrics.json").read_bytes())
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ObjectloreError(f"{directory} is not a complete run ({error}).") from error
    numbers = {key: math.nan if value is None else value for key, value in metrics.items()}
    version, files = record.pop("format_version"), record.pop("files")
    # A directory may be older than these keys.
    defaults: dict[str, Any] = {key: [] for key in ("findings", "summary", "reading", "notes")}
    record = defaults | {"side_inputs": {}, "templates_used": None} | record
    record["headline"] = record.get("headline") or list(metrics)[:1]
    run = StoredRun(directory, version, files, record, numbers)
    if version == 1:
        from .format1 import migrate_format1  # it imports the statistics, which a current run does not need

        run.record, run.metrics = migrate_format1(run.record, numbers, lambda: run.scores)
    if run.record["versions"]["objectlore"].startswith(("0.1.", "0.2.")):
        _drop_unused_expect_lower(run)
        if "folds" in (measure := run.record["config"]["measure"]):  # a probe, under plain leave-one-out
            measure["exclude_related"] = False
    return run


def _drop_unused_expect_lower(run: StoredRun) -> None:
    """Up to version 0.2, every table had the default `[related]`, even one with no such condition.

    It had no effect there, so such a run has the settings of a run under today's default.
    """
    settings = run.record["config"]["dataset"]
    is_user_table = settings.get("path") and not settings.get("bundled") and not settings.get("download")
    was_set = "dataset.expect_lower" in run.record["changed"]
    is_default = settings.get("expect_lower") == ["related"] and not was_set
    has_condition = "expected/related" in map(str.casefold, run.metrics)
    if is_user_table and is_default and not has_condition:
        settings["expect_lower"] = []
