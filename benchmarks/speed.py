"""Each feature beside its fastest peer, on the same work: `make benchmark [CASES="ffn_bert svm"]`.

A case runs in a process of its own, whose peak memory is ours. It fails unless both sides give the same
numbers or, where the methods differ, our `auc` is no lower. Loading a model is timed on neither side.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.common import CODA
from benchmarks.race import BERT, GPT2, Row
from benchmarks.speed_choices import time_piqa, time_prost
from benchmarks.speed_models import (
    ARCHITECTURES,
    time_architecture,
    time_ask,
    time_causal,
    time_masked,
    time_masked_phrase,
    time_vectors,
)
from benchmarks.speed_probes import (
    time_cached_run,
    time_classifier,
    time_ffn,
    time_permutations,
    time_static_vectors,
)
from benchmarks.speed_similarity import time_similarity
from objectlore.core.formatting import format_table

CASES: dict[str, Callable[[Path], Row]] = {
    "ffn_bert": partial(time_ffn, model=BERT),
    "ffn_gpt2": partial(time_ffn, model=GPT2),
    "causal": time_causal,
    **{name: partial(time_architecture, name=name) for name in ARCHITECTURES},
    "ask": time_ask,
    "piqa": time_piqa,
    "prost": time_prost,
    "masked_phrase": partial(time_masked_phrase, table="colours", sources=100),
    "masked_targets": partial(time_masked, whole=False),
    "masked_sentences": partial(time_masked, whole=True),
    "vectors_gpt2": partial(time_vectors, model=GPT2),
    "vectors_bert": partial(time_vectors, model=BERT),
    "knn": partial(time_classifier, name="knn"),
    "svm": partial(time_classifier, name="svm"),
    "permutations_rooms": partial(time_permutations, table="rooms"),
    "permutations_coda": partial(time_permutations, table=CODA),
    "similarity": time_similarity,
    "cached": time_cached_run,
    "static": time_static_vectors,
}


def run_case(name: str) -> Row:
    with tempfile.TemporaryDirectory() as directory:
        return {"case": name} | CASES[name](Path(directory))


def main() -> None:
    from concurrent.futures import ProcessPoolExecutor

    names = sys.argv[1:] or list(CASES)
    if unknown := set(names) - set(CASES):
        raise SystemExit(f"There is no case {', '.join(unknown)}. Choose from: {' '.join(CASES)}")
    rows = []
    for name in names:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            rows.append(pool.submit(run_case, name).result())
        print(rows[-1], file=sys.stderr)
    table = pd.DataFrame(rows)
    print(format_table(table))
    if len(ratios := table["ratio"][table["case"].str.startswith("ffn")]) == 2:
        print(f"ffn, geometric mean: {ratios.prod() ** 0.5:.1f}×")


if __name__ == "__main__":
    main()
