"""Resolving a model name to an exact checkpoint, without importing torch or transformers."""

import json
import logging
import re
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from ...core.errors import ObjectloreError
from ...core.hashing import hash_file, validate_digest

log = logging.getLogger(__name__)

_HUB_TIMEOUT_SECONDS = 3
# The jobs of a sweep share one lookup on the hub.
_HUB_RESULT_TTL_SECONDS = 60
_hub_results: dict[tuple[str, str], tuple[float, tuple[Checkpoint, Path]]] = {}
# What transformers reads from a directory. Optimiser states and logs beside them change no vector.
_MODEL_FILE_SUFFIXES = {".json", ".safetensors", ".txt", ".model", ".tiktoken", ".py", ".jinja"}
_PICKLED_WEIGHTS = re.compile(r"(pytorch_model.*|adapter_model)\.bin$")
CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
# A chat template's text before a question and after it.
ChatFrame = tuple[str, str]


@dataclass(frozen=True)
class Checkpoint:
    """One revision of a model on the Hugging Face hub or in a local directory."""

    name: str
    # A commit of the hub, or a hash of a local directory's content.
    revision: str
    is_local: bool = False
    offline: bool = False
    # For an adapter that was saved alone, the weights that it applies to.
    base: Checkpoint | None = None
    # The working directory when a local `name` was resolved, and where its files' digests are cached.
    working_directory: Path = field(default=Path(), compare=False)
    cache_dir: Path = field(default=Path(), compare=False)

    @property
    def identity(self) -> str:
        """The revision, followed by that of an adapter's base model."""
        return f"{self.revision}+{self.base.revision}" if self.base else self.revision

    @property
    def key(self) -> tuple[str, str]:
        """The part of a cache key that identifies the checkpoint."""
        return "folder" if self.is_local else "hub", self.identity

    @property
    def location(self) -> str:
        """The hub name or the absolute path to load from."""
        return str(self.working_directory / self.name) if self.is_local else self.name

    @property
    def hub_options(self) -> dict[str, Any]:
        return {} if self.is_local else {"revision": self.revision, "local_files_only": self.offline}

    def read_file_states(self) -> tuple[tuple[int, int], ...]:
        """Return the inode and change time of each local file. Any write or replacement alters them."""
        stats = [path.stat() for path in _list_model_files(Path(self.location))] if self.is_local else []
        base_states = self.base.read_file_states() if self.base else ()
        return (*base_states, *((stat.st_ino, stat.st_ctime_ns) for stat in stats))

    def validate_unchanged(self) -> None:
        """Raise `ObjectloreError` if a local directory no longer has the content that `revision` hashes."""
        if self.base:
            self.base.validate_unchanged()
        if self.is_local:
            validate_digest(self.name, self.revision, lambda: _hash_directory(self.location, self.cache_dir))


class ModelMetadata(NamedTuple):
    """What a checkpoint's config and tokenizer determine, without its weights."""

    layers: int
    # The dtype that the weights were saved in.
    dtype: str
    adapter: bool
    # Whether a token attends only to earlier ones. `causal` also requires a language-model head.
    unidirectional: bool = False
    masked: bool = False
    causal: bool = False
    answers: bool = False
    bos: str = ""
    # The chat template's text before a question and after it.
    chat_frame: ChatFrame | None = None
    # Whether its chat template fails on a conversation of one user message.
    has_invalid_chat_template: bool = False


class LoadOptions(NamedTuple):
    """The settings that affect a checkpoint's outputs."""

    trust_remote_code: bool
    dtype: str
    accelerate: bool
    # The seed of random weights, or None for the trained ones.
    seed: int | None


def resolve_checkpoint(name: str, revision: str, cache_dir: Path) -> Checkpoint:
    """Return the checkpoint that `name` and `revision` currently refer to, with an adapter's base model.

    `cache_dir` caches the digests of local files. Raises `ObjectloreError` if either model is not found.
    """
    checkpoint, config = _find_checkpoint(name, revision, cache_dir)
    if config.name == CONFIG:
        return checkpoint
    try:
        adapter = json.loads(config.read_bytes())
        base_name = adapter["base_model_name_or_path"]
        relative_base = config.parent / base_name
        base_name = str(relative_base) if relative_base.is_dir() else base_name
        base, base_config = _find_checkpoint(base_name, adapter.get("revision") or "main", cache_dir)
        if base_config.name != CONFIG:
            raise ObjectloreError(f"{base_name} is an adapter too.")
    except (ObjectloreError, ValueError, KeyError, TypeError) as error:
        raise ObjectloreError(
            f"{name} is an adapter, and its base model was not found. Name it as base_model_name_or_path in "
            f"{ADAPTER_CONFIG}. ({error})"
        ) from error
    return replace(checkpoint, base=base)


def _find_checkpoint(name: str, revision: str, cache_dir: Path) -> tuple[Checkpoint, Path]:
    """Return the checkpoint and the path of its config, which is an adapter's if it has no other."""
    directory = Path(name).expanduser()
    if directory.is_dir():
        return _find_in_directory(directory, cache_dir)
    result = _hub_results.get((name, revision))
    if result is None or time.monotonic() - result[0] > _HUB_RESULT_TTL_SECONDS:
        result = _hub_results[name, revision] = time.monotonic(), _find_on_hub(name, revision)
    return result[1]


def _find_in_directory(directory: Path, cache_dir: Path) -> tuple[Checkpoint, Path]:
    files = _list_model_files(directory)
    has_weights = any(path.match("model*.safetensors") or path.match("pytorch_model*.bin") for path in files)
    is_adapter = directory / ADAPTER_CONFIG in files and not has_weights
    config = directory / (ADAPTER_CONFIG if is_adapter else CONFIG)
    if config not in files:
        raise ObjectloreError(f"model.name={directory} is a directory with no {CONFIG}, so it is no model.")
    revision = _hash_directory(directory, cache_dir)
    checkpoint = Checkpoint(str(directory), revision, True, working_directory=Path.cwd(), cache_dir=cache_dir)
    return checkpoint, config


def _list_model_files(directory: Path) -> list[Path]:
    files = sorted(filter(Path.is_file, directory.iterdir()))
    return [
        path for path in files if path.suffix in _MODEL_FILE_SUFFIXES or _PICKLED_WEIGHTS.match(path.name)
    ]


def _hash_directory(directory: str | Path, cache_dir: Path) -> str:
    content = repr([(path.name, hash_file(path, cache_dir)) for path in _list_model_files(Path(directory))])
    return xxhash.xxh3_128_hexdigest(content.encode())


def _find_on_hub(name: str, revision: str) -> tuple[Checkpoint, Path]:
    import huggingface_hub as hub

    cached = None
    try:
        for file in (ADAPTER_CONFIG, CONFIG):
            cached_path = hub.try_to_load_from_cache(name, file, revision=revision)
            cached = Path(cached_path) if isinstance(cached_path, str) else cached
        try:
            config = _fetch_current_file(name, revision, CONFIG, cached)
        except hub.errors.RemoteEntryNotFoundError:
            config = _fetch_current_file(name, revision, ADAPTER_CONFIG, cached)
    except Exception as error:  # the hub's client raises its own, its HTTP library's and the system's
        if cached is None:
            reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
            message = f"model.name={name} is no local directory, and the Hugging Face hub did not give it"
            raise ObjectloreError(f"{message}: {reason}") from error
        commit = cached.parent.name
        log.info("The hub did not answer, so %s runs at its downloaded revision %.8s.", name, commit)
        return Checkpoint(name, commit, offline=True), cached
    return Checkpoint(name, config.parent.name), config


def _fetch_current_file(name: str, revision: str, file: str, cached: Path | None) -> Path:
    """Return `file` at the current commit of `revision`. Its parent directory is named after the commit."""
    import huggingface_hub as hub

    url = hub.hf_hub_url(name, file, revision=revision)
    commit = hub.get_hf_file_metadata(url, timeout=_HUB_TIMEOUT_SECONDS if cached else 30).commit_hash
    if cached and (cached.parent.name, cached.name) == (commit, file):
        return cached
    # This also notes which commit the branch is at, for later runs with no network.
    return Path(hub.hf_hub_download(name, file, revision=revision))
