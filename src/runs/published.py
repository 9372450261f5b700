"""Henlein & Mehler's figure for a run, if the run has their settings."""

import csv
from collections.abc import Mapping
from typing import Any

from omegaconf import OmegaConf

from ..data.sources import DATA_DIRECTORY
from .compose import GROUPS, compose_config

# For each group, the settings that leave the scores as they are.
_NEUTRAL_SETTINGS = {
    "model": ("batch_tokens",),
    "measure": ("block", "control", "shuffles"),
    "dataset": (
        "frequency",
        "permutations",
        "objective",
        "predict",
        "groups",
        "covariates",
        "compare_templates",
    ),
}


def find_published_dcor(names: Mapping[str, str], config: Mapping[str, Any]) -> float | None:
    """Return the paper's `dcor` for the run with `names` and `config`, or None if it has no such run."""
    if config["statistics"] != "henlein2022":
        return None
    key = {**names, "dataset": names["dataset"].removesuffix("_released")}
    with (DATA_DIRECTORY / "published-dcor.csv").open() as file:
        values = [float(row["dcor"]) for row in csv.DictReader(file) if key.items() <= row.items()]
    return values[0] if values and _has_published_settings(names, config) else None


def _has_published_settings(names: Mapping[str, str], config: Mapping[str, Any]) -> bool:
    paper_config, _ = compose_config({**names, "experiment": "henlein2022"})
    for group in GROUPS:
        expected: Any = OmegaConf.to_container(paper_config[group], resolve=True)
        if expected.get("dtype") == "auto":
            expected["dtype"] = "float32"
        for key, value in config[group].items():
            if key not in ("_target_", *_NEUTRAL_SETTINGS[group]) and value != expected.get(key):
                return False
    return True
