"""`score_words`, against the published reference and plain forward passes."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

import objectlore
from tests import fake_endpoint
from tests.support import XLMR


def test_gpt2_matches_the_reference(shared):
    reference = pd.read_csv(shared / "reference/word-surprisal.csv", keep_default_na=False)
    text = " ".join(reference["word"])
    words = objectlore.load("gpt2").score_words(text)
    assert list(words) == ["text", "word", "start", "end", "log_prob"]
    assert (
        list(words["word"])
        == list(reference["word"])
        == [text[a:b] for a, b in words[["start", "end"]].to_numpy()]
    )
    np.testing.assert_allclose(-words["log_prob"], reference["corrected"], atol=0.003)


def test_sentencepiece_matches_a_plain_forward_pass():
    """Its first word starts with the mark too, so the tokens with the mark are that word's alternatives."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(XLMR)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=len(tokenizer), initializer_range=1.0, **sizes)
    )
    text = "Unwashed colanders, 12 glasses (ʘ) drip."
    ids = tokenizer(text).input_ids[:-1]
    pieces = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    boundary = [token for token, piece in enumerate(pieces) if piece[0] == "▁"] + [tokenizer.eos_token_id]
    with torch.no_grad():
        rows = model(torch.tensor([ids])).logits[0].double().log_softmax(-1)
    boundaries = rows[:, boundary].logsumexp(-1)
    starts = [i for i, token in enumerate(ids) if pieces[token][0] == "▁"] + [len(ids)]
    expected = [
        sum(rows[i - 1, ids[i]] for i in range(start, end)) + boundaries[end - 1] - boundaries[start - 1]
        for start, end in pairwise(starts)
    ]
    words = objectlore.load(model, tokenizer=tokenizer).score_words(text)
    assert list(words["word"]) == text.split()
    np.testing.assert_allclose(words["log_prob"], expected, atol=1e-3)


def test_a_context_changes_no_words_score_and_other_whitespace_separates_words():
    model = objectlore.load("gpt2")
    whole = model.score_words("She filled the glass.  It broke.\n\nThe end ")
    assert list(whole["word"]) == ["She", "filled", "the", "glass.", "It", "broke.", "The", "end"]
    assert (whole["log_prob"] < 0).all()
    continued = model.score_words(["the glass.", "the cup."], given="She filled")
    np.testing.assert_allclose(continued["log_prob"][:2], whole["log_prob"][2:4], atol=1e-3)
    assert list(continued["text"]) == [0, 0, 1, 1]
    assert model.score_words([]).empty


def test_masked_model_gives_each_words_pseudo_log_likelihood(tiny_checkpoint):
    checkpoint = tiny_checkpoint("bert")
    network = transformers.AutoModelForMaskedLM.from_pretrained(checkpoint)
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    encoded = tokenizer(text := "A colander drains spaghetti")
    expected = np.zeros(4)
    for position, word in list(enumerate(word_ids := encoded.word_ids()))[1:-1]:
        ids = torch.tensor([encoded.input_ids])
        ids[0, position : len(word_ids) - word_ids[::-1].index(word)] = tokenizer.mask_token_id
        with torch.no_grad():
            expected[word] += (
                network(ids).logits[0, position].log_softmax(-1)[encoded.input_ids[position]].item()
            )
    words = objectlore.load(checkpoint).score_words([text, "an 🪓"])
    np.testing.assert_allclose(words["log_prob"], [*expected, np.nan, np.nan], atol=1e-4)
    assert list(words["word"]) == [*text.split(), "an", "🪓"]


def test_a_server_gives_no_uncorrected_scores(tiny_checkpoint):
    model = objectlore.load("endpoint", url=fake_endpoint.start(tiny_checkpoint("gpt2")).url, name="tiny")
    with pytest.raises(objectlore.Incompatible, match="that a word ends"):
        model.score_words("A kettle boils.")
