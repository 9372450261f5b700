"""Arranging token sequences into batches without padding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from .encoding import DECODER_SEPARATOR, TokenIds


class Batch(NamedTuple):
    """The input of one forward pass."""

    ids: torch.Tensor  # (rows, length)
    # For each sequence, where its tokens are in the flattened output.
    slots: dict[TokenIds, Sequence[int]]
    # For a prefix tree: each token's position, and a mask of the tokens that it may attend to. The mask's
    # first columns are the tokens in the previous tree's key-value cache, whose slots are negative.
    positions: torch.Tensor | None = None
    attention_mask: torch.Tensor | None = None
    # For an encoder-decoder, whose decoder gets `ids`: (rows, the encoder's length).
    encoder_ids: torch.Tensor | None = None
    # The columns of `attention_mask` whose keys and values are cached for the next tree.
    kv_cache_indices: Sequence[int] = ()

    @property
    def uses_kv_cache(self) -> bool:
        return self.attention_mask is not None and self.attention_mask.shape[-1] > self.ids.shape[1]


def batch_by_length(sequences: Iterable[TokenIds], max_tokens: int) -> Iterator[Batch]:
    """Yield batches of equally long `sequences`, of about `max_tokens` each."""
    groups = defaultdict(list)
    for ids in sequences:
        groups[len(ids), ids.index(DECODER_SEPARATOR) + 1 if DECODER_SEPARATOR in ids else 0].append(ids)
    for (length, start), group in sorted(groups.items()):
        row_count, width = max(1, max_tokens // length), length - start
        for first in range(0, len(group), row_count):
            chunk = group[first : first + row_count]
            # The tokens before `start` have no position in the output, and are never read.
            slots = {ids: range(row * width - start, (row + 1) * width) for row, ids in enumerate(chunk)}
            joined = torch.tensor(chunk)
            encoder_ids = joined[:, : start - 1].contiguous() if start else None
            yield Batch(joined[:, start:].contiguous(), dict(slots), encoder_ids=encoder_ids)


def batch_as_prefix_trees(
    sequences: Iterable[TokenIds], preferred_tokens: int, max_tokens: int, skipped_length: int = 0
) -> Iterator[Batch]:
    """Yield batches of one row that holds each distinct prefix once. A token attends only to its own prefix.

    A tree has about `preferred_tokens` new tokens. Up to `skipped_length` tokens of a prefix that it shares
    with the previous tree get no output, and their keys and values come from that tree. Including those, a
    tree has at most `max_tokens` tokens, and no sequence may be longer.
    """
    tokens: list[int] = []
    paths: dict[TokenIds, list[int]] = {}
    previous: TokenIds = ()
    cached_count = 0
    for ids in sorted(sequences):
        prefix_length = _count_shared_tokens(previous, ids)
        path = paths[previous][:prefix_length] if prefix_length else []
        tree_size = len(tokens) + len(ids) - prefix_length
        recomputed_count = max(0, prefix_length - skipped_length)
        # A tree may exceed `preferred_tokens` if a new one would recompute a long prefix.
        max_new_tokens = max(preferred_tokens, 2 * recomputed_count)
        if tokens and (tree_size > max_tokens or tree_size - cached_count > max_new_tokens):
            yield _build_tree(tokens, paths, cached_count, path[:skipped_length])
            prefix_length = cached_count = min(prefix_length, skipped_length)
            tokens, paths, path = list(ids[:cached_count]), {}, list(range(cached_count))
        paths[ids] = [*path, *range(len(tokens), len(tokens) + len(ids) - prefix_length)]
        tokens += ids[prefix_length:]
        previous = ids
    if tokens:
        yield _build_tree(tokens, paths, cached_count, [])


def iter_first_sequences(sequences: Iterable[TokenIds]) -> Iterator[tuple[TokenIds, list[TokenIds]]]:
    """Yield each of `sequences` with, for each position, the first sequence that is equal up to there.

    In `batch_as_prefix_trees`, that sequence has an output at the position, whatever `skipped_length` is.
    """
    first_sequences: list[TokenIds] = []
    previous: TokenIds = ()
    for ids in sorted(sequences):
        prefix_length = _count_shared_tokens(previous, ids)
        first_sequences = first_sequences[:prefix_length] + [ids] * (len(ids) - prefix_length)
        yield ids, first_sequences
        previous = ids


def _count_shared_tokens(first: TokenIds, second: TokenIds) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _build_tree(
    tokens: list[int], paths: dict[TokenIds, list[int]], cached_count: int, kv_cache_indices: list[int]
) -> Batch:
    positions = np.zeros(len(tokens), np.int64)
    same_path_mask = np.zeros((len(tokens), len(tokens)), bool)
    for path in paths.values():
        positions[path] = range(len(path))
        same_path_mask[np.ix_(path, path)] = True
    return Batch(
        torch.tensor([tokens[cached_count:]]),
        {ids: [column - cached_count for column in path] for ids, path in paths.items()},
        torch.from_numpy(positions[cached_count:])[None],
        torch.from_numpy(np.tril(same_path_mask)[cached_count:])[None, None],
        kv_cache_indices=kv_cache_indices,
    )
