"""The case of `speed.py` that times a whole run on a similarity matrix, against rsatoolbox's test alone."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

import objectlore
from benchmarks.common import ROOT, SHARED, measure_time
from benchmarks.race import Row, build_row, compare_with_peer
from benchmarks.speed_models import PEERS

_PERMUTATION_COUNT, _PEER_PERMUTATION_COUNT = 1000, 20


def time_similarity(directory: Path) -> Row:
    """Ours includes reading the file, the interval and the covariates. The peer's time is scaled up."""
    embedding = pd.read_csv(SHARED / "user-data/things-embedding.csv.gz", index_col=0, keep_default_na=False)
    (embedding @ embedding.T).round(4).to_csv(directory / "matrix.csv")
    settings = {"cache_dir": directory, "dataset.path": directory / "matrix.csv"}

    def run(permutation_count: int) -> objectlore.Result:
        return objectlore.run(
            "minilm", "cosine", "odd_one_out", settings | {"dataset.permutations": permutation_count}
        )

    run(1)  # it fills the cache
    seconds, result = measure_time(lambda: run(_PERMUTATION_COUNT))
    row = build_row(seconds)
    np.save(directory / "matrices.npy", [squareform(result.scores[name]) for name in ("gold", "score")])
    command = [
        PEERS,
        ROOT / "benchmarks/rsa_peer.py",
        directory / "matrices.npy",
        str(_PEER_PERMUTATION_COUNT),
    ]
    peer_seconds, spearman = map(float, subprocess.check_output(command).split())
    peer_seconds *= _PERMUTATION_COUNT / _PEER_PERMUTATION_COUNT
    return compare_with_peer(
        row, "rsatoolbox", peer_seconds, abs(result.metrics["spearman"] - spearman), 1e-9
    )
