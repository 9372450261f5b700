"""The end of a sweep: one table of all its jobs, and how to resume it."""

import math
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from omegaconf import DictConfig

from ..core.csv_files import encode_csv
from ..core.errors import ObjectloreError
from ..core.files import remove_partial_files, shorten_path, write_bytes, write_json
from ..core.formatting import format_p_value, format_table
from ..core.setting_syntax import quote_value
from ..runs.compose import GROUPS
from ..runs.locking import is_locked
from ..runs.secrets import redact_secrets
from ..runs.storage import is_finished, read_run
from ..runs.tracking import Tracker, format_sync_hint
from .planning import PlannedJob
from .status import Job, Status, find_write_error, get_sweep_directory, read_jobs

_DIED = "its process died, as when the system kills one that runs out of memory or time"


def summarise_sweep(
    config: DictConfig, planned: Sequence[PlannedJob], command_line: list[str], was_aborted: bool
) -> bool:
    """Print and save the table of the sweep's jobs. Return whether some job ran and none failed."""
    directory, started = get_sweep_directory(config.hydra), read_jobs(config.hydra)
    if not started and not directory.is_dir():  # Hydra refused the command
        return False
    unstarted = {number: _build_unstarted_job(config, number, job) for number, job in enumerate(planned)}
    write_error = find_write_error(config.hydra)
    reason = (
        f"it could not write to {shorten_path(directory)}: {write_error.strerror}" if write_error else _DIED
    )
    jobs = [_infer_final_status(job, was_aborted, reason) for _, job in sorted((unstarted | started).items())]
    try:
        if not started and not (write_error and jobs):
            return False
        succeeded = _report_jobs(jobs, directory, None if was_aborted else Tracker(**config.wandb))
        if not planned and not was_aborted:  # a search
            _report_best_trial(jobs, directory)
        return succeeded
    finally:
        if any(job.status.reason == _DIED for job in jobs) or was_aborted or write_error:
            print(f"To resume: {_format_resume_command(command_line, directory)}")


def _build_unstarted_job(config: DictConfig, number: int, job: PlannedJob) -> Job:
    overrides = redact_secrets(job.overrides)
    names = {group: overrides.pop(group, config.hydra.runtime.choices[group]) for group in GROUPS}
    return Job(Status("", number, names, overrides, "not started"), job.directory)


def _infer_final_status(job: Job, was_aborted: bool, default_reason: str) -> Job:
    """Return `job` with the status that its directory implies, if it recorded no final one."""
    if job.status.status not in ("running", "not started"):
        return job
    if is_locked(job.directory):
        status = replace(job.status, status="running")
    elif is_finished(job.directory):
        status = replace(job.status, status="complete")
    elif not was_aborted:
        status = replace(job.status, status="failed", reason=default_reason)
        remove_partial_files(job.directory)
    else:
        status = replace(job.status, status="stopped") if job.status.status == "running" else job.status
    return replace(job, status=status)


def _format_resume_command(command_line: list[str], directory: Path) -> str:
    program = ["python", command_line[0]] if command_line[0].endswith(".py") else ["objectlore"]
    arguments = [word for word in command_line[1:] if not word.startswith("hydra.sweep.dir=")]
    path = str(shorten_path(directory))
    is_plain = shlex.quote(path) == path and "," not in path
    setting = f"hydra.sweep.dir={path if is_plain else quote_value(path)}"
    # Hydra requires its overrides to be contiguous.
    ends = (i + 1 for i, word in enumerate(arguments) if "=" in word and word[0] != "-")
    last = max(ends, default=len(arguments))
    return redact_secrets(shlex.join([*program, *arguments[:last], setting, *arguments[last:]]))


def _report_jobs(jobs: list[Job], directory: Path, tracker: Tracker | None) -> bool:
    """Save and print the table. `tracker=None` marks an aborted sweep, with no W&B run or overview."""
    table = _build_table(jobs)
    counts = Counter(table["status"])
    try:
        write_bytes(directory / "sweep.csv", encode_csv(table))
    finally:  # either the file or the console may be on a full disk
        _print_table(table, sum(job.was_finished for job in jobs))
    if tracker is None:
        return False
    if counts["complete"]:
        print(f"To compare: objectlore-report {shorten_path(directory)} --out report")
    if links := [job.wandb for job in jobs if job.wandb]:
        # If no job's upload succeeded, logging offline avoids another timeout.
        if not any(link.startswith("http") for link in links):
            tracker = replace(tracker, mode="offline")
        comparison = tracker.with_sweep(directory).log_comparison(directory / "comparison", table)
        if offline := [link for link in (*links, comparison) if link and not link.startswith("http")]:
            print(format_sync_hint(offline))
    complete = table["status"] == "complete"
    if len(complete_datasets := set(table.loc[complete, "dataset"])) > 1:
        runs = [job.directory for job, is_complete in zip(jobs, complete, strict=True) if is_complete]
        _show_overview(runs, sorted(set(table["dataset"]) - complete_datasets), directory)
    return counts["complete"] > 0 and counts["complete"] + counts["skipped"] == len(jobs)


def _report_best_trial(jobs: list[Job], directory: Path) -> None:
    """Print the best trial's result with a correction for its choice, and save that as best_trial.json."""
    from ..runs.selection import describe_selection, get_unit_metric, select_best

    complete = [job for job in jobs if job.status.status == "complete"]
    try:
        results = [read_run(job.directory).to_result() for job in complete]
        if len({result.record["data_sha256"] for result in results}) != 1:
            raise ObjectloreError("it needs complete trials that all have the same data")
        record = results[0].record
        objective = record["config"]["dataset"].get("objective") or record["headline"][0]
        if objective != get_unit_metric(results[0].evaluation):
            raise ObjectloreError(f"units.csv has no values for the objective {objective}")
        trained = any(result.record["trained"] for result in results)
        index, metrics = select_best([result.evaluation for result in results], trained)
    except ObjectloreError as error:
        print(f"The best trial's score is optimistic, and cannot be corrected: {error}")
        return
    number, metric = complete[index].status.job, get_unit_metric(results[index].evaluation)
    finite_metrics = {key: value for key, value in metrics.items() if not math.isnan(value)}
    write_json(directory / "best_trial.json", {"job": number, "trials": len(results), **finite_metrics})
    p = f", p {format_p_value(metrics['p'])}" if "p" in metrics else ""
    print(describe_selection(metrics, metric, f"Job {number}", f"{len(results)} trials") + p)


def _print_table(table: pd.DataFrame, resumed_count: int) -> None:
    states = ", ".join(f"{count} {status}" for status, count in Counter(table["status"]).items())
    print(f"Sweep: {states}" + (f" ({resumed_count} had finished before)" if resumed_count else ""))
    print(format_table(table.drop(columns="reason")))
    for number, reason in table[["job", "reason"]].dropna().to_numpy():
        print(f"  job {number}: {reason}")


def _show_overview(runs: list[Path], absent: list[str], directory: Path) -> None:
    """These imports draw figures, which a sweep on one dataset need not wait for."""
    from ..report.collect import collect_runs
    from ..report.overview import build_overviews
    from ..report.overview_figure import render_overview_png
    from ..report.sections import MEAN, build_sections

    overview, *_ = build_overviews(build_sections(collect_runs(runs)[0]), absent)
    if len(overview.datasets) - len(absent) < 2:
        return
    write_bytes(directory / "overview.csv", encode_csv(overview.to_frame()))
    write_bytes(directory / "overview.png", render_overview_png(overview))
    table = overview.to_table()
    # The datasets' own intervals are in the table above, and would make this one too wide.
    cells = []
    for row in table.format_lines():
        texts = [" ".join([value, *(text for text in rest if text[0] != "[")]) for value, *rest in row]
        if MEAN in table.columns:
            texts[table.columns.index(MEAN)] = " ".join(row[table.columns.index(MEAN)])
        cells.append(texts)
    mean = ", and the mean with its 95% interval" if MEAN in table.columns else ""
    print(f"\n{table.title}{mean}. Saved as overview.csv and overview.png")
    print(format_table(pd.DataFrame(cells, columns=table.columns)))


def _build_table(jobs: list[Job]) -> pd.DataFrame:
    overrides = pd.DataFrame([job.status.overrides for job in jobs])
    varied = [str(key) for key in overrides if overrides[key].nunique() > 1]
    rows = []
    for job in jobs:
        status = job.status
        row: dict[str, object] = {"job": status.job, **status.names}
        row |= {key: status.overrides.get(key) for key in varied}
        row |= {"status": status.status, "reason": status.reason}
        if status.status == "complete":
            try:
                row |= read_run(job.directory).get_headline()
            except ObjectloreError as error:
                row |= {"status": "failed", "reason": str(error)}
        rows.append(row)
    return pd.DataFrame(rows)
