"""Modules that replace a loaded model's layers, and share their parameters."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from accelerate.hooks import add_hook_to_module
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from ...compute.kernels import apply_linear

# The head is converted this many rows at a time, so that no float32 copy of it is kept.
_HEAD_CHUNK_ROWS = 8192


class FastLinear(torch.nn.Linear):
    """The `Linear` module `layer`, computed by the selected matrix kernel."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        torch.nn.Module.__init__(self)
        self.in_features, self.out_features = layer.in_features, layer.out_features
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return apply_linear(x, self.weight, self.bias)


class FastConv1D(Conv1D):
    """GPT-2's transposed linear module `layer`, computed by the selected matrix kernel."""

    def __init__(self, layer: Conv1D) -> None:
        torch.nn.Module.__init__(self)
        self.nf, self.nx, self.weight, self.bias = layer.nf, layer.nx, layer.weight, layer.bias
        self.weight.data = self.weight.T.contiguous().T  # the kernels read this memory layout faster

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return apply_linear(x, self.weight.T, self.bias)


class Float32Head(FastLinear):
    """An output layer with half-precision weights and float32 logits.

    bfloat16 rounds a logit of 20 to a multiple of 1/8, which would tie many scores.
    """

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x, chunks = x.float(), self.weight.split(_HEAD_CHUNK_ROWS)
        logits = torch.cat([apply_linear(x, rows.float()) for rows in chunks], -1)
        return logits if self.bias is None else logits + self.bias


def use_fast_kernels(model: torch.nn.Module) -> None:
    """Replace the linear layers and the unfused GELUs of `model` by equivalent, faster modules."""
    replacements: dict[torch.nn.Module, torch.nn.Module] = {}
    for module in model.modules():
        if type(module) is torch.nn.Linear:
            replacements[module] = FastLinear(module)
        elif type(module) is Conv1D:
            replacements[module] = FastConv1D(module)
        elif isinstance(module, NewGELUActivation):  # the same formula, in one pass over memory
            replacements[module] = torch.nn.GELU(approximate="tanh")
    replace_modules(model, replacements)


def build_float32_head(model: Any) -> dict[torch.nn.Module, torch.nn.Module]:
    """Return the output layer of `model` with its `Float32Head`, if it is a plain half-precision one."""
    head = model.get_output_embeddings()
    # Some models return an inner layer of their head.
    if model.dtype == torch.float32 or type(head) not in (torch.nn.Linear, FastLinear):
        return {}
    if head.out_features < model.config.get_text_config().vocab_size:
        return {}
    replacement = Float32Head(head)
    if hook := getattr(head, "_hf_hook", None):  # it loads the weights of a model that spans several devices
        add_hook_to_module(replacement, hook)
    return {head: replacement}


@contextmanager
def use_float32_head(model: Any) -> Iterator[None]:
    """Within the block, the output layer of `model` gives the logits of `build_float32_head`.

    The layer stays in place, so that its other hooks still apply.
    """
    with ExitStack() as hooks:
        for head, replacement in build_float32_head(model).items():
            hook = head.register_forward_hook(
                lambda _, inputs, __, head=replacement: head(*inputs), prepend=True
            )
            hooks.enter_context(hook)
        yield


def replace_modules(model: torch.nn.Module, replacements: dict[torch.nn.Module, torch.nn.Module]) -> None:
    """Replace each key of `replacements` in `model` by its value, under each name that it has."""
    for name, module in list(model.named_modules(remove_duplicate=False)):
        if module in replacements:
            model.set_submodule(name, replacements[module].eval())
