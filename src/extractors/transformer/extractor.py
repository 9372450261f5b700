"""The extractor for checkpoints. A full cache hit imports neither torch nor weights."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from importlib.metadata import version
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from ...core.errors import Incompatible, NoHead, NotAnswering, ObjectloreError
from ...core.settings import Seed, configurable
from ...core.types import (
    RANDOM_WEIGHTS_NOTE,
    Ability,
    Extractor,
    FloatArray,
    Question,
    Request,
    Span,
    Tokens,
    needs_masks,
)
from ..cache.store import Cache, Entry
from .checkpoint import Checkpoint, LoadOptions, ModelMetadata, resolve_checkpoint

if TYPE_CHECKING:
    from .encoding import Query, RequestEncoder
    from .runner import ModelRunner

# Part of every cache key. Increment it when a request maps to other tokens or positions than before.
_ENCODING_VERSION = 2


@configurable
class Transformer(Extractor):
    """The Hugging Face checkpoint `name`, on the hub at `revision` or in a local directory.

    Its outputs are cached under `cache_dir`, and its weights are loaded only on a cache miss. `layer`
    overrides the layer that a measure requests, and `pooling` combines a span's token vectors.
    """

    name: str
    cache_dir: Path
    revision: str = "main"
    layer: int | Literal["all"] | None = None
    pooling: Literal["mean", "max", "first", "last"] = "mean"
    # `auto` is float32 on a CPU, and elsewhere the dtype that the checkpoint was saved in.
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    device: str = "auto"
    accelerate: bool = True
    batch_tokens: Annotated[int, Field(ge=1, le=1_000_000)] = 1024
    trust_remote_code: bool = False
    # The token that a causal model sees before a text. None leaves it to the tokenizer.
    bos: str | None = None
    # Whether the weights are drawn at random, from `seed`.
    random: bool = False
    seed: Seed = 0

    def abilities(self) -> frozenset[Ability]:
        self._resolve_layer(-1)
        metadata = self._metadata
        abilities = Ability.MASKED, Ability.CAUSAL, Ability.ANSWERS
        supported = compress(abilities, (metadata.masked, metadata.causal, metadata.answers))
        return frozenset({Ability.VECTORS, Ability.CONTEXT, *supported})

    def identity(self) -> dict[str, str]:
        revision = "+".join([self._checkpoint.identity, *self._random_weights_key])
        identity = {"name": self.name, "revision": revision, "dtype": self._load_options.dtype}
        identity["layers"] = str(self._metadata.layers)
        if self._metadata.adapter and not self.random:
            identity["adapter_on"] = (self._checkpoint.base or self._checkpoint).name
        return identity | {"bos": self._bos} if self._metadata.unidirectional else identity

    def notes(self) -> list[str]:
        if self.random:
            return [RANDOM_WEIGHTS_NOTE.format(seed=self.seed)]
        return ["the checkpoint's adapter was merged into its base model"] if self._metadata.adapter else []

    def layers(self) -> list[int]:
        return (
            [self._resolve_layer(-1)]
            if isinstance(self.layer, int)
            else list(range(self._metadata.layers + 1))
        )

    def compute_input_keys(self, texts: Sequence[str]) -> list[bytes]:
        return [ids.tobytes() for ids in self._fetch_token_ids(texts)]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return list(map(len, self._fetch_token_ids(texts)))

    def _fetch_token_ids(self, texts: Sequence[str]) -> list[FloatArray]:
        def compute(missing: list[int]) -> Iterator[tuple[int, Entry]]:
            for i in missing:
                yield i, {"ids": np.array(self._encoder.compute_token_ids(texts[i]), np.float64)}

        return self._open_cache("ids").fetch(texts, "ids", compute)

    def embed(self, spans: Sequence[Span], layer: int = -1) -> FloatArray:
        def compute(missing: list[int]) -> Iterator[tuple[int, Entry]]:
            encoded_spans = [self._encoder.encode_span(spans[i]) for i in missing]
            for i, layers in self._runner.iter_pooled_vectors(encoded_spans, self.pooling, self.batch_tokens):
                yield missing[i], {str(index): vector[None] for index, vector in enumerate(layers)}

        keys, part = [span.key for span in spans], str(self._resolve_layer(layer))
        return np.concatenate(self._open_cache("vectors", self.pooling).fetch(keys, part, compute))

    def log_probs(self, requests: Sequence[Request]) -> list[Tokens]:
        metadata = self._metadata
        if not (metadata.masked or metadata.causal or metadata.answers):
            raise NoHead(f"{self.name} has no language-model head, so it has only vectors")
        for request in requests:
            if isinstance(request, Question):
                if not metadata.answers:
                    raise Incompatible(f"{self.name} gives no {Ability.ANSWERS.value}")
                if metadata.has_invalid_chat_template:
                    raise NotAnswering(f"the chat template of {self.name} fails on a user's question alone")
            elif not metadata.masked and (needs_masks(request) or not metadata.causal):
                raise Incompatible(f"{self.name} lacks {Ability.MASKED.value}")

        cache = self._open_cache("tokens", *metadata.chat_frame or ())
        keys = [request.key for request in requests]
        return self._fetch_results(cache, keys, lambda i: self._encode_request(requests[i]))

    def compute_word_log_probs(self, spans: Sequence[Span]) -> list[Tokens]:
        def encode(index: int) -> Query | None:
            from .words import encode_words

            return encode_words(self._encoder, spans[index], self._metadata.causal)

        return self._fetch_results(self._open_cache("words"), [span.key for span in spans], encode)

    def _fetch_results(
        self, cache: Cache, keys: Sequence[object], encode: Callable[[int], Query | None]
    ) -> list[Tokens]:
        """Return the result for each of `keys`. `encode` gives the query for the index of a missing one."""

        def compute(missing: list[int]) -> Iterator[tuple[int, Tokens]]:
            queries = list(map(encode, missing))
            for i, tokens in self._runner.iter_log_probs(queries, self.batch_tokens):
                yield missing[i], tokens

        return cache.fetch_tokens(keys, compute)

    def _encode_request(self, request: Request) -> Query | None:
        from .chat import encode_question

        if isinstance(request, Question):
            return encode_question(self._encoder, self._metadata.chat_frame, request)
        return self._encoder.encode_request(request)

    def _resolve_layer(self, default: int) -> int:
        layer, last = self.layer if isinstance(self.layer, int) else default, self._metadata.layers
        if not -last - 1 <= layer <= last:
            raise Incompatible(
                f"model.layer={layer}, but {self.name} has layers 0 (the embeddings) to {last}, "
                f"or -{last + 1} to -1 from the end"
            )
        return layer % (last + 1)

    def _open_cache(self, *task: str) -> Cache:
        name = str(Path(self._checkpoint.location).resolve()) if self._checkpoint.is_local else self.name
        weights = self._checkpoint.key, self._load_options, self._random_weights_key
        namespace = _ENCODING_VERSION, *weights, self._bos, task
        return Cache(self.cache_dir, *namespace, model=name, validate=self._checkpoint.validate_unchanged)

    @cached_property
    def _load_options(self) -> LoadOptions:
        dtype: str = self._metadata.dtype if self.dtype == "auto" else self.dtype
        if self.dtype == "auto" and dtype != "float32":
            from ...compute.devices import select_device

            dtype = "float32" if select_device(self.device).type == "cpu" else dtype
        return LoadOptions(self.trust_remote_code, dtype, self.accelerate, self.seed if self.random else None)

    @cached_property
    def _random_weights_key(self) -> list[str]:
        """Another release of these libraries may draw other weights from the same seed."""
        if not self.random:
            return []
        return [f"random-{self.seed}", *(f"{name}-{version(name)}" for name in ("torch", "transformers"))]

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        if not self.name.strip():
            raise ObjectloreError("model.name is empty. Give a Hugging Face model's name or a directory.")
        return resolve_checkpoint(self.name, self.revision, self.cache_dir)

    @cached_property
    def _metadata(self) -> ModelMetadata:
        def load_metadata() -> ModelMetadata:

            from .loading import read_metadata

            return read_metadata(self._checkpoint, self.trust_remote_code)

        cache = Cache(self.cache_dir, "checkpoints", ModelMetadata._fields)
        key = self._checkpoint.key, self.trust_remote_code
        return ModelMetadata(*cache.get_or_compute(key, load_metadata))

    @cached_property
    def _encoder(self) -> RequestEncoder:
        from .loading import load_encoder

        return load_encoder(self._checkpoint, self.trust_remote_code, self._bos)

    @property
    def _bos(self) -> str:
        return self.bos if self.bos is not None and self._metadata.unidirectional else self._metadata.bos

    @property
    def _runner(self) -> ModelRunner:
        from ...compute.kernels import choose_kernel
        from .weights import load_runner

        choose_kernel(self.cache_dir)
        return load_runner(self._checkpoint, self._load_options, self.device)
