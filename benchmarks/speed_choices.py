"""The cases of `speed.py` that time a whole run on a published benchmark, against the harness's scoring."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import objectlore
from benchmarks.race import GPT2, Row, compare_with_peer
from benchmarks.speed_models import on_both_kernels, run_peers
from objectlore.data.sources import DATA_DIRECTORY

_PIQA_STEP = 5
# Of the ten concepts, it is the closest to the whole set in the proportion of tokens that its texts share.
_PROST_CONCEPT = "circumference"
_PROST_PEER_STEP = 13


def time_piqa(directory: Path) -> Row:
    """Both sides score every fifth item."""
    items = pd.read_csv(DATA_DIRECTORY / "piqa.csv", keep_default_na=False)[::_PIQA_STEP]
    requests = [
        (f"Question: {item.goal}\nAnswer:", f" {solution}")
        for item in items.itertuples()
        for solution in (item.sol1, item.sol2)
    ]
    return _time_run(directory, "piqa", {"dataset.path": items, "model.bos": ""}, requests, 1)


def time_prost(directory: Path) -> Row:
    """We score one concept whole. The peer shares no work between texts, so it gets a part of them."""
    items = pd.read_csv(DATA_DIRECTORY / "prost.csv.gz").query(f"concept == '{_PROST_CONCEPT}'")
    requests = [
        ("", f"{item.context} {item.question.replace('[MASK]', choice)}")
        for item in items.itertuples()
        for choice in (item.A, item.B, item.C, item.D)
    ]
    settings = {"dataset.path": items, "measure.normalization": "none"}
    return _time_run(directory, "prost", settings, requests, _PROST_PEER_STEP)


def _time_run(
    directory: Path, dataset: str, settings: dict[str, Any], requests: list[tuple[str, str]], peer_step: int
) -> Row:
    def run(cache: Path, sample: int | None = None) -> objectlore.Result:
        return objectlore.run(
            "gpt2", "sentence", dataset, settings | {"cache_dir": cache, "dataset.sample": sample}
        )

    run(directory, sample=4)
    row, same_kernel_seconds, result = on_both_kernels(directory, run, 1)
    ((name, (seconds, expected)),) = run_peers(directory, "choices", GPT2, requests[::peer_step]).items()
    seconds *= len(requests) / len(expected)
    log_probs = -math.log(2) * result.scores["score"].to_numpy()[::peer_step]
    difference = float(np.abs(log_probs - expected).max())
    return compare_with_peer(row, name, seconds, difference, 1e-3) | {
        "same kernel": seconds / same_kernel_seconds
    }
