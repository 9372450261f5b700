"""No vector is pooled from a causal model's position 0."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from scipy.spatial.distance import cosine

import objectlore
from objectlore import ObjectloreError
from objectlore.extractors.transformer import extractor
from tests.support import build_tiny_checkpoint, count_forward_passes

END_OF_TEXT, LINE_BREAK = 50256, 198


@torch.no_grad()
def embed_after_token(directory, first_token, text, layer=-1):
    ids = transformers.AutoTokenizer.from_pretrained(directory)(text, add_special_tokens=False).input_ids
    model = transformers.AutoModel.from_pretrained(directory)
    states = model(torch.tensor([[first_token, *ids]]), output_hidden_states=True).hidden_states
    return states[layer][0, 1:].mean(0).numpy()


def test_gpt2_word_alone_has_an_ordinary_norm():
    """At position 0 the norm is about 3,000."""
    assert np.linalg.norm(objectlore.load("gpt2").embed("bed", layer=6, template="{source}")) < 150


@pytest.mark.parametrize(
    ("checkpoint_options", "bos", "first_token"),
    [
        ({}, None, END_OF_TEXT),
        ({}, "\n", LINE_BREAK),
        ({"loader": transformers.AutoModel}, None, END_OF_TEXT),
        ({"add_bos_token": True}, None, END_OF_TEXT),
    ],
    ids=["default", "model.bos", "no head", "tokenizer adds BOS"],
)
def test_word_alone_follows_exactly_one_first_token(tmp_path, checkpoint_options, bos, first_token):
    directory = build_tiny_checkpoint("gpt2", tmp_path / "model", **checkpoint_options)
    actual = objectlore.load(directory, bos=bos).embed("toothbrush holder", template="{source}")
    np.testing.assert_allclose(
        actual[0], embed_after_token(directory, first_token, "toothbrush holder"), atol=1e-4
    )


def test_no_first_token_is_rejected(tiny_checkpoint):
    with pytest.raises(ObjectloreError, match=r"no score or vector.*model\.bos"):
        objectlore.load(tiny_checkpoint("gpt2"), bos="").embed("bed", template="{source}")


def test_cosine_sentences_skips_position_zero(tiny_checkpoint):
    setting, sentences = "She was wet.", ["She used a shirt.", "She used a brick."]
    table = pd.DataFrame({"item": 1, "condition": ["a", "b"], "setting": setting, "critical": sentences})
    settings = {"model.name": tiny_checkpoint("gpt2"), "dataset.reference": "a"}
    context, *vectors = (
        embed_after_token(tiny_checkpoint("gpt2"), END_OF_TEXT, text, -2) for text in (setting, *sentences)
    )
    scores = objectlore.run("hf", "cosine_sentences", table, settings).scores["score"]
    np.testing.assert_allclose(scores, [cosine(context, vector) for vector in vectors], atol=1e-4)


def test_entries_of_an_earlier_encoding_version_are_not_served(tiny_checkpoint, tmp_path, monkeypatch):
    def run_and_count_passes():
        model = objectlore.load(tiny_checkpoint("gpt2"), cache_dir=tmp_path)
        with count_forward_passes() as token_counts:
            model.embed("bed", template="{source}")
            model.score("A bed.")
        return len(token_counts)

    with monkeypatch.context() as patch:
        patch.setattr(extractor, "_ENCODING_VERSION", extractor._ENCODING_VERSION - 1)
        assert run_and_count_passes() == 2
    assert [run_and_count_passes(), run_and_count_passes()] == [2, 0]
