"""From Python values to a config."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import UnsupportedValueType

from ..core.errors import ObjectloreError
from ..runs.compose import GROUPS, compose_config, has_setting


def compose_with_values(
    groups: Mapping[str, str | None], values: Mapping[str, object], config_dir: str | Path | None
) -> tuple[DictConfig, dict[str, Any]]:
    """Return `compose_config(groups, config_dir)`, with `values` set by their dotted keys."""
    cfg, choices = compose_config(groups, config_dir)
    for key, value in values.items():
        if key in GROUPS or not has_setting(cfg, re.sub(r"(?<=^dataset\.templates)\.\w+$", "", key)):
            raise ObjectloreError(f"There is no setting {key!r} in this run.")
        try:
            OmegaConf.update(cfg, key, _to_config_value(value), force_add=True)
        except UnsupportedValueType:
            raise ObjectloreError(
                f"{key} takes text, numbers, lists and dicts. For an object, give a dict with its _target_."
            ) from None
    return cfg, choices


def _to_config_value(value: object) -> object:
    """Return `value` in the types that OmegaConf takes, with `${` escaped so that it is not interpolated."""
    if isinstance(value, Mapping):
        return {key: _to_config_value(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Series | pd.Index):
        items = (None if isinstance(item, float) and np.isnan(item) else item for item in value)
        return list(map(_to_config_value, items))
    if isinstance(value, str | os.PathLike):
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", str(value))
    return value.item() if isinstance(value, np.generic) else value
