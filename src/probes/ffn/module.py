"""A block of small feed-forward networks as one Lightning module."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch

from ...compute.kernels import apply_linear
from .dead_units import DropDeadUnits
from .fused import FusedAdam, should_fuse
from .prunable_adam import PrunableAdam


class _FirstLayer(torch.autograd.Function):
    """`weight @ x.T`, with both products on the fast kernel."""

    @staticmethod
    def forward(ctx: Any, weight: torch.Tensor, x: torch.Tensor, x_t: torch.Tensor) -> torch.Tensor:
        ctx.x_t = x_t
        return apply_linear(weight, x)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return apply_linear(gradient, ctx.x_t), None, None


class StackedFFN(pl.LightningModule):
    """Independent Linear-ReLU-Linear networks that share the input `x`, each with its own held-out rows.

    The loss is the sum of the networks' losses and Adam is elementwise, so each network takes
    the steps that it would take alone. One training step is one full-batch epoch.

    `x` has the shape (rows, width), `labels` (rows,) and `training_mask` (networks, rows). `weights` come
    from `draw_initial_weights`. `accelerate=False` trains with plain PyTorch operations.
    """

    x: torch.Tensor
    x_t: torch.Tensor
    targets: torch.Tensor
    losses: torch.Tensor
    # Of shape (all units, rows). Set only under `FusedAdam`, which keeps it up to date.
    preactivations: torch.Tensor | None = None

    def __init__(
        self,
        x: torch.Tensor,
        labels: torch.Tensor,
        training_mask: torch.Tensor,
        weights: Sequence[torch.Tensor],
        lr: float,
        epochs: int,
        accelerate: bool = True,
    ) -> None:
        super().__init__()
        self.lr, self.epochs, self.accelerate = lr, epochs, accelerate
        self.hidden_weight = torch.nn.Parameter(weights[0])  # (networks, hidden, width + 1), the bias last
        self.output_weight = torch.nn.Parameter(weights[1])  # (networks, classes, hidden)
        self.output_bias = torch.nn.Parameter(weights[2])  # (networks, classes, 1)
        self.register_buffer("x", torch.cat([x, torch.ones_like(x[:, :1])], dim=1))  # (rows, width + 1)
        self.register_buffer("x_t", self.x.T.contiguous())
        # Each row's weight in its network's mean loss, at its label. It is 0 for a held-out row.
        row_weights = training_mask.to(x.dtype) / training_mask.sum(dim=1, keepdim=True)  # (networks, rows)
        one_hot = torch.nn.functional.one_hot(labels, self.output_weight.shape[1]).T  # (classes, rows)
        self.register_buffer("targets", row_weights[:, None] * one_hot)  # (networks, classes, rows)
        # Preallocated, since a small tensor from each step would fragment the memory of the large ones.
        self.register_buffer("losses", torch.zeros(epochs, dtype=x.dtype))

    def forward(self, new_x: torch.Tensor | None = None) -> torch.Tensor:
        """Return the logits for `new_x`, or else for the training input: (networks, classes, rows)."""
        weight = self.hidden_weight.flatten(0, 1)  # (all units, width + 1)
        if new_x is not None:
            preactivations = weight[:, :-1] @ new_x.T + weight[:, -1:]
        elif self._is_fused:
            # In the first step, and after pruning.
            if self.preactivations is None or len(self.preactivations) != len(weight):
                self.preactivations = apply_linear(weight.detach(), self.x).requires_grad_()
            preactivations = self.preactivations
        elif self.accelerate:
            preactivations = _FirstLayer.apply(weight, self.x, self.x_t)
        else:
            preactivations = weight @ self.x_t
        hidden = preactivations.relu() if preactivations is self.preactivations else preactivations.relu_()
        hidden = hidden.view(len(self.hidden_weight), -1, preactivations.shape[1])  # (networks, hidden, rows)
        return torch.baddbmm(self.output_bias, self.output_weight, hidden)  # (networks, classes, rows)

    def training_step(self, epoch: int) -> torch.Tensor:
        loss: torch.Tensor = -(self().log_softmax(dim=1) * self.targets).sum()
        self.losses[epoch] = loss.detach()
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self._is_fused:
            return FusedAdam(self)
        if self.accelerate:
            return PrunableAdam(self.parameters(), self.lr, fused=True)
        return torch.optim.Adam(self.parameters(), self.lr, fused=False)

    @property
    def _is_fused(self) -> bool:
        return self.accelerate and should_fuse(self.x)

    def configure_callbacks(self) -> list[pl.Callback]:
        return [DropDeadUnits(self.epochs)] if self.accelerate else []

    def train_dataloader(self) -> range:
        return range(self.epochs)


def draw_initial_weights(
    seeds: Sequence[Sequence[int]], width: int, hidden_count: int, class_count: int
) -> list[torch.Tensor]:
    """Return the hidden weights, output weights and output biases for one network for each of `seeds`.

    They follow PyTorch's default for `Linear`: uniform within ±1/√(input count).
    """
    generators = [np.random.default_rng(seed) for seed in seeds]
    weights = []
    shapes = (hidden_count, width + 1), (class_count, hidden_count), (class_count, 1)
    for shape, input_count in zip(shapes, (width, hidden_count, hidden_count), strict=True):
        tensor = torch.empty(len(seeds), *shape, dtype=torch.float32)
        for generator, network_weights in zip(generators, tensor.numpy(), strict=True):
            generator.random(dtype=np.float32, out=network_weights)
        weights.append(tensor.sub_(0.5).mul_(2 / math.sqrt(input_count)))
    return weights
