"""Encoder-decoders, sentence encoders and text towers, against transformers' plain forward pass."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers

from objectlore.core.types import Ability, Cloze, Likelihood, Masked, Question, Span
from objectlore.extractors.transformer import Transformer
from tests.contracts.test_architectures import SPANS, load_tokenizer, tokenize_for_vectors, tokenize_span
from tests.support import OTHERS, parse_marked_span

VECTORS = {Ability.VECTORS, Ability.CONTEXT}
SENTINELS = VECTORS | {Ability.MASKED, Ability.ANSWERS}
# The part that gives the vectors, and all that the model offers.
EXPECTED = {
    "t5": ("encoder", SENTINELS),
    "umt5": ("encoder", SENTINELS),
    "t5gemma": ("model.encoder", SENTINELS),
    "bart": ("model.encoder", VECTORS | {Ability.ANSWERS}),
    "t5 encoder": ("", VECTORS),
    "mpnet": ("", VECTORS),
    "clip": ("text_model", VECTORS),
    "siglip": ("text_model", VECTORS),
    "clip_text_model": ("", VECTORS),
    "siglip_text_model": ("", VECTORS),
    "chat": ("model", VECTORS | {Ability.CAUSAL, Ability.ANSWERS}),
}


def load_saved_model(tiny_checkpoint, family):
    return getattr(transformers, OTHERS[family][2]).from_pretrained(tiny_checkpoint(family))


@torch.no_grad()
def compute_plain_vector(body, ids, positions, layer):
    states = body(input_ids=torch.tensor([ids]), output_hidden_states=True).hidden_states
    return states[layer][0, positions].mean(0).numpy()


@pytest.mark.parametrize("family", OTHERS)
def test_vectors_and_abilities(tiny_checkpoint, tmp_path, family):
    part, abilities = EXPECTED[family]
    body = load_saved_model(tiny_checkpoint, family).get_submodule(part)
    extractor = Transformer(name=str(tiny_checkpoint(family)), cache_dir=tmp_path)
    assert extractor.abilities() == abilities
    assert extractor.layers() == [0, 1, 2]
    for layer in (0, -1):
        expected = [
            compute_plain_vector(body, *tokenize_for_vectors(tiny_checkpoint(family), span)[1:], layer)
            for span in SPANS
        ]
        np.testing.assert_allclose(extractor.embed(SPANS, layer), expected, atol=1e-4, rtol=1e-4)


def test_siglip_as_it_is_published_is_padded_as_in_training(tiny_checkpoint, tmp_path):
    directory = shutil.copytree(tiny_checkpoint("siglip"), tmp_path / "model")
    settings = json.loads((directory / "tokenizer_config.json").read_text())
    settings |= {"tokenizer_class": "SiglipTokenizer", "model_input_names": ["input_ids"]}
    (directory / "tokenizer_config.json").write_text(json.dumps(settings))
    tokenizer, _, positions = tokenize_span(tiny_checkpoint("siglip"), SPANS[0])
    ids = tokenizer(SPANS[0].text, padding="max_length", max_length=48).input_ids
    expected = compute_plain_vector(
        load_saved_model(tiny_checkpoint, "siglip").text_model, ids, positions, -1
    )
    actual = Transformer(name=str(directory), cache_dir=tmp_path).embed(SPANS[:1])
    np.testing.assert_allclose(actual[0], expected, atol=1e-4)


@pytest.mark.parametrize("family", ["t5", "umt5", "t5gemma"])
def test_sentinels_and_questions(tiny_checkpoint, tmp_path, family):
    model, tokenizer = load_saved_model(tiny_checkpoint, family), load_tokenizer(tiny_checkpoint(family))

    @torch.no_grad()
    def score_output(text, output):
        """Each token of the output, by the loss that the model is trained on."""
        labels = tokenizer(output, add_special_tokens=False, return_tensors="pt").input_ids
        logits = model(**tokenizer(text, return_tensors="pt"), labels=labels).logits[0]
        return logits.log_softmax(-1).gather(1, labels.T)[:, 0].numpy()

    span = parse_marked_span("The hall has a [toothbrush holder] in it")
    together = score_output("The hall has a<extra_id_0> in it", "<extra_id_0> toothbrush holder")[1:]
    first = score_output("The hall has a<extra_id_0> holder in it", "<extra_id_0> toothbrush")[1:]
    second = score_output("The hall has a toothbrush<extra_id_0> in it", "<extra_id_0> holder")[1:]
    expected = {
        Masked(span): together,
        Likelihood(span): [*first, *second],
        Cloze(span, masks=2): together[:1],
        Cloze(span, hidden=(4, 8)): score_output(
            "The<extra_id_0> has a<extra_id_1> in it", "<extra_id_1> toothbrush"
        )[1:2],
        Question(Span.whole("Is it wet?")): [
            np.logaddexp(*(score_output("Is it wet?", word)[0] for word in words))
            for words in (("yes", "Yes"), ("no", "No"))
        ],
    }
    *masked, answers = Transformer(name=str(tiny_checkpoint(family)), cache_dir=tmp_path).log_probs(
        list(expected)
    )
    *values, two_spellings = expected.values()
    for actual, reference in zip(masked, values, strict=True):
        np.testing.assert_allclose(actual.log_probs, reference, atol=1e-3)
    assert (answers.log_probs > np.array(two_spellings) - 1e-3).all()
