"""The runs of a report: found, deduplicated, labelled and sorted."""

from collections.abc import Sequence
from pathlib import Path

from ..runs.discovery import find_runs
from ..runs.identity import LAYER_KEY
from .labels import add_labels, make_label_sort_key
from .report_run import ReportRun


def collect_runs(roots: Sequence[Path]) -> tuple[list[ReportRun], list[str]]:
    """Return `find_runs(roots)` with labels, and with only the latest of the runs that repeat each other."""
    stored_runs, left_out = find_runs(roots)
    runs: list[ReportRun] = []
    for run in sorted(map(ReportRun.from_stored, reversed(stored_runs)), key=_rank_layer_setting):
        kept = next(filter(run.is_repeat_of, runs), None)
        if kept is None:
            runs.append(run)
        elif kept.settings.get(LAYER_KEY) == run.settings.get(LAYER_KEY):
            left_out.append(f"{run.directory}: {kept.directory} repeats it later.")
        else:
            kept.has_default_layer |= run.identity.layer is None
            left_out.append(f"{run.directory}: {kept.directory} names its layer and has the same scores.")
    add_labels(runs)
    return sorted(runs, key=_get_sort_key), left_out


def _get_sort_key(run: ReportRun) -> tuple[bool, list[str]]:
    """Baselines come last."""
    return not run.record["model"], list(map(make_label_sort_key, run.labels.values()))


def _rank_layer_setting(run: ReportRun) -> int:
    """Of repeats, a layer's index is kept before its negative index, and that before the default."""
    return 2 if run.identity.layer is None else int(run.settings[LAYER_KEY] < 0)
