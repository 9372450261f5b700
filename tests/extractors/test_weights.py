"""Half precision, models too large for their device, quantised checkpoints and random weights."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers

from objectlore import ObjectloreError, read_runs, run
from objectlore.compute import memory
from objectlore.core.types import Span
from objectlore.extractors.transformer import Transformer, placement, weights
from tests.extractors.test_checkpoints import SENTENCE, build_extractor, compute_plain_score, score
from tests.support import parse_marked_span, run_report, score_likelihoods, write_toy_relation

GB = 10**9


def copy_with_config(directory, copy, **settings):
    shutil.copytree(directory, copy)
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | settings))
    return copy


@pytest.mark.parametrize("family", ["llama", "gpt2", "bert", "t5"])
def test_logits_are_in_float32_in_a_half_precision_model(tiny_checkpoint, family):
    """The candidates share one pass, so in bfloat16 their differences would be multiples of 2⁻⁸ or so."""
    words = ["red", "blue", "green", "black", "white", "brown", "pink", "dark", "clear", "high", "low", "big"]
    spans = [parse_marked_span(f"The sky is [{word}].") for word in words]
    half, full = (
        np.array(
            [
                tokens.log_probs[0]
                for tokens in score_likelihoods(build_extractor(tiny_checkpoint(family), dtype=dtype), spans)
            ]
        )
        for dtype in ("bfloat16", "float32")
    )
    assert 1e-5 < np.abs(half - full).max() < 0.3
    steps = (half[1:] - half[0]) * 2**10
    assert np.mean(np.abs(steps - steps.round()) > 0.01) > 0.8


@pytest.mark.parametrize("family", ["mobilebert", "deberta-v2"])
def test_head_that_cannot_be_in_float32_alone_is_rejected(tiny_checkpoint, family):
    with pytest.raises(ObjectloreError, match=r"model\.dtype=float32"):
        score(tiny_checkpoint(family), dtype="bfloat16")


def test_default_dtype_is_float32_on_a_cpu_and_the_checkpoints_elsewhere(tiny_checkpoint, tmp_path):
    directory = copy_with_config(tiny_checkpoint("llama"), tmp_path / "model", dtype="bfloat16")
    assert build_extractor(directory, device="meta").identity()["dtype"] == "bfloat16"
    result = run("hf", "cosine", "rooms", {"model.name": directory, "device": "cpu"})
    assert result.record["config"]["model"]["dtype"] == "float32"
    assert score(directory, device="cpu") == score(tiny_checkpoint("llama"), dtype="float32", device="cpu")


@pytest.mark.parametrize("random", [False, True])
def test_model_that_cannot_fit_is_rejected_from_its_config(tiny_checkpoint, tmp_path, random):
    large = {"hidden_size": 2**16, "intermediate_size": 2**18, "num_hidden_layers": 40}
    directory = copy_with_config(tiny_checkpoint("llama"), tmp_path / "model", **large)
    (directory / "model.safetensors").unlink()
    with pytest.raises(ObjectloreError, match=r"2,068.\d+ billion parameters.*8,27\d.\d GB.*model=chat"):
        score(directory, random=random)


def test_device_placement(monkeypatch):
    monkeypatch.setattr(placement, "get_available_memory", lambda: 20 * GB)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (10 * GB, 12 * GB))

    def choose_options(size, device, spread=True):
        return placement.choose_device_options(
            "m", placement.ModelSize(GB, size * GB), "float32", torch.device(device), spread
        )

    assert choose_options(8, "cuda:0") == {"device_map": {"": torch.device("cuda:0")}}
    assert choose_options(30, "cuda:0") == {
        "device_map": "auto",
        "max_memory": {0: 9 * GB, 1: 9 * GB, "cpu": 18 * GB},
    }
    for arguments, message in [
        ((12, "cuda:1", False), r"room for 9.0 GB on cuda:1\. Use model.dtype=bfloat16 \(6.0 GB\)"),
        ((80, "cuda:0"), r"room for 36.0 GB on the GPUs and the CPU together\. Use a quantised"),
        ((19, "cpu"), "room for 18.0 GB on the CPU"),
    ]:
        with pytest.raises(ObjectloreError, match=message):
            choose_options(*arguments)


def test_containers_limit_counts(tmp_path, monkeypatch, require_resource):
    require_resource(memory.Path("/proc/self/cgroup").exists(), "control groups are Linux's")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    (tmp_path / "memory.max").write_text("max\n")
    assert memory.get_available_memory() > 0
    (tmp_path / "memory.max").write_text("1000\n")
    assert memory.get_available_memory() == 0


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_model_that_is_spread_over_devices_gives_the_same_numbers(
    tiny_checkpoint, tmp_path, monkeypatch, dtype
):
    """The disk stands in for a second device."""
    spans = [Span.whole(SENTENCE), parse_marked_span("This is a [towel].")]

    def compute_outputs(cache):
        weights._loaded.clear()
        model = Transformer(name=str(tiny_checkpoint("llama")), cache_dir=tmp_path / cache, dtype=dtype)
        return np.concatenate(
            [model.embed(spans).ravel(), *(tokens.log_probs for tokens in score_likelihoods(model, spans))]
        )

    whole = compute_outputs("whole")
    parts = dict.fromkeys(["model.layers.0", "model.norm", "model.rotary_emb"], "cpu")
    parts |= dict.fromkeys(["model.embed_tokens", "model.layers.1", "lm_head"], "disk")
    options = {"device_map": parts, "offload_folder": tmp_path}
    monkeypatch.setattr(weights, "choose_device_options", lambda *arguments: options)
    np.testing.assert_allclose(compute_outputs("spread"), whole, atol=1e-4)
    assert weights._loaded.popitem()[1]._model.lm_head.weight.is_meta


def test_quantised_checkpoint_equals_its_plain_forward_pass(tiny_checkpoint, tmp_path):
    pytest.importorskip("bitsandbytes")
    torch.manual_seed(0)
    load = transformers.AutoModelForCausalLM.from_pretrained
    directory = shutil.copytree(tiny_checkpoint("llama"), tmp_path / "model")
    four_bits = transformers.BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
    # Its kernels need wider layers than the tiny model has.
    config = transformers.AutoConfig.from_pretrained(directory, hidden_size=64, head_dim=32)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(directory)
    exact = score(directory)
    load(directory, quantization_config=four_bits, device_map="cpu").save_pretrained(directory)
    assert score(directory) == pytest.approx(
        compute_plain_score(load(directory, device_map="cpu"), [50256]), abs=0.02
    )
    assert abs(score(directory) - exact) > 0.05


def test_quantised_checkpoint_names_the_package_that_it_needs(tiny_checkpoint, tmp_path):
    directory = copy_with_config(
        tiny_checkpoint("llama"), tmp_path / "model", quantization_config={"quant_method": "aqlm"}
    )
    with pytest.raises(ObjectloreError, match=r"Cannot load .*aqlm"):
        score(directory)


@pytest.mark.parametrize("family", ["bert", "t5", "siglip_text_model"])
def test_random_weights_follow_the_seed_and_share_no_cache_entry(tiny_checkpoint, tmp_path, family):
    directory = shutil.copytree(tiny_checkpoint(family), tmp_path / "model")
    spans, state = [parse_marked_span("This is a [towel].")], torch.random.get_rng_state()
    settings = [{}, {"random": True, "seed": 1}, {"random": True, "seed": 2}]
    models = [build_extractor(directory, **options) for options in settings]
    vectors = np.concatenate([model.embed(spans) for model in models])
    assert len(np.unique(vectors, axis=0)) == len({model.identity()["revision"] for model in models}) == 3
    assert torch.equal(torch.random.get_rng_state(), state)
    (directory / "model.safetensors").unlink()
    np.testing.assert_array_equal(build_extractor(directory, **settings[1]).embed(spans)[0], vectors[1])


def test_random_word_vectors_score_at_chance_and_add_a_note(tmp_path):
    settings = write_toy_relation(tmp_path, sources=90)
    trained, control = (
        run("vectors", "ridge", "relations", settings | {"model.random": on}) for on in (False, True)
    )
    assert trained.metrics["auc"] > 0.95
    assert control.metrics["auc"] == pytest.approx(0.5, abs=0.15)
    assert "random (seed 0)" in repr(control)


def test_report_names_each_random_model_by_its_seed(tmp_path):
    for seed in (0, 1):
        settings = write_toy_relation(tmp_path) | {"model.random": True, "seed": seed}
        run("vectors", "cosine", "relations", settings, out=tmp_path / "runs" / str(seed))
    assert run_report(tmp_path, "runs", "--out", "report").returncode == 0
    assert "(random=True, seed=1)" in (tmp_path / "report/index.html").read_text()
    assert list(read_runs(tmp_path / "runs")["seed"]) == [0, 1]
