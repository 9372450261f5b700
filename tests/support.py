"""What several test files need."""

import contextlib
import copy
import functools
import http.server
import json
import os
import socket
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import requests

from objectlore.core.types import Likelihood, Masked, Span
from tests import forked

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("OBJECTLORE_SHARED", ROOT.parent / "shared"))
BIN = Path(sys.executable).parent
BERT, GPT2 = "google-bert/bert-base-uncased", "openai-community/gpt2"
ROBERTA, XLMR = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
T5, SMOLLM = "google/flan-t5-base", "HuggingFaceTB/SmolLM2-135M-Instruct"

_SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.2}
_WIDE = {"intermediate_size": 64}
_GROUPED = _WIDE | {"num_key_value_heads": 1, "head_dim": 16}
_WINDOWED = _GROUPED | {"sliding_window": 12}
_LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
# Each architecture's tokenizer and its own settings.
MASKED = {
    "bert": (BERT, _WIDE),
    "roberta": (ROBERTA, _WIDE | {"max_position_embeddings": 514}),
    "electra": (BERT, _WIDE | {"embedding_size": 16}),
    "albert": (BERT, _WIDE | {"embedding_size": 16}),
    "xlm-roberta": (XLMR, _WIDE | {"max_position_embeddings": 514}),
    "modernbert": (BERT, _WIDE | {"local_attention": 8, "pad_token_id": 0}),
    "deberta-v2": (BERT, _WIDE | {"legacy": False}),
    "distilbert": (BERT, {"hidden_dim": 64}),
    "mobilebert": (
        BERT,
        _WIDE | {"embedding_size": 16, "intra_bottleneck_size": 16, "initializer_range": 0.1},
    ),
}
CAUSAL = {
    "gpt2": (GPT2, {}),
    "gpt_neo": (GPT2, {"attention_types": [[["global", "local"], 1]], "window_size": 12, "num_layers": 2}),
    "gptj": (GPT2, {"rotary_dim": 8}),
    "gpt_neox": (GPT2, _WIDE),
    "llama": (GPT2, _WIDE),
    "opt": (GPT2, {"ffn_dim": 64, "word_embed_proj_dim": 16, "init_std": 0.2}),
    "bloom": (GPT2, {}),
    "gemma2": (GPT2, _GROUPED | {"final_logit_softcapping": 2.0}),
    "gemma3_text": (GPT2, _WINDOWED | {"layer_types": ["sliding_attention", "full_attention"]}),
    "mistral": (GPT2, _WINDOWED),
    "qwen2": (GPT2, _GROUPED),
    "qwen3": (GPT2, _GROUPED),
    "olmo2": (GPT2, _GROUPED),
    "phi3": (GPT2, _GROUPED | {"original_max_position_embeddings": 12, "rope_parameters": _LONG_ROPE}),
    "mpt": (GPT2, {}),
    "mamba": (GPT2, {}),
    "lfm2": (GPT2, _GROUPED | {"layer_types": ["full_attention", "conv"]}),
}
_T5 = {"d_model": 32, "d_ff": 64, "d_kv": 16, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": 0}
_BART = {f"{side}_{key}": 2 for side in ("encoder", "decoder") for key in ("layers", "attention_heads")}
_PART = _SMALL | _WIDE
_GEMMA = _PART | {"num_key_value_heads": 2, "head_dim": 16, "vocab_size": 32100}
_TOWERS = {
    "text_config": _PART | {"vocab_size": 32100, "max_position_embeddings": 48},
    "vision_config": _PART | {"image_size": 32, "patch_size": 16},
}
# Each has its tokenizer, its whole config and the class that it is saved as.
OTHERS = {
    "t5": (T5, _T5 | {"model_type": "t5", "feed_forward_proj": "gated-gelu"}, "AutoModelForSeq2SeqLM"),
    "umt5": (T5, _T5 | {"model_type": "umt5", "vocab_size": 32100}, "AutoModelForSeq2SeqLM"),
    "t5gemma": (T5, {"encoder": _GEMMA, "decoder": _GEMMA, "vocab_size": 32100}, "AutoModelForSeq2SeqLM"),
    "bart": (ROBERTA, _BART | {"d_model": 32, "init_std": 0.2}, "AutoModelForSeq2SeqLM"),
    "t5 encoder": (T5, _T5 | {"model_type": "t5"}, "AutoModelForTextEncoding"),
    "mpnet": (ROBERTA, _PART | {"vocab_size": 50265}, "AutoModel"),
    "clip": (T5, _TOWERS, "AutoModel"),
    "siglip": (T5, _TOWERS, "AutoModel"),
    "clip_text_model": (T5, _TOWERS["text_config"], "CLIPTextModelWithProjection"),
    "siglip_text_model": (T5, _TOWERS["text_config"], "SiglipTextModel"),
    "chat": (SMOLLM, _PART | {"model_type": "llama", "vocab_size": 49152}, "AutoModelForCausalLM"),
}


@functools.cache
def _load_tokenizer(name, **options):
    import transformers

    return transformers.AutoTokenizer.from_pretrained(name, **options)


def build_tiny_checkpoint(family, directory, seed=0, loader=None, **tokenizer_options):
    import torch
    import transformers

    if family in OTHERS:
        name, options, saved_as = OTHERS[family]
        tokenizer, loader = _load_tokenizer(name, **tokenizer_options), getattr(transformers, saved_as)
        config = transformers.AutoConfig.for_model(**{"model_type": family} | copy.deepcopy(options))
    else:
        name, options = (MASKED | CAUSAL)[family]
        tokenizer = _load_tokenizer(name, **tokenizer_options)
        config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **_SMALL | options)
        loader = loader or (
            transformers.AutoModelForMaskedLM if family in MASKED else transformers.AutoModelForCausalLM
        )
    torch.manual_seed(seed)
    getattr(loader, "from_config", loader)(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory


def parse_marked_span(text):
    """The span between the first `[` and the last `]`."""
    start, end = text.index("["), text.rindex("]")
    return Span(text[:start] + text[start + 1 : end] + text[end + 1 :], start, end - 1)


def score_likelihoods(model, spans):
    return model.log_probs([Likelihood(span) for span in spans])


def score_masked(model, spans):
    return model.log_probs([Masked(span) for span in spans])


def build_command(*arguments):
    return [sys.executable, str(ROOT / "src" / "main.py"), *map(str, arguments)]


def run_cli(directory, *arguments, ok=True, fresh=False, **environment):
    """Run the real command in `directory`, in a process of its own.

    Importing takes most of a short command's time, so the process is forked from one that has imported.
    A `fresh` one starts from nothing, as it must where a library reads the `environment` on import.
    """
    if fresh or set(environment) - {"WANDB_MODE"}:
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 600}
        done = subprocess.run(
            build_command(*arguments), cwd=directory, env=os.environ | environment, **options
        )
    else:
        done = forked.run(directory, arguments, environment)
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    return done


def run_report(directory, *arguments):
    return subprocess.run(
        [BIN / "objectlore-report", *arguments], cwd=directory, capture_output=True, text=True
    )


def read_wandb_summary(directory):
    arguments = [sys.executable, "-m", "wandb", "leet", "summary", directory]
    return json.loads(subprocess.run(arguments, capture_output=True, text=True, check=True).stdout)


def start_server(handler):
    """A server on loopback, for the rest of the session."""

    class Server(http.server.ThreadingHTTPServer):
        def handle_error(self, *args):
            """Clients that time out hang up on purpose."""

    server = Server(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


@contextlib.contextmanager
def start_real_server(*command):
    """The address of a llama.cpp server on loopback, once it is ready."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    url, quiet = f"http://127.0.0.1:{port}/v1", {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)], **quiet) as process:
        try:
            for _ in range(120):
                with contextlib.suppress(requests.ConnectionError):
                    if requests.get(f"{url}/models", timeout=5).ok:
                        break
                time.sleep(0.5)
            yield url
        finally:
            process.kill()


def write_vectors(path, vectors):
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in vectors.items()), "utf-8")
    return path


def write_toy_relation(directory, sources=24, targets=3, noise=0.7):
    """Settings for made-up words whose vectors lie around their targets'."""
    generator = np.random.default_rng(0)
    centres = {f"t{j}": generator.normal(size=12) for j in range(targets)}
    pairs = pd.DataFrame({"source": f"s{i}", "target": f"t{i % targets}"} for i in range(sources))
    vectors = {s: centres[t] + noise * generator.normal(size=12) for s, t in pairs.to_numpy()}
    pairs.to_csv(directory / "toy.csv", index=False)
    return {
        "model.path": write_vectors(directory / "toy.txt", centres | vectors),
        "dataset.path": directory / "toy.csv",
    }


def write_toy_arguments(directory):
    return [
        "model=vectors",
        "dataset=relations",
        *(f"{k}={v.name}" for k, v in write_toy_relation(directory).items()),
    ]


@contextlib.contextmanager
def count_forward_passes():
    """The token count of each pass through any transformer, but for those of its equivalence check."""
    import torch
    import transformers

    counts = []

    def count(module, args, kwargs, output):
        is_body = isinstance(module, transformers.PreTrainedModel) and module.base_model is module
        if is_body and not any(frame.name == "select_optimizations" for frame in traceback.extract_stack()):
            counts.append((args[0] if args else kwargs["input_ids"]).numel())

    with torch.nn.modules.module.register_module_forward_hook(count, with_kwargs=True):
        yield counts
