"""In a sweep over models, measures or datasets, a setting applies to the jobs that have it.

Hydra refuses a key that any job lacks. So such a setting is given to every job with Hydra's `++`, and a job
takes it out again if its own config has no such key.
"""

import re
from itertools import product
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf

from ..core.errors import ObjectloreError
from ..runs.compose import GROUPS, compose_config, get_swept_groups, has_setting
from .planning import parse_overrides

_CHOICES = (*GROUPS, "experiment")


def mark_optional_settings(arguments: list[str]) -> list[str]:
    """Return `arguments`, with each setting of a swept group marked as optional."""
    choices = [argument for argument in arguments if argument.partition("=")[0] in _CHOICES]
    overrides = OverridesParser.create().parse_overrides(choices)
    swept = {override.key_or_group for override in overrides if override.is_sweep_override()}
    chosen = dict(argument.split("=", 1) for argument in choices if "=" in argument)
    swept |= get_swept_groups(chosen.get("experiment")) - chosen.keys()
    marked: list[str] = []
    for argument in arguments:
        setting = re.match(rf"(({'|'.join(GROUPS)})\.[\w.]+)=", argument)
        if setting and swept & {setting[2], "experiment"}:
            note = f"++hydra.job.env_set.OBJECTLORE_OPTIONAL_{len(marked)}={setting[1]}"
            marked += [f"++{argument}", note]
        else:
            marked.append(argument)
    return marked


def validate_optional_settings(hydra: Any) -> None:
    """Raise `ObjectloreError` if no job has an optional setting, so that a misspelt key costs no time."""
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    options: dict[str, list[str | None]] = {group: [None] for group in _CHOICES}
    parameters = hydra.sweeper.get("params") or {}
    configured = [f"{key}={value}" for key, value in parameters.items() if key in GROUPS]
    for override in parser.parse_overrides([*configured, *hydra.overrides.task]):
        if override.key_or_group in _CHOICES:
            swept = override.is_sweep_override()
            names = override.sweep_string_iterator() if swept else [override.get_value_element_as_str()]
            options[override.key_or_group] = list(names)
    for key in _get_optional_keys(hydra):
        group = key.partition(".")[0]
        jobs = product(options[group], options["experiment"])
        choices = ({group: name, "experiment": experiment} for name, experiment in jobs)
        configs = (compose_config(groups, get_config_dir(hydra))[0] for groups in choices)
        if not any(has_setting(cfg, key) for cfg in configs):
            raise ObjectloreError(f"There is no setting {key!r} in any job of this sweep.")


def remove_inapplicable_settings(cfg: DictConfig, hydra: Any) -> tuple[DictConfig, dict[str, str]]:
    """Return a job's `cfg` and its overrides, without the optional settings that its config lacks."""
    overrides = parse_overrides(hydra.overrides.task)
    if not (keys := _get_optional_keys(hydra)):
        return cfg, overrides
    choices = {group: hydra.runtime.choices.get(group) for group in _CHOICES}
    default_config, _ = compose_config(choices, get_config_dir(hydra))
    cfg = cfg.copy()
    OmegaConf.set_struct(cfg, False)
    for key in keys:
        # Of `measure.estimator.alpha`, all of `measure.estimator` may have to be removed.
        paths = [key.rsplit(".", levels)[0] for levels in reversed(range(key.count(".")))]
        if missing := [path for path in paths if not has_setting(default_config, path)]:
            parent, _, leaf = missing[0].rpartition(".")
            OmegaConf.select(cfg, parent).pop(leaf, None)
            overrides.pop(key, None)
    return cfg, overrides


def get_config_dir(hydra: Any) -> Path | None:
    """Return the directory of `--config-dir`, or None."""
    sources = hydra.runtime.config_sources
    return next((Path(source.path) for source in sources if source.provider == "command-line"), None)


def _get_optional_keys(hydra: Any) -> list[str]:
    notes = hydra.job.env_set
    return [notes[name] for name in notes if name.startswith("OBJECTLORE_OPTIONAL_")]
