"""The peers' side of `speed.py`, run in their own environment: a JSON job in, times and numbers out."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

Work = Callable[[list[Any], int], list[Any]]
# Work that has taken so long is not repeated.
_REPEAT_SECONDS = 6


def wrap_in_batches(function: Callable[[list[Any]], Any]) -> Work:
    """Texts of like length go together, which spares the peer most of its padding."""

    def run_batches(spans: list[Any], size: int) -> list[Any]:
        order = sorted(range(len(spans)), key=lambda i: len(spans[i][0]))
        batches = (order[start : start + size] for start in range(0, len(order), size))
        values = [value for batch in batches for value in function([spans[i] for i in batch])]
        return [value for _, value in sorted(zip(order, values, strict=True))]

    return run_batches


def load_causal_peers(model: str) -> dict[str, Work]:
    from minicons.scorer import IncrementalLMScorer

    scorer = IncrementalLMScorer(model, "cpu")

    def score(spans: list[Any]) -> Any:
        return scorer.sequence_score(
            [s[0] for s in spans], reduction=lambda x: x.sum().item(), bos_token=True
        )

    (score_pairs,) = load_choice_peers(model).values()

    def score_spans(spans: list[Any], size: int) -> list[Any]:
        return score_pairs([("", span[0]) for span in spans], size)

    return {"minicons": wrap_in_batches(score), "lm-evaluation-harness": score_spans}


def load_choice_peers(model: str) -> dict[str, Work]:
    """Each request is a context and a continuation, as the harness's multiple-choice tasks make them."""
    from lm_eval.api.instance import Instance

    harness = _load_harness(model)

    def score_pairs(pairs: list[Any], size: int) -> list[Any]:
        harness.batch_size_per_gpu = size
        requests = [Instance("loglikelihood", {}, tuple(pair), 0) for pair in pairs]
        return [value for value, _ in harness.loglikelihood(requests, disable_tqdm=True)]

    return {"lm-evaluation-harness": score_pairs}


def _load_harness(model: str) -> Any:
    from lm_eval.models.huggingface import HFLM

    return HFLM(model, device="cpu", dtype="float32")


def load_answer_peers(model: str) -> dict[str, Work]:
    """Each question is a prompt's tokens and, for each answer, the tokens that spell it."""
    harness = _load_harness(model)

    def run_batches(questions: list[Any], size: int) -> list[Any]:
        harness.batch_size_per_gpu = size
        requests = [
            (None, prompt, [token])
            for prompt, *answers in questions
            for tokens in answers
            for token in tokens
        ]
        values = (value for value, _ in harness._loglikelihood_tokens(requests, disable_tqdm=True))
        return [
            [np.logaddexp.reduce([next(values) for _ in tokens]) for tokens in answers]
            for _, *answers in questions
        ]

    return {"lm-evaluation-harness": run_batches}


def load_statement_peers(model: str) -> dict[str, Work]:
    return {"lm-pub-quiz": _load_pub_quiz(model)}


def load_vector_peers(model: str) -> dict[str, Work]:
    from minicons.cwe import CWE

    extractor = CWE(model, "cpu")

    def extract(spans: list[Any]) -> Any:
        pairs = [(text, (start, end)) for text, start, end in spans]
        return extractor.extract_representation(pairs, layer=extractor.layers).tolist()

    return {"minicons": wrap_in_batches(extract)}


def load_sentence_peers(model: str) -> dict[str, Work]:
    from minicons.scorer import MaskedLMScorer

    scorer = MaskedLMScorer(model, "cpu")
    scorer.tokenizer.batch_encode_plus = scorer.tokenizer.__call__  # its name before transformers 5

    def score(spans: list[Any]) -> Any:
        texts = [span[0] for span in spans]
        return scorer.sequence_score(texts, reduction=lambda x: x.sum().item(), PLL_metric="within_word_l2r")

    return {"minicons": wrap_in_batches(score), "lm-pub-quiz": _load_pub_quiz(model)}


def _load_pub_quiz(model: str) -> Work:
    from lm_pub_quiz import Evaluator

    evaluator = Evaluator.from_model(model, model_type="MLM", device="cpu")

    def score(spans: list[Any]) -> Any:
        texts = [span[0] for span in spans]
        options = {
            "return_tensors": "pt",
            "padding": True,
            "return_special_tokens_mask": True,
            "return_length": True,
        }
        batch = evaluator.tokenizer(texts, **options)
        masks = [
            torch.tensor([start <= a < b <= end for a, b in encoding.offsets])
            for (_, start, end), encoding in zip(spans, batch.encodings, strict=True)
        ]
        return map(sum, evaluator.score_statements(batch, scoring_masks=masks, batch_size=256))

    return wrap_in_batches(score)


def load_candidate_peers(model: str) -> dict[str, Work]:
    """lm-pub-quiz's typed querying also shares one masked sentence among a source's candidates."""
    from lm_pub_quiz.evaluators.tyq_evaluator import TyQEvaluator

    evaluator = TyQEvaluator.from_model(model, model_type="MLM", device="cpu")

    tokenizer = evaluator.tokenizer

    class BareAnswers:
        """As released, it counts [CLS] and [SEP] among an answer's tokens, which gives other numbers."""

        def __getattr__(self, name: str) -> Any:
            return getattr(tokenizer, name)

        def __call__(self, texts: list[str], **options: Any) -> Any:
            return tokenizer(texts, add_special_tokens="return_tensors" in options, **options)

    evaluator.tokenizer = BareAnswers()

    def score_typed(spans: list[Any], _: int) -> list[Any]:
        answers: dict[str, list[str]] = {}
        for text, start, end in spans:
            answers.setdefault(f"{text[:start]}[Y]{text[end:]}", []).append(text[start:end])
        scores = (
            evaluator.score_answers(template=t, answers=candidates, subject=None)
            for t, candidates in answers.items()
        )
        return [float(score) for source_scores in scores for score in source_scores]

    return {"lm-pub-quiz": _load_pub_quiz(model), "lm-pub-quiz, typed querying": score_typed}


TASKS = {
    "causal": load_causal_peers,
    "choices": load_choice_peers,
    "answers": load_answer_peers,
    "statements": load_statement_peers,
    "vectors": load_vector_peers,
    "sentences": load_sentence_peers,
    "candidates": load_candidate_peers,
}


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    spans, results = job["spans"], {}

    def measure_time(work: Work, some: list[Any], size: int) -> tuple[float, list[Any]]:
        started = time.perf_counter()
        with torch.no_grad():
            values = work(some, size)
        return time.perf_counter() - started, values

    for name, work in TASKS[job["task"]](job["model"]).items():
        measure_time(work, spans[:8], 8)
        best = min((8, 32, 128), key=lambda size: measure_time(work, spans[:128], size)[0])
        runs = [measure_time(work, spans, best)]
        while len(runs) < 3 and sum(seconds for seconds, _ in runs) < _REPEAT_SECONDS:
            runs.append(measure_time(work, spans, best))
        results[name] = min(seconds for seconds, _ in runs), np.array(runs[0][1]).tolist()
    Path(sys.argv[1]).write_text(json.dumps(results))


if __name__ == "__main__":
    main()
