"""The cases of `speed.py` that time a probe, a statistic or a file."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import THINGS, measure_time, process
from benchmarks.race import BERT, Row, build_row, compare_with_peer, load_relation
from objectlore.core.types import FloatArray, Span
from objectlore.extractors.static import StaticVectors
from objectlore.extractors.transformer import Transformer


def load_labelled_vectors(directory: Path, model: str, table: str | Path) -> tuple[FloatArray, Any]:
    dataset = load_relation(directory, table)
    vectors = dataset.vectors(Transformer(name=model, cache_dir=directory), "source")
    return vectors.mean(axis=1), dataset.gold.weights.argmax(axis=1)


def time_ffn(directory: Path, model: str) -> Row:
    """All 5,000 networks, against the first 200 trained one at a time from the same weights."""
    import torch

    from objectlore.probes.ffn.module import _FirstLayer, draw_initial_weights
    from objectlore.probes.ffn.training import compute_ffn_votes
    from objectlore.probes.splits import Splits

    x, y = load_labelled_vectors(directory, model, "rooms")
    votes = partial(
        compute_ffn_votes,
        x,
        y,
        5,
        Splits.from_folds(np.arange(50)),
        hidden=100,
        lr=0.01,
        epochs=100,
        seed=0,
        device="cpu",
    )
    # Lightning sets this when it is imported, which slows every step of torch's Adam in the plain loop.
    os.environ.pop("PYTORCH_NVML_BASED_CUDA_CHECK", None)
    inputs, labels, proportions = torch.tensor(x), torch.tensor(y), np.zeros((50, 5))

    def train_in_loop(first_layer: Callable[[Any, Any], Any]) -> None:
        proportions[:] = 0
        for repeat, fold in np.ndindex(4, 50):
            first, second, bias = (
                w[0] for w in draw_initial_weights([(0, repeat, fold)], x.shape[1], 100, 5)
            )
            network = torch.nn.Sequential(
                torch.nn.Linear(x.shape[1], 100), torch.nn.ReLU(), torch.nn.Linear(100, 5)
            )
            network.load_state_dict(
                dict(
                    zip(network.state_dict(), (first[:, :-1], first[:, -1], second, bias[:, 0]), strict=True)
                )
            )
            adam, rows = torch.optim.Adam(network.parameters(), 0.01), torch.arange(50) != fold
            train_x, train_y = inputs[rows], labels[rows]
            for _ in range(100):
                adam.zero_grad()
                torch.nn.functional.cross_entropy(
                    network[2](first_layer(network[0], train_x).relu()), train_y
                ).backward()
                adam.step()
            proportions[fold, network(inputs[fold]).argmax()] += 1 / 4

    def on_the_faster_kernel(layer: Any, rows: Any) -> Any:
        return _FirstLayer.apply(layer.weight, rows, rows.T).T + layer.bias

    level = 25 * measure_time(lambda: train_in_loop(on_the_faster_kernel))[0]
    seconds = 25 * measure_time(lambda: train_in_loop(lambda layer, rows: layer(rows)))[0]
    first_four = votes(repeats=4)[0]
    row = build_row(measure_time(lambda: votes(repeats=100))[0])
    row = compare_with_peer(row, "plain PyTorch loop", seconds, np.abs(proportions - first_four).mean(), 0.02)
    return row | {"same kernel": min(level, seconds) / row["ours s"]}


def time_classifier(directory: Path, name: str) -> Row:
    """scikit-learn's SVM gets every 40th fold, and its time is scaled up."""
    from sklearn.model_selection import LeaveOneOut, cross_val_predict
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.svm import SVC

    from objectlore.probes.knn import count_knn_votes, find_neighbours
    from objectlore.probes.splits import Splits
    from objectlore.probes.svm import compute_svm_votes

    x, y = load_labelled_vectors(directory, BERT, THINGS)
    folds = np.arange(len(y))
    seconds, votes = measure_time(
        lambda: (
            count_knn_votes(find_neighbours(x, Splits.from_folds(folds), 5), y, 27)
            if name == "knn"
            else compute_svm_votes(x, y, 27, Splits.from_folds(folds), 1.0)
        )
    )
    row, rows = build_row(seconds), folds if name == "knn" else folds[::40]
    if name == "knn":
        seconds, reference = measure_time(
            lambda: cross_val_predict(KNeighborsClassifier(5), x, y, cv=LeaveOneOut())
        )
    else:
        seconds, reference = measure_time(
            lambda: [SVC(kernel="linear").fit(x[folds != i], y[folds != i]).predict(x[[i]])[0] for i in rows]
        )
    return compare_with_peer(
        row, "scikit-learn", seconds * len(y) / len(rows), np.mean(votes.argmax(1)[rows] != reference), 0
    )


def time_permutations(directory: Path, table: str | Path) -> Row:
    from objectlore.stats.distance import compute_permuted_dcors
    from objectlore.stats.permutation import draw_permutations

    gold = load_relation(directory, table).gold.weights
    scores, orders = (
        gold + np.random.default_rng(0).normal(size=gold.shape),
        draw_permutations(len(gold), 1000, 0),
    )
    tests = [(gold, scores), *zip(gold.T, scores.T, strict=True)]
    seconds, values = measure_time(
        lambda: [compute_permuted_dcors(x, y, orders) for x, y in tests], repeats=3
    )
    row = build_row(seconds)
    import dcor

    dcor.distance_correlation(gold.ravel(), scores.ravel())
    seconds, reference = measure_time(
        lambda: [[dcor.distance_correlation(x[o].ravel(), y.ravel()) for o in orders] for x, y in tests]
    )
    return compare_with_peer(
        row, "a loop over dcor", seconds, np.abs(np.array(values) - reference).max(), 1e-6
    )


def time_cached_run(directory: Path) -> Row:
    def run_once(cache: str, out: str) -> tuple[float, float]:
        return process(
            directory, "objectlore", "measure=cosine", f"cache_dir={cache}", f"hydra.run.dir={out}"
        )

    cold = min(run_once(f"cache{i}", f"cold{i}") for i in range(3))
    warm = min(run_once("cache0", f"warm{i}") for i in range(3))
    first, second = (pd.read_csv(directory / name / "scores.csv")["score"] for name in ("cold0", "warm0"))
    return compare_with_peer(
        {"ours s": warm[0], "peak GB": warm[1]}, "an empty cache", cold[0], (first - second).abs().max(), 0
    )


def time_static_vectors(directory: Path) -> Row:
    """2 million × 300, against gensim's load of the first tenth, times ten."""
    gold, generator = load_relation(directory, "rooms").gold, np.random.default_rng(0)
    words = sorted({word for name in gold.sources + gold.targets for word in name.split()})
    rows = [" ".join(f"{value:.5f}" for value in row) for row in generator.normal(0, 0.4, (1009, 300))]
    with (directory / "all.txt").open("w") as everything, (directory / "tenth.txt").open("w") as tenth:
        for i in range(2_000_000):
            word_index, rest = divmod(i, 2_000_000 // len(words))
            word = words[word_index] if not rest and word_index < len(words) else f"w{i}"
            line = f"{word} {rows[i % len(rows)]}\n"
            for file in (everything, tenth) if i < 200_000 else (everything,):
                file.write(line)
    os.sync()
    extractor = StaticVectors(path=directory / "all.txt", cache_dir=directory)
    seconds, actual = measure_time(lambda: extractor.embed([Span.whole(word) for word in words]))
    row = build_row(seconds)
    from gensim.models import KeyedVectors

    seconds, reference = measure_time(
        lambda: KeyedVectors.load_word2vec_format(directory / "tenth.txt", no_header=True)
    )
    return compare_with_peer(row, "gensim", 10 * seconds, np.abs(actual[:5] - reference[words[:5]]).max(), 0)
