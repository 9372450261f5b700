"""Loading a checkpoint's weights, or drawing random ones in their place."""

import gc
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch

from ...compute.devices import select_device
from ...core.environment import set_environment
from ...core.errors import ObjectloreError, format_names
from .adapters import merge_adapter
from .architecture import find_model_class
from .checkpoint import ADAPTER_CONFIG, Checkpoint, LoadOptions
from .layers import build_float32_head, replace_modules, use_fast_kernels
from .loading import build_source_options, find_checkpoint_file, load_config, wrap_loading
from .partial_layers import has_plain_layers
from .placement import choose_device_options, estimate_model_size
from .runner import ModelRunner

_loaded: dict[object, ModelRunner] = {}


def load_runner(checkpoint: Checkpoint, load_options: LoadOptions, device: str) -> ModelRunner:
    """Return the runner of `checkpoint` on `device`. One is kept, and released before another is loaded."""
    checkpoint.validate_unchanged()
    # Loaded weights may be memory-mapped, and then change with their file even if it is later restored.
    key = (checkpoint.read_file_states(), checkpoint.key, load_options, select_device(device))
    if key not in _loaded:
        if _loaded:
            _loaded.clear()
            gc.collect()
            torch.cuda.empty_cache()
        load = _load_trained_model if load_options.seed is None else _create_random_model
        model, lacks_head = load(checkpoint, load_options, device)
        model.eval().requires_grad_(False)
        if load_options.accelerate and has_plain_layers(model):
            use_fast_kernels(model)
        replace_modules(model, build_float32_head(model))
        _loaded[key] = ModelRunner(model, checkpoint.name, lacks_head, load_options.accelerate)
    return _loaded[key]


def _load_trained_model(checkpoint: Checkpoint, load_options: LoadOptions, device: str) -> tuple[Any, bool]:
    """Return the model, and whether its weights lack the head that its config declares."""
    config, weights = load_config(checkpoint, load_options.trust_remote_code), checkpoint.base or checkpoint
    quantisation, dtype = getattr(config, "quantization_config", None), load_options.dtype
    size = estimate_model_size(_create_empty_model(checkpoint, load_options), dtype, quantisation)
    options = build_source_options(weights, load_options.trust_remote_code)
    options |= {"dtype": dtype, "weights_only": True, "output_loading_info": True}
    options |= choose_device_options(checkpoint.name, size, dtype, select_device(device), ":" not in device)
    # Of a base model's adapter and one trained on top of it, the first comes first.
    candidates = dict.fromkeys((weights, checkpoint))
    adapters = [candidate for candidate in candidates if find_checkpoint_file(candidate, ADAPTER_CONFIG)]
    if weights in adapters:
        # transformers would apply it itself, and then no longer report which weights are missing.
        options["adapter_kwargs"] = {"subfolder": "no-adapter"}
    with wrap_loading(checkpoint), set_environment(DISABLE_SAFETENSORS_CONVERSION="true"):
        model, report = find_model_class(config).from_pretrained(**options)
        for adapter in adapters:
            model = merge_adapter(model, adapter.name, _find_adapter_directory(adapter))
    missing = sorted(name for name in report["missing_keys"] if "pooler" not in name)
    if body := [name for name in missing if _is_in_body(name, model)]:
        names = format_names(body, 3)
        raise ObjectloreError(f"{checkpoint.name} lacks the weights {names}, which would be random.")
    return model, bool(missing)


def _is_in_body(weight: str, model: Any) -> bool:
    if model.base_model is model:
        return not weight.startswith("lm_head.")
    return weight.startswith(f"{model.base_model_prefix}.")


def _create_random_model(checkpoint: Checkpoint, load_options: LoadOptions, device: str) -> tuple[Any, bool]:
    """The weights are drawn on the CPU, so that a seed gives the same ones on every device."""
    size = estimate_model_size(_create_empty_model(checkpoint, load_options), load_options.dtype, None)
    target_device = select_device(device)
    for candidate in (torch.device("cpu"), target_device):
        choose_device_options(checkpoint.name, size, load_options.dtype, candidate, allow_offload=False)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(load_options.seed or 0)
        return _create_model(checkpoint, load_options).to(target_device), False


def _create_empty_model(checkpoint: Checkpoint, load_options: LoadOptions) -> Any:
    with torch.device("meta"):
        return _create_model(checkpoint, load_options)


def _create_model(checkpoint: Checkpoint, load_options: LoadOptions) -> Any:
    config = deepcopy(load_config(checkpoint, load_options.trust_remote_code))
    loader, dtype = find_model_class(config), getattr(torch, load_options.dtype)
    with wrap_loading(checkpoint):
        if hasattr(loader, "from_config"):
            return loader.from_config(config, dtype=dtype, trust_remote_code=load_options.trust_remote_code)
        return loader(config).to(dtype)


def _find_adapter_directory(adapter: Checkpoint) -> str:
    """peft is given a directory, since with a name it would contact the hub even when offline."""
    for name in ("adapter_model.safetensors", "adapter_model.bin"):
        if weights := find_checkpoint_file(adapter, name):
            return str(Path(weights).parent)
    raise ObjectloreError(f"{adapter.name} has {ADAPTER_CONFIG} but no adapter_model.safetensors. Add it.")
