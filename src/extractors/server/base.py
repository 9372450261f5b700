"""The base class of served models: their client, their cache, and detection of a changed model."""

import json
import logging
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

import numpy as np
from pydantic import Field

from ...core.errors import ObjectloreError
from ...core.files import write_json
from ...core.hashing import hash_key
from ...core.progress import track_progress
from ...core.settings import configurable
from ...core.types import Extractor, FloatArray
from ..cache.store import Cache, Entry
from .client import Client, Unreachable

log = logging.getLogger(__name__)

# In bfloat16, a server's answers vary by about 0.06 with the batch that they fall into.
_FINGERPRINT_TOLERANCE_NATS = 0.15
# Replies are cached only after the model's fingerprint has been verified again.
_VERIFICATION_INTERVAL_SECONDS = 5.0
_ANNOUNCED_REQUESTS = 2000


@configurable
class Server(Extractor):
    """The model `name` behind the OpenAI-compatible server at `url`.

    The API key is read from the environment variable `api_key_env`. `workers` requests run at once, each with
    `timeout` seconds and up to `retries` retries.
    """

    # The path that is appended to `url`.
    route: ClassVar[str]

    url: str
    name: str
    cache_dir: Path
    api_key_env: str = "OBJECTLORE_API_KEY"
    timeout: Annotated[float, Field(gt=0, le=86_400)] = 60
    retries: Annotated[int, Field(ge=0, le=100)] = 5
    workers: Annotated[int, Field(ge=1, le=256)] = 4

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if "@" in self.url or parts.query:
            raise ObjectloreError(
                f"model.url may hold no password or query, as runs record it. "
                f"Put the key in ${self.api_key_env}."
            )
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ObjectloreError(f"model.url={self.url} is no URL. Example: http://localhost:8000/v1.")

    def identity(self) -> dict[str, str]:
        return {"name": self.name, "revision": self._revision}

    @abstractmethod
    def _compute_fingerprint(self) -> FloatArray:
        """Return the scores of a fixed text. They identify the weights, which a server does not report."""

    @abstractmethod
    def _get_request_settings(self) -> object:
        """Return the other settings that affect the replies, for the cache key."""

    def _fetch_replies(self, keys: Sequence[object], send: Callable[[int], FloatArray]) -> list[FloatArray]:
        """Return the reply for each of `keys`. `send` is called with the index of each that is not cached."""

        def compute(missing: list[int]) -> Iterator[tuple[int, Entry]]:
            if len(missing) > _ANNOUNCED_REQUESTS:
                log.warning("This takes %s requests to %s. Ctrl-C stops it.", f"{len(missing):,}", self.url)
            pool = ThreadPoolExecutor(self.workers)
            try:
                with track_progress(len(missing), f"Asking {self.name}") as advance:
                    replies = self._verify_periodically(pool.map(send, missing))
                    for i, reply in zip(missing, replies, strict=True):
                        yield i, {"reply": reply}
                        advance(1)
            finally:
                pool.shutdown(cancel_futures=True)

        namespace = self.route, self.url, self.name, self._get_request_settings(), self._revision
        return Cache(self.cache_dir, *namespace, model=self.name).fetch(keys, "reply", compute)

    @cached_property
    def _client(self) -> Client:
        address = self.url.rstrip("/").removesuffix("/completions").removesuffix("/chat") + self.route
        return Client(address, self.api_key_env, self.timeout, self.retries, self.workers)

    def _verify_periodically(self, replies: Iterator[FloatArray]) -> Iterator[FloatArray]:
        """Yield each of `replies` only after verifying that the server still runs the same model."""
        unverified: list[FloatArray] = []
        next_check_time = time.monotonic() + _VERIFICATION_INTERVAL_SECONDS
        try:
            for reply in replies:
                unverified.append(reply)
                if time.monotonic() > next_check_time:
                    ready, unverified = unverified, []
                    yield from self._validate_same_model(ready)
                    next_check_time = time.monotonic() + _VERIFICATION_INTERVAL_SECONDS
        except ObjectloreError:  # what came before a bad reply is still worth caching
            with suppress(ObjectloreError):
                yield from self._validate_same_model(unverified)
            raise
        yield from self._validate_same_model(unverified)

    def _validate_same_model(self, replies: list[FloatArray]) -> list[FloatArray]:
        """Return `replies`, or raise if the fingerprint has changed and is not merely random."""
        if not replies:
            return replies
        fingerprint = self._compute_fingerprint()
        has_changed = not _is_same_fingerprint(fingerprint, self._reference_fingerprint)
        if has_changed and _is_same_fingerprint(fingerprint, self._compute_fingerprint()):
            raise ObjectloreError(
                f"The model behind {self.url} changed during the run, so its latest replies are dropped. Run "
                "it again."
            )
        return replies

    @property
    def _revision(self) -> str:
        return hash_key(self._reference_fingerprint.tolist()).hex()

    @cached_property
    def _reference_fingerprint(self) -> FloatArray:
        """The model's first recorded fingerprint, or its current one if that differs."""
        name = hash_key([self.url, self.name, self._get_request_settings()]).hex()
        path = self.cache_dir.expanduser() / "endpoints" / f"{name}.json"
        stored = None
        with suppress(OSError, ValueError, TypeError):
            stored = np.array(json.loads(path.read_text()), float)
        try:
            current = self._compute_fingerprint()
        except Unreachable:
            if stored is None:
                raise
            log.info("%s did not answer, so only its cached scores can be used.", self.url)
            return stored
        if stored is not None and _is_same_fingerprint(stored, current):
            return stored
        write_json(path, current.tolist())
        return current.astype(float)


def _is_same_fingerprint(first: FloatArray, second: FloatArray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, 0, _FINGERPRINT_TOLERANCE_NATS)
