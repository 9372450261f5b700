"""Adam, fused with the first layer's two matrix products.

The gradient, the update and the next pre-activations are computed for a few units at a time, while their
weights are in the processor's cache. A step therefore passes over the weights once, and never stores their
gradient.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numba
import numpy as np
import scipy.linalg  # noqa: F401  It has the BLAS that numba calls, whose threads can be limited once it is loaded.
import torch

from ...core.types import FloatArray
from .prunable_adam import PrunableAdam

# If the input does not fit into the processor's cache, two whole products are faster.
_MAX_INPUT_BYTES = 400_000
_UNIT_CHUNK_SIZE = 24
_compile = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract"})


def should_fuse(x: torch.Tensor) -> bool:
    """Return whether `FusedAdam` is faster than separate products for the input matrix `x`."""
    return x.is_cpu and x.nbytes <= _MAX_INPUT_BYTES


class FusedAdam(PrunableAdam):
    """Adam for the `StackedFFN` `stack`, whose backward pass stops at its `preactivations`."""

    def __init__(self, stack: Any) -> None:
        super().__init__(stack.parameters(), stack.lr)
        self._stack, self._thread_count = stack, torch.get_num_threads()
        self._pool = ThreadPoolExecutor(self._thread_count)

    def step(self, closure: Any = None) -> Any:
        """Run `closure`, which computes the loss and its gradients, and update all parameters."""
        loss, stack = closure(), self._stack
        for weight in (stack.output_weight, stack.output_bias):
            (values, mean, square), coefficients = self._start_update(weight)
            gradient = weight.grad.flatten(0, 1).contiguous().numpy()
            _apply_adam_update(values, mean, square, gradient, coefficients)

        arrays, coefficients = self._start_update(stack.hidden_weight)
        unit_arrays = [*arrays, stack.preactivations.grad.numpy(), stack.preactivations.detach().numpy()]
        x, x_t = stack.x.numpy(), stack.x_t.numpy()

        def update_units(bounds: tuple[int, int]) -> None:
            weight, mean, square, gradient, preactivations = (array[slice(*bounds)] for array in unit_arrays)
            _update_first_layer(weight, mean, square, gradient, preactivations, x, x_t, coefficients)

        boundaries = np.linspace(0, len(stack.preactivations), self._thread_count + 1, dtype=int)
        first_range, *other_ranges = pairwise(boundaries)
        pending_updates = self._pool.map(update_units, other_ranges)
        update_units(first_range)
        list(pending_updates)
        stack.preactivations.grad = None
        return loss

    def _start_update(self, weight: torch.Tensor) -> tuple[list[FloatArray], FloatArray]:
        """Count a step, and return `weight` and its two moments as matrices, with the step's coefficients."""
        state, group = self.state[weight], self.param_groups[0]
        if not state:
            state.update(step=0, exp_avg=torch.zeros_like(weight), exp_avg_sq=torch.zeros_like(weight))
        state["step"] += 1
        beta1, beta2 = group["betas"]
        rate = group["lr"] / (1 - beta1 ** state["step"])
        bias_correction = math.sqrt(1 - beta2 ** state["step"])
        tensors = weight.detach(), state["exp_avg"], state["exp_avg_sq"]
        arrays = [tensor.view(-1, tensor.shape[-1]).numpy() for tensor in tensors]
        scales = rate * bias_correction, group["eps"] * bias_correction
        return arrays, np.array([beta1, 1 - beta1, beta2, 1 - beta2, *scales], arrays[0].dtype)


@_compile
def _apply_adam_update(
    weight: FloatArray, mean: FloatArray, square: FloatArray, gradient: FloatArray, coefficients: FloatArray
) -> None:
    keep_mean, new_mean, keep_square, new_square, rate, eps = coefficients
    w, m, v, g = weight.reshape(-1), mean.reshape(-1), square.reshape(-1), gradient.reshape(-1)
    for i in range(len(w)):
        m[i] = keep_mean * m[i] + new_mean * g[i]
        v[i] = keep_square * v[i] + new_square * g[i] * g[i]
        w[i] -= rate * m[i] / (np.sqrt(v[i]) + eps)


@_compile
def _update_first_layer(
    weight: FloatArray,
    mean: FloatArray,
    square: FloatArray,
    preactivation_gradient: FloatArray,
    preactivations: FloatArray,
    x: FloatArray,
    x_t: FloatArray,
    coefficients: FloatArray,
) -> None:
    """`preactivation_gradient` and `preactivations` have the shape (units, rows of `x`)."""
    gradient_buffer = np.empty((_UNIT_CHUNK_SIZE, x.shape[1]), x.dtype)
    for start in range(0, len(weight), _UNIT_CHUNK_SIZE):
        stop = min(start + _UNIT_CHUNK_SIZE, len(weight))
        gradient = np.dot(preactivation_gradient[start:stop], x, gradient_buffer[: stop - start])
        _apply_adam_update(weight[start:stop], mean[start:stop], square[start:stop], gradient, coefficients)
        np.dot(weight[start:stop], x_t, preactivations[start:stop])
