"""Selecting a model's optimisations. No architecture is named: each is checked against the plain pass.

A model with ALiBi or recurrent layers fails the check of prefix trees, and so runs plain batches.
"""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from .architecture import is_causal
from .batching import Batch, batch_as_prefix_trees, batch_by_length
from .encoding import TokenIds
from .partial_layers import find_layers_after_attention, has_plain_layers
from .passes import ForwardPass

log = logging.getLogger(__name__)

# On a CPU, attention over a larger tree costs more than the larger matrix products save.
_CPU_TREE_TOKENS = 256
# Beyond any of these lengths, attention or position encoding changes, which a short check cannot detect.
_LENGTH_LIMIT_KEYS = (
    "max_position_embeddings",
    "original_max_position_embeddings",
    "sliding_window",
    "sliding_window_size",
    "window_size",
    "attention_window_size",
    "attention_chunk_size",
    "keep_window_size",
    "index_topk",
    "index_block_size",
    "floor_scale",
)
# Three sequences of token indices. The first two fill one tree, and the third reads its prefix from that
# tree's key-value cache.
_CHECK_SEQUENCES = ((0, 1, 2, 3, 4, 5), (0, 1, 6, 7, 8, 9), (0, 1, 6, 10, 11, 12))
_CHECK_TREE_TOKENS, _CHECK_SKIPPED_LENGTH = 10, 3
# Relative to the norm of a position's output.
_MAX_RELATIVE_ERROR = 1e-4


class Optimizations(NamedTuple):
    """The optimisations that a model supports. The defaults disable all of them."""

    # The largest valid size of a prefix tree, and the fastest size.
    max_tree_tokens: int = 0
    preferred_tree_tokens: int = 0
    last_layers: Sequence[torch.nn.Module] = ()

    def iter_batches(
        self, sequences: Collection[TokenIds], max_tokens: int, skipped_length: int
    ) -> Iterator[Batch]:
        """Yield `sequences` as prefix trees where they fit, and otherwise as batches of equal length."""
        short = (ids for ids in sequences if len(ids) <= self.max_tree_tokens)
        preferred_tokens = min(max_tokens, self.preferred_tree_tokens)
        yield from batch_as_prefix_trees(short, preferred_tokens, self.max_tree_tokens, skipped_length)
        yield from batch_by_length((ids for ids in sequences if len(ids) > self.max_tree_tokens), max_tokens)


def select_optimizations(plain: ForwardPass) -> Optimizations:
    """Return the optimisations that reproduce the output of `plain`, and log why the others are off."""
    optimizations = Optimizations()
    config = plain.model.config
    # A checkpoint's own code may store an attention window under any name.
    if config.is_encoder_decoder or not type(plain.model).__module__.startswith("transformers."):
        _log_fallback(plain, "all optimisations", "it is an encoder-decoder or has its own code")
        return optimizations
    # Each architecture rejects unsupported input with its own exception. A real error recurs later.
    try:
        check = _EquivalenceCheck(plain)
        if check.supports_partial_layers():
            optimizations = Optimizations(last_layers=check.last_layers)
        else:
            _log_fallback(plain, "partial last layers", "they are unsupported or change the output")
        max_tree_tokens = _find_min_length_limit(config)
        if not is_causal(config) or max_tree_tokens < _CHECK_TREE_TOKENS:
            _log_fallback(plain, "prefix trees", "it is not causal or has no known context length")
        elif not check.supports_prefix_trees():
            _log_fallback(plain, "prefix trees", "they change the output")
        else:
            preferred_tokens = _CPU_TREE_TOKENS if plain.device.type == "cpu" else max_tree_tokens
            optimizations = Optimizations(max_tree_tokens, preferred_tokens, optimizations.last_layers)
    except MemoryError, torch.OutOfMemoryError:
        raise
    except Exception as error:
        _log_fallback(plain, "the remaining optimisations", f"the equivalence check raised {error!r}")
    return optimizations


def _log_fallback(plain: ForwardPass, optimization: str, reason: str) -> None:
    log.debug("%s runs without %s, because %s.", plain.name, optimization, reason)


def _find_min_length_limit(config: Any) -> int:
    text = config.get_text_config()
    rope = getattr(text, "rope_parameters", None) or {}
    lengths = [getattr(text, name, None) for name in _LENGTH_LIMIT_KEYS]
    for rope_config in (rope, *rope.values()):
        if isinstance(rope_config, dict):
            lengths += map(rope_config.get, _LENGTH_LIMIT_KEYS)
    return min((length for length in lengths if isinstance(length, int) and length > 0), default=0)


class _EquivalenceCheck:
    def __init__(self, plain: ForwardPass) -> None:
        self._plain = plain
        # Well away from both ends of the vocabulary, where the special tokens are.
        step = plain.model.config.get_text_config().vocab_size // 32
        self._sequences = [tuple(step * (4 + index) for index in sequence) for sequence in _CHECK_SEQUENCES]
        self._batches = list(batch_by_length(self._sequences, 100))
        self.last_layers = find_layers_after_attention(plain.model, self._run_plain_pass)

    def _run_plain_pass(self) -> None:
        self._expected = self._compute_outputs(self._plain, self._batches)

    def supports_partial_layers(self) -> bool:
        if not (self.last_layers and self._is_float32 and has_plain_layers(self._plain.model)):
            return False
        partial_pass = replace(self._plain, last_layers=self.last_layers)
        return self._measure_error(partial_pass, self._batches) < _MAX_RELATIVE_ERROR

    def supports_prefix_trees(self) -> bool:
        size = _CHECK_TREE_TOKENS
        trees = list(batch_as_prefix_trees(self._sequences, size, size, _CHECK_SKIPPED_LENGTH))
        error = self._measure_error(self._plain, trees)
        if self._is_float32:
            return error < _MAX_RELATIVE_ERROR
        # Half precision rounds so coarsely that the error is also compared with that of wrong positions.
        misplaced = [tree._replace(positions=torch.arange(tree.ids.shape[1])[None]) for tree in trees]
        rounding_error = 8 * torch.finfo(self._plain.model.dtype).eps
        return error < min(rounding_error, self._measure_error(self._plain, misplaced) / 4)

    @property
    def _is_float32(self) -> bool:
        return bool(self._plain.model.dtype == torch.float32)

    def _measure_error(self, run: ForwardPass, batches: Iterable[Batch]) -> float:
        differences = self._compute_outputs(run, batches) - self._expected
        return float((differences.norm(dim=1) / self._expected.norm(dim=1)).max())

    @staticmethod
    def _compute_outputs(run: ForwardPass, batches: Iterable[Batch]) -> torch.Tensor:
        """Return centred outputs, since a shift of all logits changes no probability."""
        parts = []
        for batch in batches:
            slots = [slot for sequence in batch.slots.values() for slot in sequence[_CHECK_SKIPPED_LENGTH:]]
            parts.append(run(batch, torch.tensor(slots)).float())
        outputs = torch.cat(parts)
        return outputs - outputs.mean(dim=1, keepdim=True)
