"""Composing a config outside Hydra's command line, from the built-in configs and a user's directory."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf, open_dict

from ..core.errors import ObjectloreError
from .hydra_errors import describe_error

GROUPS = ("model", "measure", "dataset")


def compose_config(
    groups: Mapping[str, str | None], config_dir: str | Path | None = None
) -> tuple[DictConfig, dict[str, Any]]:
    """Return the config for the names in `groups`, and Hydra's choice in each group. None is the default."""
    for group, name in groups.items():
        if not isinstance(name, str | None):
            raise ObjectloreError(f"{group} must be a config's name, not a {type(name).__name__}.")
    overrides = tuple(f"{group}={name}" for group, name in groups.items() if name is not None)
    if config_dir is None:
        return deepcopy(_compose_cached(overrides))
    register_config_dir(directory := Path(config_dir).absolute())
    return _compose((*overrides, f"hydra.searchpath=[{f'file://{directory}'!r}]"))


def _compose(overrides: tuple[str, ...]) -> tuple[DictConfig, dict[str, Any]]:
    try:
        with _initialize_hydra():
            cfg = compose("config", list(overrides), return_hydra_config=True)
    except HydraException as error:
        raise ObjectloreError(describe_error(error)) from None
    with open_dict(cfg):
        return cfg, dict(cfg.pop("hydra").runtime.choices)


# Composing takes longer than a small cached run. A user's own files may change, so those are read anew.
_compose_cached = cache(_compose)


def get_swept_groups(experiment: str | None) -> set[str]:
    """Return the groups for which the built-in `experiment` lists several choices."""
    path = files("objectlore.conf") / "experiment" / f"{experiment}.yaml"
    if not path.is_file():
        return set()
    lists = OmegaConf.select(OmegaConf.create(path.read_text("utf-8")), "hydra.sweeper.params", default={})
    return {group for group in GROUPS if "," in lists.get(group, "")}


def has_setting(cfg: DictConfig, key: str) -> bool:
    """Return whether `cfg` has the dotted `key`, even if its value is missing."""
    node: Any = OmegaConf.to_container(cfg)
    for part in key.split("."):
        children = dict(enumerate(node)) if isinstance(node, list) else node if isinstance(node, dict) else {}
        by_name = {str(name): child for name, child in children.items()}
        if part not in by_name:
            return False
        node = by_name[part]
    return True


def register_config_dir(directory: Path) -> None:
    """Make the modules in `directory` importable. Raises `ObjectloreError` if a file would be shadowed."""
    for group in (*GROUPS, "experiment"):
        for path in (directory / group).glob("*.yaml"):
            if (files("objectlore.conf") / group / path.name).is_file():
                raise ObjectloreError(
                    f"{path} has the name of a built-in {group}, and is shadowed. Rename it."
                )
    if str(directory) not in sys.path:
        sys.path.append(str(directory))
    configs = b"".join(path.read_bytes() for path in directory.glob("*/*.yaml"))
    for path in directory.glob("*.py"):
        spec = find_spec(path.stem) if f"_target_: {path.stem}.".encode() in configs else None
        if spec and not (spec.origin and Path(spec.origin).is_file() and path.samefile(spec.origin)):
            raise ObjectloreError(f"{path} has the name of another module, {spec.origin}. Rename it.")


@contextmanager
def _initialize_hydra() -> Iterator[None]:
    """Hydra is a singleton, and the caller may be a Hydra application itself."""
    previous = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with initialize_config_module("objectlore.conf", version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = previous
