"""Forward passes, in which each distinct sequence runs once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from ...core.errors import NoHead, ObjectloreError
from ...core.progress import track_progress
from ...core.types import FloatArray, Tokens
from .batching import Batch, iter_first_sequences
from .encoding import Query, SpanTokens, TokenIds, TokenSet
from .optimizations import Optimizations, select_optimizations
from .passes import ForwardPass, HiddenStatePass, LogitPass

# A query's index, the lookup's index in that query, its position and its token.
_IndexedLookup = tuple[int, int, int, int | TokenSet]
_NAN_TOKENS = Tokens(np.zeros(1, np.int64), np.full(1, np.nan), np.zeros((1, 2), np.int64))
_POOLINGS: dict[str, Callable[[FloatArray], FloatArray]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "max": lambda tokens: tokens.max(axis=0),
    "first": lambda tokens: tokens[0].copy(),
    "last": lambda tokens: tokens[-1].copy(),
}


class ModelRunner:
    """Runs the transformers `model`, which error messages call `name`. It changes no part of `model`.

    `lacks_head` says that its language-model head has no trained weights. `accelerate` enables the
    optimisations.
    """

    def __init__(self, model: Any, name: str, lacks_head: bool, accelerate: bool) -> None:
        self._model, self._name, self._lacks_head, self._accelerate = model, name, lacks_head, accelerate
        self._optimizations: dict[type[ForwardPass], Optimizations] = defaultdict(Optimizations)

    def iter_pooled_vectors(
        self, encoded_spans: Sequence[SpanTokens | None], pooling: str, max_tokens: int
    ) -> Iterator[tuple[int, list[FloatArray]]]:
        """Yield the index of each of `encoded_spans` and its vector in every layer. None gives NaN."""
        spans_by_sequence = defaultdict(list)
        for i, encoded in enumerate(encoded_spans):
            if encoded:
                spans_by_sequence[encoded.ids].append((i, encoded.positions))
        widths = None
        forward_pass = self._create_pass(HiddenStatePass)
        skipped_length = min((encoded.positions.start for encoded in encoded_spans if encoded), default=0)
        # If no span could be encoded, one token is run to determine the layers' widths.
        sequences = list(spans_by_sequence) or [(0,)]
        for batch in self._iter_batches(forward_pass, sequences, max_tokens, skipped_length):
            spans = [
                (i, slots[positions.start : positions.stop])
                for ids, slots in batch.slots.items()
                for i, positions in spans_by_sequence.get(ids, ())
            ]
            needed_slots = np.unique([slot for _, slots in spans for slot in slots] or [0])
            # Of shape (needed slots, all layers' widths).
            joined = self._to_finite_array(forward_pass(batch, torch.from_numpy(needed_slots)))
            widths = forward_pass.widths
            ends = np.cumsum(widths)[:-1]
            for i, slots in spans:
                yield i, np.split(_POOLINGS[pooling](joined[needed_slots.searchsorted(slots)]), ends)
        for i, encoded in enumerate(encoded_spans):
            if encoded is None:
                yield i, [np.full(width, np.nan, np.float32) for width in widths or ()]

    def iter_log_probs(self, queries: list[Query | None], max_tokens: int) -> Iterator[tuple[int, Tokens]]:
        """Yield the index of each of `queries` and its result, once that is complete. None gives NaN."""
        if self._lacks_head:
            raise NoHead(f"{self._name} was saved without a language-model head, so it has only vectors")
        lookups_by_sequence: dict[TokenIds, list[_IndexedLookup]] = defaultdict(list)
        results, result_builders = {}, {}
        for i, query in enumerate(queries):
            if query is None:
                yield i, _NAN_TOKENS
                continue
            results[i], result_builders[i] = np.empty(len(query.lookups)), query.build_result
            for lookup_index, lookup in enumerate(query.lookups):
                lookups_by_sequence[lookup.ids].append((i, lookup_index, lookup.position, lookup.token))
        pending_counts = {i: len(values) for i, values in results.items()}
        forward_pass = self._create_pass(LogitPass)
        max_tree_tokens = self._optimizations[LogitPass].max_tree_tokens
        _move_to_first_sequences(lookups_by_sequence, max_tree_tokens)
        for batch in self._iter_batches(forward_pass, lookups_by_sequence, max_tokens, max_tree_tokens):
            batch_lookups = [
                (i, lookup_index, slots[position], token)
                for ids, slots in batch.slots.items()
                for i, lookup_index, position, token in lookups_by_sequence[ids]
            ]
            *_, read_slots, tokens = map(list, zip(*batch_lookups, strict=True))
            values = self._compute_log_probs(forward_pass, batch, read_slots, tokens)
            for (i, lookup_index, _, _), value in zip(batch_lookups, values.tolist(), strict=True):
                results[i][lookup_index] = value
                pending_counts[i] -= 1
                if not pending_counts[i]:
                    yield i, result_builders[i](results.pop(i))

    def _create_pass[Kind: ForwardPass](self, pass_type: type[Kind]) -> Kind:
        plain = pass_type(self._model, self._name, narrow_head=self._accelerate)
        if self._accelerate and pass_type not in self._optimizations:
            self._optimizations[pass_type] = select_optimizations(plain)
        return replace(plain, last_layers=self._optimizations[pass_type].last_layers)

    def _iter_batches(
        self, forward_pass: ForwardPass, sequences: Collection[TokenIds], max_tokens: int, skipped_length: int
    ) -> Iterator[Batch]:
        with track_progress(sum(map(len, sequences)), f"Running {self._name}") as advance:
            optimizations = self._optimizations[type(forward_pass)]
            for batch in optimizations.iter_batches(sequences, max_tokens, skipped_length):
                yield batch
                advance(sum(map(len, batch.slots)))

    def _compute_log_probs(
        self, forward_pass: LogitPass, batch: Batch, slots: list[int], tokens: list[int | TokenSet]
    ) -> FloatArray:
        distinct, rows = torch.tensor(slots).unique(return_inverse=True)
        logits = forward_pass(batch, distinct)
        if logits.dtype != torch.float32:
            raise ObjectloreError(
                f"The head of {self._name} cannot compute in float32 alone, and in half precision many "
                "scores would be tied. Set model.dtype=float32."
            )
        log_probs = _apply_log_softmax(logits)  # (distinct slots, vocabulary)
        values = log_probs[rows, [token if isinstance(token, int) else 0 for token in tokens]]
        for index, token in enumerate(tokens):
            if not isinstance(token, int):
                columns = _list_columns(token, logits.shape[1], logits.device)
                values[index] = log_probs[rows[index], columns].logsumexp(dim=0)
        return self._to_finite_array(values)

    def _to_finite_array(self, values: torch.Tensor) -> FloatArray:
        array = values.float().cpu().numpy()
        if not np.isfinite(array).all():
            raise ObjectloreError(f"{self._name} gave numbers that are not finite. Try model.dtype=float32.")
        return array


def _move_to_first_sequences(
    lookups_by_sequence: dict[TokenIds, list[_IndexedLookup]], max_length: int
) -> None:
    """Move each lookup to the first sequence with its prefix, so that no tree recomputes an earlier output.

    Sequences longer than `max_length` run in no tree, and keep their lookups.
    """
    for ids, first_sequences in iter_first_sequences(
        ids for ids in lookups_by_sequence if len(ids) <= max_length
    ):
        lookups, lookups_by_sequence[ids] = lookups_by_sequence[ids], []
        for lookup in lookups:
            lookups_by_sequence[first_sequences[lookup[2]]].append(lookup)


@lru_cache(maxsize=8)
def _list_columns(tokens: TokenSet, vocabulary_size: int, device: torch.device) -> torch.Tensor:
    """A tokenizer may have added tokens for which the model has no logit."""
    return torch.tensor(sorted(token for token in tokens if token < vocabulary_size), device=device)


def _apply_log_softmax(logits: torch.Tensor) -> torch.Tensor:
    """Return `logits` normalised in place, in chunks that fit the processor's cache.

    `logsumexp` rounds differently, and would differ from other tools by 0.005 nats in a text of 250 tokens.
    """
    for chunk in logits.split(16):
        chunk.copy_(chunk.log_softmax(dim=1))
    return logits
