"""`load` for a transformers model that its caller goes on using."""

import numpy as np
import pytest
import torch
import transformers

import objectlore
from objectlore import Incompatible, ObjectloreError

TEXTS = ["A kettle boils water.", "A kettle boils rocks."]


def load_pair(checkpoint, loader=transformers.AutoModelForCausalLM, **options):
    return loader.from_pretrained(checkpoint, **options), transformers.AutoTokenizer.from_pretrained(
        checkpoint
    )


def compute_plain_scores(network, tokenizer):
    ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(text).input_ids] for text in TEXTS])
    with torch.no_grad():
        return network(ids).logits[:, :-1].log_softmax(-1).gather(2, ids[:, 1:, None]).sum((1, 2)).numpy()


@pytest.mark.parametrize(
    ("family", "loader"),
    [("gpt2", transformers.AutoModelForCausalLM), ("bert", transformers.AutoModelForMaskedLM)],
)
def test_results_equal_the_checkpoints(family, loader, tiny_checkpoint):
    network, tokenizer = load_pair(tiny_checkpoint(family), loader)
    in_memory, saved = (
        objectlore.load(network.train(), tokenizer=tokenizer),
        objectlore.load(tiny_checkpoint(family)),
    )
    for compute in (
        lambda model: model.score(TEXTS),
        lambda model: model.score_words(TEXTS)["log_prob"],
        lambda model: model.embed(["cup", "colander"], layer="all"),
        lambda model: model.rank(["cup"], ["kitchen", "garden"], "A/An {source} is in the {target}."),
    ):
        np.testing.assert_allclose(compute(in_memory), compute(saved), atol=1e-4)


def test_changed_weights_are_read_and_training_gives_the_same_weights(tiny_checkpoint, cache_dir):
    def train_model(evaluate):
        network, tokenizer = load_pair(tiny_checkpoint("gpt2"))
        model, optimizer = (
            objectlore.load(network, tokenizer=tokenizer),
            torch.optim.SGD(network.parameters(), 0.1),
        )
        ids = torch.tensor([tokenizer(TEXTS[0]).input_ids])
        network.train().transformer.drop.eval()
        torch.manual_seed(0)
        for _ in range(2):
            loss = network(ids, labels=ids).loss
            evaluate(model)
            loss.backward()
            optimizer.step()
        return network, tokenizer, model

    scores, cached_files = [], set(cache_dir.rglob("*.npz"))
    network, tokenizer, model = train_model(lambda model: scores.append(model.score(TEXTS)))
    undisturbed, *_ = train_model(lambda model: None)
    assert scores[1][0] > scores[0][0] + 1
    assert all(map(torch.equal, network.parameters(), undisturbed.parameters(), strict=True))
    assert [(type(m), m.training) for m in network.modules()] == [
        (type(m), m.training) for m in undisturbed.modules()
    ]
    vectors = model.embed("cup")
    network.transformer.ln_f.weight.data *= 2  # this changes no version counter
    assert not np.allclose(model.embed("cup"), vectors)
    np.testing.assert_allclose(model.score(TEXTS), compute_plain_scores(network.eval(), tokenizer), atol=1e-3)
    assert set(cache_dir.rglob("*.npz")) == cached_files


def test_half_precision_gets_float32_logits_and_keeps_its_head(tiny_checkpoint):
    network, tokenizer = load_pair(tiny_checkpoint("llama"), dtype=torch.bfloat16)
    head = network.lm_head
    expected = objectlore.load(tiny_checkpoint("llama"), dtype="bfloat16").score(TEXTS)
    np.testing.assert_allclose(
        objectlore.load(network, tokenizer=tokenizer).score(TEXTS), expected, atol=1e-3
    )
    assert network.lm_head is head
    head.register_forward_hook(lambda module, inputs, output: 0 * output)
    with torch.autocast("cpu"):
        tokens = objectlore.load(network, tokenizer=tokenizer).tokens(TEXTS)
    np.testing.assert_allclose(tokens["log_prob"], -np.log(len(tokenizer)), atol=1e-3)


def test_a_token_without_an_embedding_is_refused(tiny_checkpoint):
    network, _ = load_pair(tiny_checkpoint("gpt2"))
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(tiny_checkpoint("gpt2"))
    tokenizer.add_tokens(["loofah"])
    with pytest.raises(ObjectloreError, match="resize_token_embeddings"):
        objectlore.load(network, tokenizer=tokenizer).score("A loofah.")


def test_an_adapter_in_training_is_applied(tiny_checkpoint):
    import peft

    network, tokenizer = load_pair(tiny_checkpoint("llama"))
    base_scores = compute_plain_scores(network, tokenizer)
    adapted = peft.get_peft_model(
        network, peft.LoraConfig(target_modules=["v_proj"], init_lora_weights=False)
    )
    model = objectlore.load(adapted, tokenizer=tokenizer)
    np.testing.assert_allclose(model.score(TEXTS), compute_plain_scores(adapted, tokenizer), atol=1e-3)
    assert not np.allclose(model.score(TEXTS), base_scores, atol=0.01)
    with adapted.disable_adapter():
        np.testing.assert_allclose(model.score(TEXTS), base_scores, atol=1e-3)


def test_unusable_arguments_are_refused(tiny_checkpoint):
    body, tokenizer = load_pair(tiny_checkpoint("gpt2"), transformers.AutoModel)
    with pytest.raises(Incompatible, match="cannot score"):
        objectlore.load(body, tokenizer=tokenizer).score(TEXTS)
    for model, options, message in (
        (body, {}, "needs tokenizer="),
        (body, {"tokenizer": tokenizer, "dtype": "float16"}, "'dtype' cannot be set"),
        (torch.nn.Linear(1, 1), {"tokenizer": tokenizer}, "not a Linear"),
        (None, {}, "not a NoneType"),
        ("gpt2", {"tokenizer": tokenizer}, "for a model in memory"),
    ):
        with pytest.raises(ObjectloreError, match=message):
            objectlore.load(model, **options)
