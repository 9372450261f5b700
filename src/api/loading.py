"""A model by its name, or one that is in memory."""

import difflib
import os
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from ..core.errors import ObjectloreError, format_names
from ..extractors.cache.eviction import limit_cache_size
from ..runs.build import build_component, build_shared_settings, resolve_config
from .model import Model
from .settings import compose_with_values

_SHARED = ("cache_dir", "cache_limit_gb", "device", "accelerate")
_IN_MEMORY_SETTINGS = {"accelerate", "batch_tokens", "bos", "layer", "pooling"}
_IN_MEMORY_CLASS = "objectlore.extractors.transformer.in_memory.InMemoryTransformer"


def load(
    model: str | os.PathLike[str] | object,
    /,
    *,
    tokenizer: object = None,
    config_dir: str | Path | None = None,
    **settings: object,
) -> Model:
    """Return `model`: a config's name, a hub name, a checkpoint's directory or a file of word vectors.

    It may also be a transformers model in memory, with its `tokenizer`. Each call then reads the weights that
    it has at that time, and nothing is cached.

    `settings` are the model's, such as `dtype="bfloat16"`, and `cache_dir`, `cache_limit_gb`, `device` and
    `accelerate`. `config_dir` adds a directory of configs. Weights load when they are first needed. Raises
    `ObjectloreError` if there is no such model or setting.
    """
    if not isinstance(model, str | os.PathLike):
        return _load_from_memory(model, tokenizer, settings)
    if tokenizer is not None:
        raise ObjectloreError(f"tokenizer is for a model in memory. {model} is loaded with its own.")
    roots = [files("objectlore.conf") / "model", *([Path(config_dir, "model")] if config_dir else [])]
    names = [file.name.removesuffix(".yaml") for root in roots if root.is_dir() for file in root.iterdir()]
    config_name = str(model)
    values = _add_model_prefix(settings)
    if model not in names:
        if config_name.startswith((".", "/", "~")) and not Path(model).expanduser().exists():
            raise ObjectloreError(f"There is no file or directory {config_name}.")
        is_file = Path(model).expanduser().is_file()
        config_name, key = ("vectors", "model.path") if is_file else ("hf", "model.name")
        values = {key: model} | values
    config, layer = _compose_model_config(config_name, values, config_dir)
    extractor = build_component("model", config)
    try:
        extractor.abilities()
    except ObjectloreError as error:
        if model not in names and (close := difflib.get_close_matches(str(model), names, 1, 0.75)):
            message = f"There is no model {str(model)!r}. Did you mean {close[0]}? ({error})"
            raise ObjectloreError(message) from error
        raise
    shared = build_shared_settings(config)
    limit_cache = partial(limit_cache_size, shared.cache_dir, shared.cache_limit_gb)
    return Model(extractor, str(model), layer, limit_cache)


def _load_from_memory(model: object, tokenizer: object, settings: dict[str, object]) -> Model:
    if unusable := settings.keys() - _IN_MEMORY_SETTINGS:
        raise ObjectloreError(
            f"{format_names(sorted(unusable))} cannot be set for a model in memory, which is used as it is. "
            f"Its settings are {format_names(sorted(_IN_MEMORY_SETTINGS))}."
        )
    name = type(model).__name__
    config, layer = _compose_model_config("hf", _add_model_prefix(settings) | {"model.name": name}, None)
    config["model"] |= {"_target_": _IN_MEMORY_CLASS, "model": model, "tokenizer": tokenizer}
    extractor = build_component("model", config)
    extractor.abilities()
    return Model(extractor, name, layer, extractor.use_evaluation_mode)


def _add_model_prefix(settings: dict[str, object]) -> dict[str, object]:
    return {key if key in _SHARED else f"model.{key}": value for key, value in settings.items()}


def _compose_model_config(
    name: str, values: dict[str, object], config_dir: str | Path | None
) -> tuple[dict[str, Any], int | Literal["all"]]:
    """Return the resolved config for the model `name` with `values`, and the default layer to embed."""
    config = resolve_config(compose_with_values({"model": name, "measure": "cosine"}, values, config_dir)[0])
    # On the extractor, a layer would override the one that `embed` is asked for.
    if (layer := config["model"].get("layer")) is None:
        return config, -1
    config["model"]["layer"] = None
    return config, layer
