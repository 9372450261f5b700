"""The cases of `speed.py` that time a language model."""

import json
import os
import subprocess
from collections.abc import Callable
from copy import copy
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

import objectlore
from benchmarks.common import CODA, ROOT, measure_time
from benchmarks.race import BERT, GPT2, Row, build_row, compare_with_peer, load_relation
from objectlore import Model
from objectlore.compute.kernels import choose_kernel
from objectlore.core.environment import set_environment
from objectlore.core.types import FloatArray, Likelihood, Question, Span
from objectlore.extractors.transformer import Transformer
from objectlore.stats.auc import compute_auc
from objectlore.templates.template import Template

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
PEERS = os.environ.get("PEERS_PYTHON", ROOT / ".venv-peers/bin/python")
ARCHITECTURES = ("qwen2", "qwen3", "mistral", "gemma2", "gemma3_text", "olmo2", "phi3", "opt")


def on_both_kernels(directory: Path, work: Callable[[Path], Any], repeats: int) -> tuple[Row, float, Any]:
    """Our row, our time on torch's default kernel, which the peers use, and the result.

    `work` gets an empty cache each time.
    """
    caches = (directory / f"cache{i}" for i in count())
    seconds, result = measure_time(lambda: work(next(caches)), repeats)
    if choose_kernel(directory / "cache0") == "torch":
        return build_row(seconds), seconds, result
    with set_environment(OBJECTLORE_KERNEL="torch"):
        return build_row(seconds), measure_time(lambda: work(next(caches)), repeats)[0], result


def run_peers(directory: Path, task: str, model: str, inputs: list[Any]) -> dict[str, tuple[float, Any]]:
    """Each peer's seconds and numbers."""
    job = directory / "job.json"
    job.write_text(json.dumps({"task": task, "model": model, "spans": inputs}))
    done = subprocess.run([PEERS, ROOT / "benchmarks/peers.py", job], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(job.read_text())


def with_peers(
    directory: Path,
    task: str,
    model: str,
    spans: list[Any],
    score: Callable[..., Any],
    inputs: list[Any],
    repeats: int = 3,
) -> Row:
    """The peers get `inputs`, which stand for the first of `spans`, and their time is scaled up to all."""
    loaded = Transformer(name=model, cache_dir=directory)
    score(loaded, spans[:8])

    def run_cold(cache: Path) -> Any:
        extractor = copy(loaded)  # with its tokenizer
        extractor.cache_dir = cache
        return score(extractor, spans)

    row, level, values = on_both_kernels(directory, run_cold, repeats)
    rows = []
    for name, (seconds, reference) in run_peers(directory, task, model, inputs).items():
        seconds *= len(spans) / len(reference)
        difference = np.abs(values[: len(reference)] - np.array(reference)).max()
        rows.append(
            compare_with_peer(row, name, seconds, difference, 2e-3) | {"same kernel": seconds / level}
        )
    fastest, *others = sorted(rows, key=lambda row: row["ratio"])
    return fastest | {"slower peers": ", ".join(f"{row['peer']} {row['ratio']:.1f}" for row in others)}


def get_keys(spans: list[Span]) -> list[Any]:
    return [span.key for span in spans]


def fill_templates(directory: Path, table: str | Path, text: str) -> list[Span]:
    template = Template(text, ("source", "target"), "benchmark")
    return [template.fill(pair)["target"] for pair in load_relation(directory, table).list_pairs()]


def score_through_api(extractor: Transformer, spans: list[Span]) -> FloatArray:
    return Model(extractor, extractor.name).score([span.text for span in spans])


def score_within_sentences(extractor: Transformer, spans: list[Span]) -> FloatArray:
    return np.array([tokens.log_probs.sum() for tokens in extractor.log_probs(list(map(Likelihood, spans)))])


def time_causal(directory: Path, model: str = GPT2) -> Row:
    template = "A/An {source} is usually part of a/an {target}."
    spans = [Span.whole(span.text) for span in fill_templates(directory, "parts", template)]
    return with_peers(directory, "causal", model, spans, score_through_api, get_keys(spans))


def time_architecture(directory: Path, name: str) -> Row:
    """Random weights of about 60 million parameters, with GPT-2's tokenizer."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(GPT2)
    sizes = {
        "hidden_size": 512,
        "num_hidden_layers": 10,
        "num_attention_heads": 8,
        "tie_word_embeddings": True,
    }
    if name == "opt":
        sizes |= {"ffn_dim": 2304, "word_embed_proj_dim": 512}
    else:
        sizes |= {"intermediate_size": 1664, "num_key_value_heads": 4, "head_dim": 64}
    tokens = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), tokenizer.eos_token_id)
    config = transformers.AutoConfig.for_model(name, vocab_size=len(tokenizer), **sizes, **tokens)
    transformers.set_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(directory / name)
    tokenizer.save_pretrained(directory / name)
    return time_causal(directory, str(directory / name))


def time_ask(directory: Path) -> Row:
    """The peer gets the first 330 prompts as tokens, and reads the same spellings of each answer."""
    from objectlore.extractors.transformer.chat import encode_question

    frame = 'Is the following sentence plausible? Answer yes or no.\n"{}"'
    sentences = fill_templates(directory, "colours", "The color of a/an {source} is usually {target}.")[:1100]
    questions = [Question(Span.whole(frame.format(span.text)), ("yes", "no")) for span in sentences]
    model = Transformer(name=SMOLLM, cache_dir=directory)
    inputs = []
    for question in questions[:330]:
        alone = [Question(question.span, (answer,)) for answer in question.answers]
        reads = [
            encode_question(model._encoder, model._metadata.chat_frame, question).lookups
            for question in alone
        ]
        inputs.append([reads[0][0].ids, *([read.token for read in own] for own in reads)])

    def score_answers(extractor: Transformer, requests: list[Question]) -> FloatArray:
        return np.array([answer.log_probs for answer in extractor.log_probs(requests)])

    return with_peers(directory, "answers", SMOLLM, questions, score_answers, inputs, repeats=1)


def time_masked(directory: Path, whole: bool) -> Row:
    spans = fill_templates(directory, CODA, "A/An {source} is usually {target}.")
    if whole:
        spans = [Span.whole(span.text) for span in spans[:220]]
        return with_peers(directory, "sentences", BERT, spans, score_through_api, get_keys(spans))
    return with_peers(directory, "candidates", BERT, spans, score_within_sentences, get_keys(spans[:1100]))


def time_masked_phrase(directory: Path, table: str, sources: int) -> Row:
    """A whole run, against lm-pub-quiz's own method on the table's first template. Both have `sources`."""
    import yaml

    def run_cold(cache: Path) -> Any:
        return objectlore.run("bert", "phrase", table, {"dataset.sample": sources, "cache_dir": str(cache)})

    objectlore.run("bert", "phrase", table, {"dataset.sample": 30, "cache_dir": str(directory)})
    row, level, result = on_both_kernels(directory, run_cold, 1)
    text = yaml.safe_load((ROOT / f"conf/dataset/{table}.yaml").read_text())["templates"]["phrase"][0]
    template, scores = Template(f"{text}.", ("source", "target"), "benchmark"), result.scores
    spans = [Span.whole(template.fill_text(pair)) for pair in scores[["source", "target"]].to_dict("records")]
    ((name, (seconds, values)),) = run_peers(directory, "statements", BERT, get_keys(spans)).items()
    gold, values = (
        np.reshape(column, (scores["source"].nunique(), -1)) for column in (scores["gold"], values)
    )
    # It ranks a source's targets, so what is common to the source is taken out.
    peer_auc = max(compute_auc(gold, values), compute_auc(gold, values - values.mean(axis=1, keepdims=True)))
    shortfall = max(0, peer_auc - result.metrics["auc"])
    aucs = {"auc": f"{result.metrics['auc']:.3f} against {peer_auc:.3f}"}
    return compare_with_peer(row, name, seconds, shortfall, 0) | {"same kernel": seconds / level} | aucs


def time_vectors(directory: Path, model: str) -> Row:
    dataset, extractor = load_relation(directory, "parts"), Transformer(name=model, cache_dir=directory)
    spans = [
        span
        for role in ("source", "target")
        for word_spans in dataset.build_spans(extractor, role)
        for span in word_spans
    ]
    return with_peers(
        directory, "vectors", model, spans, lambda model, batch: model.embed(batch), get_keys(spans)
    )
