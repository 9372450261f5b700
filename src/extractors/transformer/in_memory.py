"""The extractor for a transformers model that its caller holds in memory, and may go on training."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
from accelerate.utils import extract_model_from_parallel

from ...core.errors import ObjectloreError
from ...core.settings import configurable
from ..cache.store import Cache
from .checkpoint import ModelMetadata
from .encoding import RequestEncoder
from .extractor import Transformer
from .layers import use_float32_head
from .loading import build_encoder, build_metadata
from .runner import ModelRunner


@configurable
class InMemoryTransformer(Transformer):
    """The transformers `model`, with its `tokenizer`. It must be used inside `use_evaluation_mode`.

    All cached state is cleared on exit from that context, so both may change between two calls.
    """

    model: Any
    tokenizer: Any

    def __post_init__(self) -> None:
        model = self.model
        if isinstance(model, torch.nn.Module):
            model = extract_model_from_parallel(model, keep_torch_compile=False)
        if hasattr(model, "get_base_model"):  # peft's layers are inside the base model
            if any(config.is_prompt_learning for config in model.peft_config.values()):
                raise ObjectloreError(f"{self.name} has a learned prompt, which is not supported.")
            model = model.get_base_model()
        if not isinstance(model, transformers.PreTrainedModel):
            raise ObjectloreError(f"model must be a name, a path or a transformers model, not a {self.name}.")
        if not getattr(self.tokenizer, "is_fast", False):
            raise ObjectloreError(
                "A model in memory needs tokenizer=, a transformers tokenizer with is_fast=True."
            )
        self.model = model

    def identity(self) -> dict[str, str]:
        return {"name": self.name}

    @contextmanager
    def use_evaluation_mode(self) -> Iterator[None]:
        """Within the block, the model is in evaluation mode and has a temporary cache."""
        modes = {module: module.training for module in self.model.modules()}
        device_type = self.model.device.type
        no_autocast = torch.autocast("cpu" if device_type == "meta" else device_type, enabled=False)
        self._clear_cached_properties()
        try:
            with (
                TemporaryDirectory(prefix="objectlore-") as directory,
                use_float32_head(self.model),
                no_autocast,
            ):
                self.cache_dir = Path(directory)
                self.model.eval()
                yield
        finally:
            self._clear_cached_properties()
            for module, is_training in modes.items():
                module.training = is_training

    def _clear_cached_properties(self) -> None:
        for name in "_metadata", "_encoder", "_runner":
            vars(self).pop(name, None)

    def _open_cache(self, *task: str) -> Cache:
        return Cache(self.cache_dir, task)

    @property
    def _config(self) -> Any:
        """The config names the class that the checkpoint was saved as, which may have had another head."""
        config = copy(self.model.config)
        # A model for pre-training has several heads, and its output has no `logits`.
        names = [base.__name__ for base in type(self.model).__mro__]
        config.architectures = [name for name in names if not name.endswith("ForPreTraining")]
        return config

    @cached_property
    def _metadata(self) -> ModelMetadata:
        return build_metadata(self.name, self._config, lambda: self.tokenizer, has_adapter=False)

    @cached_property
    def _encoder(self) -> RequestEncoder:
        # Special tokens are left out, since no text is encoded as one.
        added_ids = [
            index for index, token in self.tokenizer.added_tokens_decoder.items() if not token.special
        ]
        last_id = max([self.tokenizer.vocab_size - 1, *added_ids])
        if last_id >= (size := self.model.config.get_text_config().vocab_size):
            raise ObjectloreError(
                f"The tokenizer has the token id {last_id}, and {self.name} has only {size} embeddings. "
                "Give the model's own tokenizer or, after adding tokens, call resize_token_embeddings."
            )
        return build_encoder(self._config, self.tokenizer, self._bos)

    @cached_property
    def _runner(self) -> ModelRunner:
        return ModelRunner(self.model, self.name, lacks_head=False, accelerate=self.accelerate)
