"""Removing the ReLU units that provably stay inactive. `accelerate=false` disables it."""

from functools import partial
from typing import Any

import pytorch_lightning as pl
import torch

# The epochs after which dead units are removed.
_PRUNING_EPOCHS = (2, 8, 16)


class DropDeadUnits(pl.Callback):
    """Prunes all networks of a `StackedFFN` to the largest number of live units in any of them.

    The outputs on the training rows do not change. The trainer's optimiser must be a `PrunableAdam`.
    """

    def __init__(self, epoch_count: int) -> None:
        self._epoch_count = epoch_count

    @torch.no_grad()
    def on_train_batch_end(
        self, trainer: pl.Trainer, stack: Any, outputs: Any, batch: Any, index: int
    ) -> None:
        epoch = index + 1
        if epoch not in _PRUNING_EPOCHS or epoch >= self._epoch_count:
            return
        optimizer: Any = trainer.optimizers[0]
        dead_mask = optimizer.find_dead_units(stack.hidden_weight, stack.x, self._epoch_count - epoch)
        network_count, unit_count = dead_mask.shape
        kept_count = max(1, int((~dead_mask).sum(dim=1).max()))
        if kept_count == unit_count:
            return
        kept = dead_mask.int().argsort(dim=1, stable=True)[:, :kept_count]  # (networks, kept units)
        flat_kept = (kept + unit_count * torch.arange(network_count, device=kept.device)[:, None]).flatten()

        def select_rows(tensor: torch.Tensor) -> torch.Tensor:
            return tensor.flatten(0, 1).index_select(0, flat_kept).reshape(*kept.shape, -1)

        stack.hidden_weight = optimizer.prune(stack.hidden_weight, select_rows)
        select_columns = partial(torch.take_along_dim, indices=kept[:, None], dim=2)
        stack.output_weight = optimizer.prune(stack.output_weight, select_columns)
