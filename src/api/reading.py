"""Finished runs as one DataFrame."""

import logging
import os
from pathlib import Path

import pandas as pd

from ..runs.discovery import find_runs

log = logging.getLogger(__name__)


def read_runs(folder: str | os.PathLike[str], *more: str | os.PathLike[str]) -> pd.DataFrame:
    """Return a row for each complete run below `folder` and `more`, oldest first.

    There is a column for each metric, and for each setting under its command-line key, such as `model.layer`.
    Raises `ObjectloreError` if there is no complete run.
    """
    runs, left_out = find_runs([Path(path).expanduser() for path in (folder, *more)])
    if left_out:
        log.warning("%d directories hold no complete run, such as %s", len(left_out), left_out[0])
    settings = pd.DataFrame([run.columns for run in runs])
    return pd.concat([settings, pd.DataFrame([run.metrics for run in runs])], axis=1)
