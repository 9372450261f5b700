"""From a composed config to a model, a measure and a dataset."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from pydantic import Field, ValidationError

from ..core.errors import ObjectloreError
from ..core.settings import Seed, Statistics, configurable
from ..core.types import Dataset, Extractor, Measure
from .compose import GROUPS
from .secrets import redact_secrets
from .tracking import Tracker


@configurable
class SharedSettings:
    """The top-level keys that go to every class that takes them."""

    seed: Seed
    device: str
    accelerate: bool
    statistics: Statistics
    cache_dir: Path
    cache_limit_gb: Annotated[float, Field(gt=0, le=1e6)]


@dataclass(frozen=True)
class Plan:
    """The objects and settings of one run. Building them loads no weights and reads no data."""

    model: Extractor
    measure: Measure
    dataset: Dataset
    tracker: Tracker
    shared: SharedSettings
    # For each group, its config's name or a short name for the user's own file.
    names: dict[str, str]
    # The resolved config, with its secrets redacted.
    config: dict[str, Any]
    # The keys that the user set.
    changed: list[str]


def make_plan(
    cfg: DictConfig,
    choices: Mapping[str, Any],
    changed: Collection[str],
    frames: Mapping[str, Any] | None = None,
) -> Plan:
    """Return the plan for `cfg`, given Hydra's `choices` for the groups and the keys that the user `changed`.

    `frames` holds the dataset's settings that are DataFrames, which a config cannot hold.
    """
    config, names = resolve_config(cfg), get_short_names(cfg, choices, changed)
    model = build_component("model", config)
    dataset = build_component("dataset", config | {"dataset": config["dataset"] | dict(frames or {})})
    config = select_measure_config(config, dataset.kind)
    measure = build_component("measure", config)
    if not measure.uses_model:
        names["model"], config["model"] = str(config["measure"].get("column", "none")), {}
    tracker = _construct(Tracker, "wandb.", config["wandb"])
    shared = build_shared_settings(config)
    return Plan(model, measure, dataset, tracker, shared, names, redact_secrets(config), sorted(changed))


def select_measure_config(config: Mapping[str, Any], kind: str | None) -> dict[str, Any]:
    """Return `config` with the measure's settings for `kind`, if it lists some under `_kinds_`."""
    settings = dict(config["measure"])
    return {**config, "measure": settings.pop("_kinds_", {}).get(kind, settings)}


def build_component(group: str, config: Mapping[str, Any]) -> Any:
    """Return the object for `group` of the resolved `config`. Raises `ObjectloreError` for a bad setting."""
    settings = config[group]
    if "_target_" not in settings:
        raise ObjectloreError(f"The {group}'s config needs a _target_ that names its class.")
    # Hydra gets only what it must build. It would look for `${...}` in users' text a second time.
    targets = {key: item for key, item in settings.items() if key.startswith("_") or _contains_target(item)}
    try:
        factory = instantiate(targets, _partial_=True, _convert_="all")
    except InstantiationException as error:
        reason = " ".join(str(error).splitlines()[:2])
        raise ObjectloreError(f"Cannot build the {group}. {reason}") from error
    accepted = inspect.signature(factory.func).parameters
    arguments = {key: value for key, value in vars(build_shared_settings(config)).items() if key in accepted}
    arguments |= {key: value for key, value in settings.items() if key not in targets}
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    if not takes_any and (key := min(arguments.keys() - accepted.keys(), default=None)):
        raise ObjectloreError(f"{group}.{key} cannot be used: there is no such setting.")
    return _construct(factory, f"{group}.", arguments)


def build_shared_settings(config: Mapping[str, Any]) -> SharedSettings:
    """Return the validated top-level settings of `config`."""
    keys = inspect.signature(SharedSettings).parameters
    return _construct(SharedSettings, "", {key: config[key] for key in keys})


def _contains_target(value: object) -> bool:
    if isinstance(value, dict):
        return "_target_" in value or any(map(_contains_target, value.values()))
    return isinstance(value, list) and any(map(_contains_target, value))


def _construct[T](factory: Callable[..., T], prefix: str, arguments: dict[str, Any]) -> T:
    try:
        return factory(**arguments)
    except ValidationError as error:
        first = error.errors()[0]
        value = "" if first["type"] == "missing" else f"={first['input']}"
        raise ObjectloreError(f"{prefix}{first['loc'][0]}{value} cannot be used: {first['msg']}.") from error


def resolve_config(cfg: DictConfig) -> dict[str, Any]:
    """Return `cfg` as a dict with its interpolations resolved. Raises `ObjectloreError` if one fails."""
    try:
        config: Any = OmegaConf.to_container(cfg, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise ObjectloreError(f"{error.full_key} has no default: give {error.full_key}=VALUE.") from error
    except OmegaConfBaseException as error:
        raise ObjectloreError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    return dict(config)


def get_short_names(cfg: DictConfig, choices: Mapping[str, Any], changed: Collection[str]) -> dict[str, str]:
    """Return each group's config name or, if the user `changed` its name or path, the last part of that."""
    names = {group: str(choices.get(group)) for group in GROUPS}
    for key in ("model.name", "model.path", "dataset.path"):
        value = OmegaConf.select(cfg, key, throw_on_resolution_failure=False)
        if key in changed and value is not None:
            path = Path(str(value))
            names[key.split(".")[0]] = path.stem if key == "dataset.path" else path.name or str(value)
    return redact_secrets(names)
