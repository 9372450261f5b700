"""Loading a checkpoint's config and tokenizer through transformers."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import transformers
from safetensors import SafetensorError
from transformers.utils.hub import cached_file

from ...core.errors import Incompatible, ObjectloreError
from .architecture import find_head_class, get_text_config, is_causal, is_text_tower, supports_text_only
from .chat import extract_chat_frame
from .checkpoint import ADAPTER_CONFIG, Checkpoint, ModelMetadata
from .encoding import RequestEncoder
from .first_token import choose_first_token, encode_first_token
from .sentinels import SentinelEncoder, find_decoder_start_token, find_sentinel_ids

# These number their positions from 2.
_SHIFTED_POSITIONS = {"roberta", "xlm-roberta", "xlm-roberta-xl", "camembert", "mpnet", "longformer"}
# Where older checkpoints that also see images keep their chat template.
_PROCESSOR_TEMPLATE_FILE = "chat_template.json"
# ImportError names the package that a quantised checkpoint needs.
_LOADING_ERRORS = OSError, ValueError, RuntimeError, EOFError, ImportError, SafetensorError, UnpicklingError


def read_metadata(checkpoint: Checkpoint, trust_remote_code: bool) -> ModelMetadata:
    """Return the metadata of `checkpoint`. Raises `Incompatible` if it cannot run on text alone."""
    config = load_config(checkpoint, trust_remote_code)
    has_adapter = find_checkpoint_file(checkpoint, ADAPTER_CONFIG) is not None
    return build_metadata(
        checkpoint.name, config, partial(_load_tokenizer, checkpoint, trust_remote_code), has_adapter
    )


def build_metadata(
    name: str, config: Any, get_tokenizer: Callable[[], Any], has_adapter: bool
) -> ModelMetadata:
    """Return the metadata of the model `name` with `config`. `get_tokenizer` is called only if needed."""
    if not supports_text_only(config):
        raise Incompatible(f"{name} ({config.model_type}) is not a model that reads text alone")
    text, causal, has_head = get_text_config(config), is_causal(config), find_head_class(config) is not None
    saved_dtype = str(config.dtype or text.dtype).removeprefix("torch.")
    dtype = saved_dtype if saved_dtype in ("bfloat16", "float16") else "float32"
    metadata = ModelMetadata(text.num_hidden_layers, dtype, has_adapter)
    if causal:
        bos = choose_first_token(get_tokenizer(), text)
        metadata = metadata._replace(unidirectional=True, bos=bos)
    if not has_head:
        return metadata
    if not causal and not config.is_encoder_decoder:
        return metadata._replace(masked=True)
    tokenizer = get_tokenizer()
    has_template = bool(tokenizer.chat_template)
    frame = extract_chat_frame(tokenizer) if has_template else None
    metadata = metadata._replace(chat_frame=frame, has_invalid_chat_template=has_template and frame is None)
    if causal:
        return metadata._replace(causal=True, answers=has_template)
    return metadata._replace(masked=bool(find_sentinel_ids(tokenizer)), answers=True)


@lru_cache(maxsize=4)
def _load_tokenizer(checkpoint: Checkpoint, trust_remote_code: bool) -> Any:
    # An adapter has a tokenizer of its own only if it was saved with one.
    if checkpoint.base and not find_checkpoint_file(checkpoint, "tokenizer_config.json"):
        checkpoint = checkpoint.base
    with wrap_loading(checkpoint):
        options = build_source_options(checkpoint, trust_remote_code)
        config = load_config(checkpoint, trust_remote_code)
        tokenizer: Any = None
        with suppress(ImportError):
            tokenizer = transformers.AutoTokenizer.from_pretrained(**options, config=config)
        # SigLIP's own class gives no offsets, but its checkpoints also hold a tokenizer that does.
        if not getattr(tokenizer, "is_fast", False) and find_checkpoint_file(checkpoint, "tokenizer.json"):
            tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(**options)
    if not getattr(tokenizer, "is_fast", False):
        raise ObjectloreError(f"The tokenizer of {checkpoint.name} gives no character offsets.")
    if not tokenizer.chat_template and (file := find_checkpoint_file(checkpoint, _PROCESSOR_TEMPLATE_FILE)):
        with wrap_loading(checkpoint):
            tokenizer.chat_template = json.loads(Path(file).read_bytes()).get("chat_template")
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ObjectloreError(f"{checkpoint.name} has no tokenizer files. Save the tokenizer beside it.")
    return tokenizer


@lru_cache(maxsize=4)
def load_encoder(checkpoint: Checkpoint, trust_remote_code: bool, bos: str) -> RequestEncoder:
    """Return the request encoder for `checkpoint`, with `bos` as its first token."""
    config = load_config(checkpoint, trust_remote_code)
    return build_encoder(config, _load_tokenizer(checkpoint, trust_remote_code), bos)


def build_encoder(config: Any, tokenizer: Any, bos: str) -> RequestEncoder:
    """Return the request encoder for `config` and `tokenizer`, with `bos` as its first token."""
    context_length = getattr(get_text_config(config), "max_position_embeddings", None) or -1
    if context_length < 0:
        context_length = tokenizer.model_max_length
    elif config.model_type in _SHIFTED_POSITIONS:
        context_length -= 2
    if config.is_encoder_decoder:
        return SentinelEncoder(tokenizer, context_length, find_decoder_start_token(config, tokenizer))
    padded = is_text_tower(config) and "attention_mask" not in tokenizer.model_input_names
    first_tokens = encode_first_token(tokenizer, bos)
    return RequestEncoder(tokenizer, context_length, first_tokens, is_causal(config), padded)


@lru_cache(maxsize=8)
def load_config(checkpoint: Checkpoint, trust_remote_code: bool) -> Any:
    """Return the transformers config of `checkpoint`, or of an adapter's base model."""
    with wrap_loading(checkpoint):
        options = build_source_options(checkpoint.base or checkpoint, trust_remote_code)
        return transformers.AutoConfig.from_pretrained(**options)


def find_checkpoint_file(checkpoint: Checkpoint, name: str) -> str | None:
    """Return the local path of the file `name`, after any download, or None if `checkpoint` lacks it."""
    quiet = {"_raise_exceptions_for_missing_entries": False, "_raise_exceptions_for_connection_errors": False}
    with wrap_loading(checkpoint):
        return cached_file(checkpoint.location, name, **checkpoint.hub_options, **quiet)


def build_source_options(checkpoint: Checkpoint, trust_remote_code: bool) -> dict[str, Any]:
    """Return the arguments that make `from_pretrained` load `checkpoint`."""
    options = {"pretrained_model_name_or_path": checkpoint.location, "trust_remote_code": trust_remote_code}
    return options | checkpoint.hub_options


@contextmanager
def wrap_loading(checkpoint: Checkpoint) -> Iterator[None]:
    """Suppress transformers' output during the block, and convert its errors to short `ObjectloreError`s.

    The result is cached under the revision of `checkpoint`, so its files must still have that revision
    afterwards.
    """
    logging = transformers.utils.logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        yield
        checkpoint.validate_unchanged()
    except _LOADING_ERRORS as error:
        checkpoint.validate_unchanged()
        reason = " ".join(str(error).split())
        if "trust_remote_code" in reason:
            reason = "it needs code from its repository. To run that code, set model.trust_remote_code=true."
        elif isinstance(error, UnpicklingError):
            reason = "its .bin file is damaged or holds more than weights, which could run code. "
            reason += "Save the model as safetensors."
        raise ObjectloreError(f"Cannot load {checkpoint.name}: {reason}") from error
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
