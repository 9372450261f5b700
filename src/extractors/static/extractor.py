"""The extractor for static word vectors."""

import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from ...core.errors import ObjectloreError, format_names
from ...core.hashing import hash_file, hash_key, validate_digest
from ...core.settings import Seed, configurable
from ...core.types import RANDOM_WEIGHTS_NOTE, Ability, Extractor, FloatArray, Span
from ...data.downloads import Download
from ..cache.store import Cache, Entry
from .vector_files import read_vectors

_OUTER_PUNCTUATION = re.compile(r"^\W+|\W+$")


@configurable
class StaticVectors(Extractor):
    """Word vectors from the file at `path`, or else from `download`.

    A span is looked up whole, as `living_room`. If that key is missing, its vector is the mean of those of
    its words that the file has.
    """

    cache_dir: Path
    path: Path | None = None
    download: Download | None = None
    # The file to read inside a zip archive.
    member: str | None = None
    # How the file spells a word's key, such as `/c/en/{word}` or `{word}_NOUN`.
    key: Annotated[str, Field(pattern=r"\{word\}")] = "{word}"
    # Instructions for creating the file, if it cannot be downloaded.
    how_to_get: str = ""
    # Whether each of the file's words gets a random vector, from `seed`.
    random: bool = False
    seed: Seed = 0

    def abilities(self) -> frozenset[Ability]:
        return frozenset({Ability.VECTORS})

    def identity(self) -> dict[str, str]:
        return {"name": self._file.name, "revision": self._revision}

    def notes(self) -> list[str]:
        return [RANDOM_WEIGHTS_NOTE.format(seed=self.seed)] if self.random else []

    def compute_input_keys(self, texts: Sequence[str]) -> list[tuple[str, ...]]:
        return [tuple(_list_lookup_forms(word)[-1] for word in text.split()) for text in texts]

    def embed(self, spans: Sequence[Span], layer: int = -1) -> FloatArray:
        texts = [span.covered for span in spans]

        def compute(missing: list[int]) -> Iterator[tuple[int, Entry]]:
            for i, vector in zip(missing, self._look_up([texts[i] for i in missing]), strict=True):
                yield i, {"vector": vector[None]}

        namespace, name = ("static", self._revision, self.member, self.key), str(self._file.resolve())
        cache = Cache(self.cache_dir, *namespace, model=name, validate=self._validate_file)
        vectors = np.concatenate(cache.fetch(texts, "vector", compute))
        if len(set(texts)) > 1 and np.isnan(vectors).all():
            example_keys = read_vectors(self._file, set(), self.member).example_keys
            raise ObjectloreError(
                f"{self._file} has none of the words {format_names(dict.fromkeys(texts), 3)}. Its keys look "
                f"like {format_names(example_keys)}. If they hold more than the word, give their pattern, "
                "such as model.key=/c/en/{word} or model.key={word}_NOUN"
            )
        return vectors

    def _look_up(self, texts: list[str]) -> Iterator[FloatArray]:
        _require_gensim()
        from gensim.models import KeyedVectors

        parts = {part for text in texts for part in (text, *text.split())}
        requested_keys = {key for part in parts for key in self._list_keys(part)}
        file_vectors, width, _ = read_vectors(self._file, requested_keys, self.member)
        vectors = KeyedVectors(width)
        # A row of zeros is how some tools write a word that they have no vector for.
        if file_vectors := {key: vector for key, vector in file_vectors.items() if vector.any()}:
            if self.random:
                file_vectors = {key: _draw_random_vector(key, self.seed, width) for key in file_vectors}
            vectors.add_vectors(list(file_vectors), list(file_vectors.values()))

        def find_keys(parts: list[str]) -> list[str]:
            return [key for part in parts for key in [k for k in self._list_keys(part) if k in vectors][:1]]

        for text in texts:
            keys = find_keys([text]) or find_keys(text.split())
            yield vectors.get_mean_vector(keys, pre_normalize=False) if keys else np.full(width, np.nan, "f4")

    def _list_keys(self, text: str) -> list[str]:
        return [self.key.replace("{word}", spelling) for spelling in _list_lookup_forms(text)]

    @cached_property
    def _file(self) -> Path:
        if self.path is None:
            if self.download is None:
                raise ObjectloreError(
                    f"This model needs a file of vectors: give model.path=FILE. {self.how_to_get}".strip()
                )
            _require_gensim()  # before a download of several gigabytes
            return self.download.fetch(self.cache_dir)
        if not self.path.expanduser().is_file():
            raise ObjectloreError(f"There is no vector file {self.path.absolute()}.")
        return self.path.expanduser().absolute()

    @cached_property
    def _digest(self) -> str:
        return hash_file(self._file, self.cache_dir)

    @property
    def _revision(self) -> str:
        return f"{self._digest}+random-{self.seed}" if self.random else self._digest

    def _validate_file(self) -> None:
        validate_digest(str(self._file), self._digest, lambda: hash_file(self._file, self.cache_dir))


def _require_gensim() -> None:
    if find_spec("gensim") is None:
        raise ObjectloreError(
            "Static word vectors need gensim, which is not installed. To build and install it, run: "
            f"{shlex.quote(sys.executable)} -m objectlore.scripts.install_gensim"
        )


def _draw_random_vector(key: str, seed: int, width: int) -> FloatArray:
    """`RandomState` is the generator whose output NumPy guarantees never to change."""
    return np.random.RandomState(list(hash_key([key, seed]))).normal(size=width).astype(np.float32)


def _list_lookup_forms(text: str) -> list[str]:
    """Return the forms to look up, in order: as written, in lower case, and without outer punctuation."""
    variants = text, _OUTER_PUNCTUATION.sub("", text)
    forms = [form for variant in variants for form in (variant, variant.lower()) if form]
    return [form.replace(" ", separator) for form in forms for separator in ("_", " ", "\u00a0")]
