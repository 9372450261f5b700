"""People's ratings of scenarios, and the paper's exclusions."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

MIN_PARTICIPANTS = 3
_MAX_RESPONSE_MS = 120_000
_MAX_DEVIATIONS = 2.5
_MAX_EXCLUDED_PROPORTION = 0.2


class Ratings(NamedTuple):
    """The rated trials, with the counts of what was excluded while they were read."""

    # One row a trial, in a fixed order.
    trials: pd.DataFrame
    blank_count: int
    notes: list[str]
    # For a survey's results: how many participants or sessions were excluded for each reason.
    exclusion_counts: Mapping[str, int] = {}
    # A line on how the table was read.
    reading: str = ""


def exclude_trials(trials: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, float]]:
    """Return the remaining `trials`, and the counts as metrics.

    Slow trials are excluded first, then each participant's outliers, and then participants who lost too many
    trials.
    """
    # Without response times, no trial is slow or an outlier.
    times = trials["rt_ms"] if "rt_ms" in trials else pd.Series(0.0, trials.index)
    slow = times > _MAX_RESPONSE_MS
    participant_times = times.mask(slow).groupby(trials["participant"])
    deviations = (times - participant_times.transform("mean")).abs()
    outlier = ~slow & (deviations > _MAX_DEVIATIONS * participant_times.transform("std"))
    dropped = (slow | outlier).groupby(trials["participant"]).transform("mean") > _MAX_EXCLUDED_PROPORTION
    kept = trials[~(slow | outlier | dropped)]
    counts = {
        "trials": len(kept),
        "participants": kept["participant"].nunique(),
        "excluded_slow": slow.sum(),
        "excluded_outliers": outlier.sum(),
        "excluded_participants": trials["participant"][dropped].nunique(),
    }
    return kept, {f"ratings/{name}": int(count) for name, count in counts.items()}
