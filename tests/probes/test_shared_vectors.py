"""Probes on sources that share their vectors."""

import numpy as np
import pandas as pd
import pytest

from objectlore import ObjectloreError, run
from tests.support import write_vectors

CLASSES = np.arange(24) % 4
ONE_HOT = np.eye(4)[CLASSES]


def run_probe(tmp_path, measure, dataset, vectors, gold):
    sources = pd.Index([f"s{i}" for i in range(len(gold))], name="source")
    settings = {
        "model.path": write_vectors(tmp_path / "vectors.txt", dict(zip(sources, vectors, strict=True))),
        "dataset.path": pd.DataFrame(gold, sources).add_prefix("t"),
    }
    return run("vectors", measure, dataset, settings)


@pytest.mark.parametrize(
    ("measure", "dataset", "gold"),
    [
        ("ridge", "relations", ONE_HOT),
        ("knn", "relations", np.vstack([ONE_HOT[[1, 2, 3, 0]], ONE_HOT[4:]])),
        ("ridge", "properties", CLASSES[:, None] + np.random.default_rng(0).normal(0, 0.1, (24, 1))),
    ],
    ids=["exact labels", "noisy labels", "graded property"],
)
def test_one_hot_vectors_are_rejected(tmp_path, measure, dataset, gold):
    with pytest.raises(ObjectloreError, match=r"'s0', .* have the same vector"):
        run_probe(tmp_path, measure, dataset, ONE_HOT, gold)


def test_one_class_with_one_vector_is_rejected_unless_it_is_a_pair(tmp_path):
    vectors = ONE_HOT + np.random.default_rng(0).normal(0, 0.2, ONE_HOT.shape) * (CLASSES > 0)[:, None]
    with pytest.raises(ObjectloreError, match="no other source is in their class for 't0'"):
        run_probe(tmp_path, "ridge", "relations", vectors, ONE_HOT)
    kept = (CLASSES > 0) | (np.arange(24) < 8)
    assert run_probe(tmp_path, "ridge", "relations", vectors[kept], ONE_HOT[kept]).metrics["auc/t1"] > 0.9
