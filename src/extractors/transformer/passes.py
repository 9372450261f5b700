"""One forward pass: from a batch to its hidden states or its logits, at the positions that are read."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import DynamicCache

from ...core.errors import Incompatible
from .architecture import get_text_body, get_text_config, is_causal
from .batching import Batch
from .partial_layers import limit_head_to_positions, limit_layers_to_positions

# If a larger proportion of the positions is read, selecting them costs as much as it saves.
_MAX_READ_PROPORTION = 0.7


@dataclass
class ForwardPass(ABC):
    """Runs batches through `model`. Prefix trees must be run in order, since they share a key-value cache."""

    model: Any
    name: str
    narrow_head: bool
    # The layers that need to compute only the positions that are read.
    last_layers: Sequence[torch.nn.Module] = ()
    _kv_cache: list[tuple[torch.Tensor, torch.Tensor]] = field(default_factory=list, init=False)

    # Under `inference_mode`, a buffer that the model creates would be unusable in its owner's training.
    @torch.no_grad()
    def __call__(self, batch: Batch, slots: torch.Tensor) -> torch.Tensor:
        """Return an output row for each of `slots`, which are distinct, ascending indices into `batch`."""
        inputs = self._build_inputs(batch)
        layers = self.last_layers if len(slots) < _MAX_READ_PROPORTION * batch.ids.numel() else ()
        with limit_layers_to_positions(layers, slots, batch.ids.shape):
            rows = self._compute_rows(inputs, slots, batch.ids.shape)
        columns = list(batch.kv_cache_indices)
        cache_layers = inputs["cache"].layers if columns else ()
        self._kv_cache = [(layer.keys[:, :, columns], layer.values[:, :, columns]) for layer in cache_layers]
        return rows

    @abstractmethod
    def _compute_rows(self, inputs: dict[str, Any], slots: torch.Tensor, shape: torch.Size) -> torch.Tensor:
        """Run the model on `inputs`, and return a row for each of `slots` in the flattened `shape`."""

    @property
    def device(self) -> torch.device:
        """The device for the inputs. Weights that are offloaded to CPU memory are on the meta device."""
        device: torch.device = self.model.device
        return torch.device("cpu") if device.type == "meta" else device

    def _build_inputs(self, batch: Batch) -> dict[str, Any]:
        device, dtype = self.device, self.model.dtype
        inputs: dict[str, Any] = {"input_ids": batch.ids.to(device)}
        if batch.encoder_ids is not None:
            inputs = {"input_ids": batch.encoder_ids.to(device), "decoder_input_ids": inputs["input_ids"]}
        if is_causal(self.model.config) or batch.encoder_ids is not None:
            inputs["use_cache"] = False
        if batch.positions is None or batch.attention_mask is None:
            return inputs | {"attention_mask": torch.ones_like(inputs["input_ids"])}
        if batch.uses_kv_cache or batch.kv_cache_indices:
            cache = DynamicCache(self._kv_cache if batch.uses_kv_cache else None)
            inputs |= {"use_cache": True, "cache": cache}
        mask = torch.zeros(batch.attention_mask.shape, dtype=dtype)
        mask.masked_fill_(~batch.attention_mask, torch.finfo(dtype).min)
        return inputs | {"attention_mask": mask.to(device), "position_ids": batch.positions.to(device)}


class HiddenStatePass(ForwardPass):
    """Returns all layers' vectors, concatenated."""

    # Known after the first pass.
    widths: list[int]

    def _compute_rows(self, inputs: dict[str, Any], slots: torch.Tensor, shape: torch.Size) -> torch.Tensor:
        states = get_text_body(self.model)(**inputs, output_hidden_states=True).hidden_states
        layers = get_text_config(self.model.config).num_hidden_layers
        if len(states) != layers + 1 or any(state.shape[:2] != shape for state in states):
            raise Incompatible(f"{self.name} does not give one vector for each token in each layer")
        self.widths = [state.shape[2] for state in states]
        return torch.cat([state.flatten(0, 1)[slots].to(self.device) for state in states], dim=1)


class LogitPass(ForwardPass):
    """Returns logits, of shape (slots, vocabulary)."""

    def _compute_rows(self, inputs: dict[str, Any], slots: torch.Tensor, shape: torch.Size) -> torch.Tensor:
        with limit_head_to_positions(self.model, slots, shape) if self.narrow_head else nullcontext():
            logits: torch.Tensor = self.model(**inputs).logits.flatten(0, 1)  # (positions, vocabulary)
        # If there are as many logits as slots, they are already at those positions.
        return logits if len(logits) == len(slots) else logits[slots]
