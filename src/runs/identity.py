"""What makes two runs the same. Resuming, the report and `read_runs` all compare runs through this module."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any

from ..core.types import ALL_LAYERS
from .record import Origin

LAYER_KEY = "model.layer"
# Prefixes of the settings that change no score or metric, except by rounding.
_NEUTRAL_SHARED_SETTINGS = ("cache_dir", "cache_limit_gb", "wandb", "accelerate")
_NEUTRAL_GROUP_SETTINGS = ("dataset.objective", "dataset.predict", "model.download.", "model.how_to_get")
# Runs that differ in one of these `dataset` settings have different tasks, and so cannot be compared.
_TASK_SETTINGS = ("content", "reference", "conditions", "expect_lower", "sample", "targets", "average")
_FILE_SETTINGS = (".path", "_file", ".ratings", ".train", ".groups", ".definitions")
_MAX_VALUE_LENGTH = 28


@dataclass(frozen=True)
class RunIdentity:
    """The settings, weights, data and templates in `origin`, in a form that can be compared."""

    origin: Origin

    @cached_property
    def config(self) -> dict[str, Any]:
        """The settings that affect the result, by their dotted keys."""
        return {key: value for key, value in _flatten(self.origin["config"], "") if is_result_setting(key)}

    @cached_property
    def settings(self) -> dict[str, Any]:
        """`config`, with each group's name, and each input's hash under a key that ends in `.content`."""
        origin, settings = self.origin, dict(self.config)
        # A resumed sweep may change it, but a report compares the runs with and without.
        if origin["model"] and "accelerate" in origin["config"]:
            settings["accelerate"] = origin["config"]["accelerate"]
        if settings.get("model.random"):  # each seed draws another model
            settings["model.seed"] = settings.pop("seed")
        contents = {
            "model": origin["model"].get("revision") or to_json(origin["model"]),
            "dataset": origin["data_sha256"],
            "templates": to_json(origin["templates"]),
        } | {name: digest for name, digest in origin["side_inputs"].items() if is_result_setting(name)}
        return settings | origin["names"] | {f"{name}.content": value for name, value in contents.items()}

    @cached_property
    def changed_keys(self) -> list[str]:
        """The keys of `config` that the user set, except a name or path, which is in the run's names."""
        keys = [key for key in self.origin["changed"] if not key.endswith((".name", ".path", ".url"))]
        return [key for parent in keys for key in self.config if f"{key}.".startswith(f"{parent}.")]

    @property
    def title(self) -> str:
        """The model's, measure's and dataset's names, with the settings that the user changed."""
        changes = ", ".join(format_setting(key, self.config[key]) for key in self.changed_keys)
        return " / ".join(self.origin["names"].values()) + (f" ({changes})" if changes else "")

    @property
    def uses_external_code(self) -> bool:
        """Whether a `_target_` names a class outside objectlore, whose code the record does not identify."""
        return any(key.endswith("._target_") and "." in value for key, value in self.config.items())

    @property
    def layer(self) -> int | None:
        """The layer that was set. A negative index stays negative if the record lacks the model's depth."""
        layer, last_layer = self.config.get(LAYER_KEY), self.origin["model"].get("layers")
        if not isinstance(layer, int):
            return None
        return layer if last_layer is None else layer % (int(last_layer) + 1)

    @property
    def _output_settings(self) -> dict[str, Any]:
        """`dataset.predict` changes no score, but it changes the run's files."""
        predict = self.origin["config"]["dataset"].get("predict")
        return self.origin["names"] | self.config | {"dataset.predict": predict}

    def describe_difference(self, requested: RunIdentity) -> str | None:
        """Return why this run's files are not those that `requested` would write, or None if they are."""
        if difference := describe_setting_difference(self._output_settings, requested._output_settings):
            return difference
        first, second = self.origin, requested.origin
        if first["model"] != second["model"]:
            return "other weights in its model"
        if first["data_sha256"] != second["data_sha256"] or first["side_inputs"] != second["side_inputs"]:
            return "other data"
        return None if first["templates"] == second["templates"] else "other templates"

    def can_repeat(self, other: RunIdentity) -> bool:
        """Return whether `other` may be this run under another release, device or index for its layer."""
        shared_keys = self.settings.keys() & other.settings.keys()
        if any(self.settings[key] != other.settings[key] for key in shared_keys - {LAYER_KEY, "device"}):
            return False
        if (self.config.get(LAYER_KEY) == ALL_LAYERS) != (other.config.get(LAYER_KEY) == ALL_LAYERS):
            return False
        layers = {self.layer, other.layer}
        if len(layers) > 1 and all(layer is not None and layer >= 0 for layer in layers):
            return False
        # A setting that only one release has is ignored, unless the user set it.
        unshared_keys = self.settings.keys() ^ other.settings.keys()
        return unshared_keys.isdisjoint([*self.origin["changed"], *other.origin["changed"]])


def is_result_setting(key: str) -> bool:
    """Return whether the setting with the dotted `key` can change a score or a metric."""
    return not key.startswith(_NEUTRAL_SHARED_SETTINGS + _NEUTRAL_GROUP_SETTINGS)


def get_setting_group(key: str) -> str:
    """Return "dataset" if `key` changes the task, "model" if it belongs to the model, and else "measure"."""
    group, *names = key.split(".")
    is_task_setting = group == "dataset" and (not names or names[0] in _TASK_SETTINGS)
    return group if is_task_setting or group == "model" else "measure"


def describe_setting_difference(stored: Mapping[str, Any], requested: Mapping[str, Any]) -> str | None:
    """Return the first setting in which `stored` and `requested` differ, with both values, or None."""
    for key in {**requested, **stored}:
        if stored.get(key) != requested.get(key):
            old, new = (f"{key}={side[key]}" if key in side else f"no {key}" for side in (stored, requested))
            return f"{old}, where this one has {new}"
    return None


def format_setting(key: str, value: object) -> str:
    """Return `key=value` for a label, without the key's group and with a long `value` shortened."""
    if key.endswith(_FILE_SETTINGS):
        value = PurePath(str(value)).name
    text = f"{value:.3g}" if isinstance(value, float) else " ".join(str(value).split())
    text = text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:12]}…{text[-15:]}"
    return f"{key.split('.', 1)[-1]}={text}"


def to_json(value: object) -> str:
    """Return `value` as canonical JSON, so that lists and dicts can be hashed and compared."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _flatten(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flatten(inner, f"{key}.{name}" if key else name)
    elif isinstance(value, list) and any(isinstance(inner, dict) for inner in value):
        yield from _flatten(dict(enumerate(value)), key)
    elif key.endswith("._target_") and value.startswith("objectlore."):
        yield key, value.rpartition(".")[2]  # a class may move to another module
    else:
        yield key, value
