"""Computing the last layers only at the positions that are read. `accelerate=false` disables it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.hooks import RemovableHandle

from .layers import FastConv1D, FastLinear

_LINEAR_TYPES = (FastLinear, FastConv1D)
_ATTENTION_FUNCTIONS = ("scaled_dot_product_attention", "softmax")


def has_plain_layers(model: Any) -> bool:
    """Return False if `model` is quantised or spans several devices, and so has special layers."""
    return not (getattr(model, "is_quantized", False) or hasattr(model, "_hf_hook"))


def limit_head_to_positions(model: Any, positions: torch.Tensor, shape: torch.Size) -> RemovableHandle:
    """Return a context in which the output layer sees only `positions` of a flattened batch of `shape`."""
    # Some heads never call their output layer as a module. Those compute every position.
    head: torch.nn.Module = model.get_output_embeddings() or torch.nn.Identity()
    return head.register_forward_pre_hook(partial(_select_positions, positions, shape))


@contextmanager
def limit_layers_to_positions(
    layers: Sequence[torch.nn.Module], positions: torch.Tensor, shape: torch.Size
) -> Iterator[None]:
    """Within the block, `layers` compute only `positions` of a batch of `shape`, and output 0 elsewhere."""
    active_layers: set[torch.nn.Module] = set()

    def select_input(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        if inputs[0].shape[:-1] == shape:
            active_layers.add(layer)
        return _select_positions(positions, shape, layer, inputs)

    def scatter_output(layer: torch.nn.Module, _: Any, output: torch.Tensor) -> torch.Tensor:
        if layer not in active_layers:
            return output
        active_layers.remove(layer)
        full_output = output.new_zeros(shape.numel(), output.shape[-1])
        full_output[positions] = output[0]
        return full_output.view(*shape, -1)

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(select_input))
            hooks.enter_context(layer.register_forward_hook(scatter_output))
        yield


def _select_positions(
    positions: torch.Tensor, shape: torch.Size, _: torch.nn.Module, inputs: tuple[torch.Tensor, ...]
) -> tuple[torch.Tensor, ...]:
    return (inputs[0].flatten(0, 1)[positions][None],) if inputs[0].shape[:-1] == shape else inputs


def find_layers_after_attention(model: Any, forward_pass: Callable[[], object]) -> list[torch.nn.Module]:
    """Return the linear layers that `forward_pass` calls only after its last attention, except the head."""
    call_counts: Counter[torch.nn.Module] = Counter()
    layers_since_attention: list[torch.nn.Module] = []

    def record_call(layer: torch.nn.Module, _: Any) -> None:
        call_counts[layer] += 1
        layers_since_attention.append(layer)

    class AttentionObserver(TorchFunctionMode):
        def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if getattr(func, "__name__", "") in _ATTENTION_FUNCTIONS:
                layers_since_attention.clear()
            return func(*args, **kwargs or {})

    with ExitStack() as hooks, AttentionObserver():
        for module in model.modules():
            if type(module) in _LINEAR_TYPES and module is not model.get_output_embeddings():
                hooks.enter_context(module.register_forward_pre_hook(record_call))
        forward_pass()
    return [layer for layer in layers_since_attention if call_counts[layer] == 1]
