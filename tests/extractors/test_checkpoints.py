"""Checkpoints as people save them, against a plain forward pass."""

import json
import os
import shutil

import numpy as np
import peft
import pytest
import torch
import transformers

from objectlore import ObjectloreError, run
from objectlore.core.types import Ability, Span
from objectlore.extractors.transformer import Transformer
from objectlore.runs.storage import read_run
from tests import fake_hub
from tests.affordances.test_studies import build_scenarios
from tests.support import GPT2, SMOLLM, build_tiny_checkpoint, parse_marked_span, run_cli, score_likelihoods

SENTENCE = "A colander is usually in the kitchen."
SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
SMALL |= {"num_key_value_heads": 2, "head_dim": 16, "vocab_size": 50257, "initializer_range": 0.2}


def build_extractor(name, **settings):
    return Transformer(name=str(name), cache_dir=os.environ["OBJECTLORE_CACHE"], **settings)


def score(name, **settings):
    return score_likelihoods(build_extractor(name, **settings), [Span.whole(SENTENCE)])[0].log_probs.sum()


@torch.no_grad()
def compute_plain_score(model, first):
    ids = torch.tensor([[*first, *transformers.AutoTokenizer.from_pretrained(GPT2)(SENTENCE).input_ids]])
    return model.eval()(input_ids=ids).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None]).sum().item()


def load_causal_model(directory):
    return transformers.AutoModelForCausalLM.from_pretrained(directory)


def update_json_file(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def with_tokenizer(model, directory):
    model.save_pretrained(directory)
    transformers.AutoTokenizer.from_pretrained(GPT2).save_pretrained(directory)
    return directory


def test_instruction_tuned_model_starts_after_the_document_separator():
    assert score(SMOLLM) == pytest.approx(-42.991, abs=1e-3)
    assert score(SMOLLM, bos="<|im_start|>") == pytest.approx(-49.736, abs=1e-3)
    assert build_extractor(SMOLLM).identity()["bos"] == "<|endoftext|>"
    with pytest.raises(ObjectloreError, match="not one token"):
        score(SMOLLM, bos="<|start|>")


@pytest.mark.parametrize("tokenizer_bos", [None, "the"])
def test_ordinary_word_is_never_the_first_token(tmp_path, tokenizer_bos):
    directory = build_tiny_checkpoint("gpt2", tmp_path, bos_token=tokenizer_bos)
    update_json_file(directory / "config.json", bos_token_id=262)
    assert score(directory) == pytest.approx(
        compute_plain_score(load_causal_model(directory), [50256]), abs=1e-3
    )


def test_bos_replaces_the_one_that_the_tokenizer_adds(tmp_path):
    directory = build_tiny_checkpoint("gpt2", tmp_path, add_bos_token=True)
    assert score(directory, bos="\n") == pytest.approx(
        compute_plain_score(load_causal_model(directory), [198]), abs=1e-3
    )
    with pytest.raises(ObjectloreError, match="no BOS token"):
        score(directory, bos="")


def save_adapter(base, seed, config=peft.LoraConfig, **options):
    torch.manual_seed(seed)
    options = options or {"target_modules": ["q_proj", "v_proj"], "init_lora_weights": False}
    return peft.get_peft_model(load_causal_model(base), config(task_type="CAUSAL_LM", **options))


@pytest.mark.parametrize("beside_weights", [False, True])
def test_adapter_equals_its_merged_model(tiny_checkpoint, tmp_path, beside_weights):
    base, directory = shutil.copytree(tiny_checkpoint("llama"), tmp_path / "base"), tmp_path / "tuned"
    if beside_weights:
        shutil.copytree(base, directory)
    revisions = set()
    for seed in (0, 1):
        model = save_adapter(base, seed)
        model.save_pretrained(directory, safe_serialization=True)
        expected = compute_plain_score(model.merge_and_unload(), [50256])
        assert score(directory) == pytest.approx(expected, abs=1e-3)
        assert abs(score(base) - expected) > 0.1
        revisions.add(build_extractor(directory).identity()["revision"])
    build_tiny_checkpoint("llama", base, seed=1)
    assert len(revisions | {build_extractor(directory).identity()["revision"]}) == (
        2 if beside_weights else 3
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("modules", [["wte"], ["lm_head"], ["wte", "lm_head"]])
def test_adapter_on_tied_embeddings_changes_only_its_own_side(tiny_checkpoint, tmp_path, modules):
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_checkpoint("gpt2"))
    adapted = peft.get_peft_model(model, peft.LoraConfig(target_modules=modules, init_lora_weights=False))
    adapted.save_pretrained(tmp_path, save_embedding_layers=False)
    assert score(tmp_path) == pytest.approx(compute_plain_score(adapted, [50256]), abs=1e-3)


def test_adapter_that_was_trained_on_the_body(tiny_checkpoint, tmp_path):
    config = peft.LoraConfig(target_modules=["query"], init_lora_weights=False)
    model = peft.get_peft_model(
        transformers.AutoModel.from_pretrained(tiny_checkpoint("bert")), config
    ).eval()
    model.save_pretrained(tmp_path)
    inputs = transformers.AutoTokenizer.from_pretrained(tiny_checkpoint("bert"))("a cup", return_tensors="pt")
    expected = model(**inputs).last_hidden_state[0, 2].detach()
    np.testing.assert_allclose(
        build_extractor(tmp_path).embed([parse_marked_span("a [cup]")])[0], expected, atol=1e-4
    )


def test_adapters_that_cannot_be_applied_are_rejected(tiny_checkpoint, tmp_path):
    save_adapter(tiny_checkpoint("llama"), 0, peft.PromptTuningConfig, num_virtual_tokens=2).save_pretrained(
        tmp_path / "a"
    )
    with pytest.raises(ObjectloreError, match="cannot be merged"):
        score(tmp_path / "a")
    save_adapter(tiny_checkpoint("llama"), 0).save_pretrained(tmp_path / "b")
    for targets in ["q_proj"], ["q_proj", "k_proj", "v_proj"]:
        update_json_file(tmp_path / "b/adapter_config.json", target_modules=targets)
        with pytest.raises(ObjectloreError, match="does not fit"):
            score(tmp_path / "b")
    update_json_file(tmp_path / "b/adapter_config.json", base_model_name_or_path="/gone/for/good")
    with pytest.raises(ObjectloreError, match="base model was not found"):
        score(tmp_path / "b")


def as_pickle(source, directory, **extra):
    shutil.copytree(source, directory, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(load_causal_model(source).state_dict() | extra, directory / "pytorch_model.bin")
    return directory


def test_pickled_weights_load_but_run_no_code(tiny_checkpoint, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    for source in tiny_checkpoint("gpt2"), build_tiny_checkpoint("gpt2", tmp_path / "other", seed=1):
        assert score(as_pickle(source, tmp_path / "model")) == pytest.approx(score(source), abs=1e-5)
    with pytest.raises(ObjectloreError, match="more than weights"):
        score(as_pickle(tiny_checkpoint("gpt2"), tmp_path / "model", trap=Trap()))
    assert not (tmp_path / "sprung").exists()


@pytest.mark.slow
def test_hub_adapter_on_pickled_weights_asks_for_files_alone(tiny_checkpoint, tmp_path):
    commit, model = "1" * 40, save_adapter(tiny_checkpoint("llama"), 0)
    model.save_pretrained(tmp_path / "adapter")
    update_json_file(tmp_path / "adapter/adapter_config.json", base_model_name_or_path="me/base")
    directories = {
        "me/base": as_pickle(tiny_checkpoint("llama"), tmp_path / "base"),
        "me/adapter": tmp_path / "adapter",
    }
    hub = fake_hub.start({name: {commit: directory} for name, directory in directories.items()}, [commit])
    (tmp_path / "merged").mkdir()
    merged = with_tokenizer(model.merge_and_unload(), tmp_path / "merged")
    expected = run("hf", "cosine", "rooms", {"model.name": merged}).scores["score"]
    arguments = ["model=hf", "model.name=me/adapter", "measure=cosine", "hydra.run.dir=r"]
    for url, cache in (hub.url, "first"), ("http://127.0.0.1:9", "offline"):
        run_cli(tmp_path, *arguments, f"cache_dir={cache}", HF_ENDPOINT=url, HF_HOME=str(tmp_path / "hf"))
        result = read_run(tmp_path / "r")
        np.testing.assert_allclose(result.scores["score"], expected, atol=1e-5)
        assert result.record["model"]["revision"] == f"{commit}+{commit}"
    assert not [r for r in hub.requests if r[0] == "POST" or "discussions" in r[1] or "commits" in r[1]]


@pytest.mark.parametrize(
    ("family", "option"),
    [("gemma3_text", {"use_bidirectional_attention": True}), ("llama", {"is_causal": False})],
)
def test_bidirectional_decoder_sees_the_whole_text(tmp_path, family, option):
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **SMALL | option))
    directory = with_tokenizer(model.eval(), tmp_path)
    ids = transformers.AutoTokenizer.from_pretrained(GPT2)("A cup is here.", return_tensors="pt").input_ids
    whole, cut = (
        model(input_ids=sequence).last_hidden_state[0, 1].detach() for sequence in (ids, ids[:, :2])
    )
    assert not np.allclose(whole, cut, atol=1e-2)
    np.testing.assert_allclose(
        build_extractor(directory).embed([parse_marked_span("A [cup] is here.")])[0], whole, atol=1e-4
    )


VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
LINEAR = {"layer_types": ["linear_attention", "full_attention"], "linear_num_key_heads": 2}
LINEAR |= {"linear_num_value_heads": 2, "linear_key_head_dim": 8, "linear_value_head_dim": 8}


@pytest.mark.parametrize(
    ("family", "text", "vision"),
    [
        ("gemma3", {}, VISION),
        ("mistral3", {}, VISION),
        ("qwen3_5", LINEAR, {"depth": 1, "hidden_size": 16, "num_heads": 2, "intermediate_size": 16}),
    ],
)
def test_causal_model_with_a_vision_tower_has_a_head(tmp_path, family, text, vision):
    config = transformers.AutoConfig.for_model(family, text_config=SMALL | text, vision_config=vision)
    model = transformers.AutoModelForImageTextToText.from_config(config)
    directory = with_tokenizer(model, tmp_path)
    assert Ability.CAUSAL in build_extractor(directory).abilities()
    assert score(directory) == pytest.approx(compute_plain_score(model, [50256]), abs=1e-3)


def test_combined_runs_on_a_sentence_encoder():
    result = run("hf", "combined", "rooms", {"model.name": "sentence-transformers/all-MiniLM-L6-v2"})
    assert result.metrics["auc"] > 0.8
    assert "only vectors were combined" in " ".join(result.record["notes"])


def test_combined_runs_on_vectors_where_the_claimed_head_is_missing(tmp_path):
    directory = build_tiny_checkpoint("bert", tmp_path, loader=transformers.AutoModel)
    honest = run("hf", "combined", "rooms", {"model.name": directory})
    update_json_file(directory / "config.json", architectures=["BertForMaskedLM"])
    result = run("hf", "combined", "rooms", {"model.name": directory})
    np.testing.assert_allclose(result.scores["score"], honest.scores["score"], atol=1e-6)
    assert "only vectors were combined, as the checkpoint has no language-model head" in repr(result)


@pytest.mark.parametrize("measure", ["phrase", "combined", "masked_target", "relation_word", "surprisal"])
def test_masked_model_needs_no_full_stop_from_the_user(tiny_checkpoint, measure):
    def compute_scores(end):
        dataset, settings = "rooms", {"dataset.template": "A/An {source} is in the {target}" + end}
        if measure == "relation_word":
            dataset, settings = (
                "words_rooms",
                {"dataset.template": "The {source} is {relation} the {target}" + end},
            )
        if measure == "surprisal":
            dataset, settings = build_scenarios(2).assign(central_word=""), {}
            dataset["critical"] = "She took a " + dataset["distinguishing_word"] + end
        return (
            run("hf", measure, dataset, settings | {"model.name": tiny_checkpoint("bert")})
            .scores["score"]
            .tolist()
        )

    assert compute_scores("") == compute_scores(".") != compute_scores("!")
