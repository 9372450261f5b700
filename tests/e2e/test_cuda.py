"""CUDA against the CPU. The tests in `contracts/` also run on a GPU where there is one, by `device=auto`."""

import numpy as np
import pytest
import torch

import objectlore
from objectlore.extractors.transformer import placement, weights

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")

TEXTS = ["A kettle boils water.", "A kettle boils rocks.", "She dried her feet with a shirt."]


def run_on_both_devices(tmp_path, model, measure, dataset, settings):
    return [
        objectlore.run(model, measure, dataset, settings | {"device": device, "cache_dir": tmp_path / device})
        for device in ("cpu", "cuda")
    ]


@pytest.mark.parametrize(
    ("model", "measure", "dataset", "settings", "tolerance"),
    [
        ("bert", "masked_target", "rooms", {}, 1e-3),
        ("bert", "ridge", "rooms", {}, 1e-3),
        ("bert", "ffn", "rooms", {}, 0.02),
        ("bert", "ffn", "rooms", {"accelerate": False, "measure.repeats": 10}, 0.02),
        ("gpt2", "phrase", "rooms", {}, 1e-3),
        ("gpt2", "combined", "parts", {}, 1e-3),
    ],
)
def test_cuda_scores_match_cpu_scores(tmp_path, model, measure, dataset, settings, tolerance):
    cpu, cuda = run_on_both_devices(tmp_path, model, measure, dataset, settings)
    assert (cpu.scores["score"] - cuda.scores["score"]).abs().mean() < tolerance


def test_ffn_predicts_new_words_on_cuda(tmp_path):
    settings = {"dataset.predict": ["ladle", "shampoo"], "measure.repeats": 20, "measure.folds": 5}
    cpu, cuda = run_on_both_devices(tmp_path, "bert", "ffn", "rooms", settings)
    np.testing.assert_allclose(
        cuda.tables["predictions"]["score"], cpu.tables["predictions"]["score"], atol=0.1
    )


@pytest.mark.parametrize("family", ["llama", "gpt2", "bert"])
def test_model_offloaded_to_cpu_memory_matches_cpu(tiny_checkpoint, tmp_path, monkeypatch, family):
    cpu_model = objectlore.load(tiny_checkpoint(family), device="cpu", cache_dir=tmp_path / "cpu")
    expected_scores, expected_vectors = cpu_model.score(TEXTS), cpu_model.embed(["towel", "kettle"])

    weight_bytes = (tiny_checkpoint(family) / "model.safetensors").stat().st_size
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (weight_bytes, weight_bytes))
    assert placement._get_weight_capacity(torch.device("cuda")) < weight_bytes
    offloaded_model = objectlore.load(tiny_checkpoint(family), device="cuda", cache_dir=tmp_path / "cuda")
    try:
        np.testing.assert_allclose(offloaded_model.score(TEXTS), expected_scores, atol=1e-3)
        np.testing.assert_allclose(offloaded_model.embed(["towel", "kettle"]), expected_vectors, atol=1e-4)
    finally:
        weights._loaded.clear()
