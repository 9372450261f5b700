"""Run directories of format 1, as today's records and metrics. Their files are never changed."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ..core.types import FloatArray
from ..relations.evaluation import parse_score_table
from ..relations.gold import Gold
from ..relations.metrics import compute_auc_metrics
from ..stats.accuracy import compute_accuracy_metrics
from .published import find_published_dcor
from .record import Record

# Format 1 computed these with the papers' tests, so their keys must not collide with the current ones.
_OLD_P = re.compile(r"^p(?=/|$)|^ratings/.*/p_(measure|condition)$")
# `ridge` and `combined` gave other scores then, so they may not share a column with today's.
_REDEFINED = "objectlore.relations.estimates."
_HEADLINES = {
    "relations": ["auc", "auc_low", "auc_high", "accuracy", "dcor"],
    "scenarios": ["expected"],
    "relation words": ["accuracy"],
}


def migrate_format1(
    old: Record, metrics: dict[str, float], read_scores: Callable[[], pd.DataFrame]
) -> tuple[Record, dict[str, float]]:
    """Return the record `old` and its `metrics` in the current format. `read_scores` returns scores.csv."""
    config, record = old["config"], old.copy()
    record["trained"] = "folds" in config["measure"]
    # Format 1 has the paper's figure beside other settings too.
    paper_config = config | {"statistics": "henlein2022"}
    record["published_dcor"] = old["published_dcor"] and find_published_dcor(old["names"], paper_config)
    if config["measure"]["_target_"].startswith(_REDEFINED):
        record["config"] = config | {"measure": config["measure"] | {"version": "0.1"}}
        record["changed"] = [*old["changed"], "measure.version"]
    renamed = {_OLD_P.sub(r"\g<0>_format1", key): value for key, value in metrics.items()}
    for key, value in metrics.items():
        if key.startswith("p_paired/"):
            renamed[key.replace("p_paired/", "p/", 1)] = value
    if record["kind"] == "relations":
        renamed = _compute_added_metrics(*parse_score_table(read_scores()), record["trained"]) | renamed
    record["headline"] = _HEADLINES.get(record["kind"], record["headline"])
    return record, renamed


def _compute_added_metrics(gold: Gold, values: FloatArray, trained: bool) -> dict[str, float]:
    if np.ptp(gold.weights, axis=0).any():
        added = compute_auc_metrics(gold, values, trained)
    else:
        added = dict.fromkeys(("auc", "auc_low", "auc_high"), np.nan)
    return added | compute_accuracy_metrics(gold.weights, values)
