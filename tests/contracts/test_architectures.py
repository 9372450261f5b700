"""Every architecture, against transformers' plain forward pass on one text at a time."""

import contextlib
import functools

import numpy as np
import pytest
import torch
import transformers

from objectlore.core.types import Ability, Cloze, Span
from objectlore.extractors.transformer import Transformer
from tests.support import (
    CAUSAL,
    MASKED,
    count_forward_passes,
    parse_marked_span,
    score_likelihoods,
    score_masked,
)

SPANS = [
    parse_marked_span(text)
    for text in (
        "This is a [toothbrush holder].",
        "This is a [towel].",
        "This is a towel [rack] in the hall.",
        "This is a [towel] rack in the hall.",
        "[Dishwashers] are loud.",
        "After a long day at work, and a longer ride home on the bus, she sat on the [ottoman] and slept.",
    )
]


@functools.cache
def load_tokenizer(directory):
    return transformers.AutoTokenizer.from_pretrained(directory)


def tokenize_span(directory, span):
    tokenizer = load_tokenizer(directory)
    before = tokenizer(span.text[: span.start].rstrip(), add_special_tokens=False).input_ids
    through = tokenizer(span.text[: span.end], add_special_tokens=False).input_ids
    ids = tokenizer(span.text).input_ids
    shift = ids.index(through[0])
    return tokenizer, ids, range(len(before) + shift, len(through) + shift)


def tokenize_for_vectors(directory, span):
    """Like `tokenize_span`, but a causal model's span at position 0 gets the document separator before it."""
    tokenizer, ids, positions = tokenize_span(directory, span)
    if positions.start > 0 or "<|endoftext|>" not in tokenizer.get_added_vocab():
        return tokenizer, ids, positions
    return tokenizer, [tokenizer.convert_tokens_to_ids("<|endoftext|>"), *ids], range(1, positions.stop + 1)


def log_probs(model, ids):
    with torch.no_grad():
        return model(torch.tensor([ids])).logits[0].log_softmax(-1)


def score_first_and_last_token(extractor):
    """For each span, its first and its last token as the filler of its gap."""
    answers = extractor.log_probs([Cloze(span, token) for span in SPANS for token in (0, -1)])
    return np.reshape([answer.log_probs for answer in answers], (len(SPANS), 2))


@pytest.mark.parametrize("family", [*MASKED, *CAUSAL])
def test_vectors(tiny_checkpoint, tmp_path, family):
    model = transformers.AutoModel.from_pretrained(tiny_checkpoint(family))
    poolings = {
        "mean": lambda x: x.mean(0),
        "max": lambda x: x.amax(0),
        "first": lambda x: x[0],
        "last": lambda x: x[-1],
    }
    states = []
    for span in SPANS:
        _, ids, positions = tokenize_for_vectors(tiny_checkpoint(family), span)
        with torch.no_grad():
            layers = model(torch.tensor([ids]), output_hidden_states=True).hidden_states
        states.append([layer[0, positions] for layer in layers])
    for name, pool in poolings.items():
        extractor = Transformer(
            name=str(tiny_checkpoint(family)), cache_dir=tmp_path, pooling=name, batch_tokens=64
        )
        assert extractor.layers() == [0, 1, 2]
        for layer in (0, 1, -1):
            expected = [pool(layer_states[layer]).numpy() for layer_states in states]
            np.testing.assert_allclose(extractor.embed(SPANS, layer), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", CAUSAL)
def test_causal_log_probs(tiny_checkpoint, tmp_path, family):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_checkpoint(family))
    extractor = Transformer(name=str(tiny_checkpoint(family)), cache_dir=tmp_path)
    assert Ability.CAUSAL in extractor.abilities()
    assert Ability.MASKED not in extractor.abilities()
    for span, following, prompted in zip(
        SPANS, score_likelihoods(extractor, SPANS), score_first_and_last_token(extractor), strict=True
    ):
        tokenizer, ids, positions = tokenize_span(tiny_checkpoint(family), span)
        with_bos = log_probs(model, [tokenizer.bos_token_id, *ids])
        np.testing.assert_allclose(following.log_probs, [with_bos[i, ids[i]] for i in positions], atol=1e-4)
        after = log_probs(model, ids)[positions[0] - 1] if positions[0] else with_bos[0]
        np.testing.assert_allclose(prompted, [after[ids[positions[i]]] for i in (0, -1)], atol=1e-4)


@pytest.mark.parametrize("family", MASKED)
def test_masked_log_probs(tiny_checkpoint, tmp_path, family):
    model = transformers.AutoModelForMaskedLM.from_pretrained(tiny_checkpoint(family))
    extractor = Transformer(name=str(tiny_checkpoint(family)), cache_dir=tmp_path)
    assert Ability.MASKED in extractor.abilities()
    together, by_word = score_masked(extractor, SPANS), score_likelihoods(extractor, SPANS)
    clozes = score_first_and_last_token(extractor)
    for n, span in enumerate(SPANS):
        tokenizer, ids, positions = tokenize_span(tiny_checkpoint(family), span)
        mask, words = tokenizer.mask_token_id, tokenizer(span.text).word_ids()

        def read(masked, i, ids=ids, mask=mask):
            return log_probs(model, [mask if j in masked else token for j, token in enumerate(ids)])[
                i, ids[i]
            ]

        np.testing.assert_allclose(together[n].log_probs, [read(positions, i) for i in positions], atol=1e-4)
        rest = [read([j for j in positions if j >= i and words[j] == words[i]], i) for i in positions]
        np.testing.assert_allclose(by_word[n].log_probs, rest, atol=1e-4)
        slot = log_probs(model, [*ids[: positions.start], mask, *ids[positions.stop :]])[positions.start]
        np.testing.assert_allclose(clozes[n], [slot[ids[positions[i]]] for i in (0, -1)], atol=1e-4)


@pytest.mark.parametrize("family", CAUSAL)
def test_each_distinct_prefix_runs_once_but_under_alibi_or_recurrence(tiny_checkpoint, tmp_path, family):
    spans = [Span.whole(f"The cat is in the {room}.") for room in ("kitchen", "office", "garden")]
    extractor = Transformer(name=str(tiny_checkpoint(family)), cache_dir=tmp_path)
    # Each text has 7 tokens and gains a first token. The last token of a scored text need not run.
    for ask, length in (extractor.embed, 8), (functools.partial(score_likelihoods, extractor), 7):
        with count_forward_passes() as counts:
            ask(spans)
        is_plain = family in ("bloom", "mpt", "mamba", "lfm2")
        assert set(counts) == {3 * length if is_plain else 6 + 3 * (length - 6)}


@pytest.mark.parametrize("family", ["gpt2", "qwen3", "gemma2"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.3)])
def test_unread_prefix_runs_once_for_all_batches(tiny_checkpoint, tmp_path, family, dtype, tolerance):
    opening = "After a long day at work, and a longer ride home on the bus, she sat"
    spans = [
        parse_marked_span(f"{opening} {where} the [{what}] and slept.")
        for where in ("on", "by", "under")
        for what in ("sofa", "bed", "floor", "old table")
    ]
    fast, slow = (
        Transformer(
            name=str(tiny_checkpoint(family)), cache_dir=tmp_path, batch_tokens=4, accelerate=on, dtype=dtype
        )
        for on in (True, False)
    )
    with count_forward_passes() as counts:
        vectors = fast.embed(spans)
    assert len(counts) > 4
    assert sum(counts) == 18 + 3 * (2 + 5)
    np.testing.assert_allclose(vectors, slow.embed(spans), atol=tolerance)
    actual, expected = (
        np.hstack([tokens.log_probs for tokens in score_likelihoods(m, spans)]) for m in (fast, slow)
    )
    np.testing.assert_allclose(actual, expected, atol=tolerance)


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_accelerate_can_be_turned_off(tiny_checkpoint, tmp_path, monkeypatch, family):
    fast, slow = (
        Transformer(name=str(tiny_checkpoint(family)), cache_dir=tmp_path, accelerate=on)
        for on in (True, False)
    )
    vectors, scores = fast.embed(SPANS), score_first_and_last_token(fast)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", None, raising=False)
    with count_forward_passes() as counts:
        np.testing.assert_allclose(slow.embed(SPANS), vectors, atol=1e-4)
    sequences = {
        tuple(ids[: at.stop] if family in CAUSAL else ids)
        for _, ids, at in (tokenize_for_vectors(tiny_checkpoint(family), s) for s in SPANS)
    }
    assert sum(counts) == sum(map(len, sequences))
    np.testing.assert_allclose(score_first_and_last_token(slow), scores, atol=1e-4)


def test_single_token_candidates_share_one_masked_sentence(tiny_checkpoint, tmp_path):
    spans = [parse_marked_span(f"The sky is [{colour}].") for colour in ("red", "blue", "green")]
    with count_forward_passes() as counts:
        score_likelihoods(Transformer(name=str(tiny_checkpoint("bert")), cache_dir=tmp_path), spans)
    assert counts == [7]


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_half_precision_stays_close_and_has_its_own_entries(tiny_checkpoint, tmp_path, family):
    full, half = (
        Transformer(name=str(tiny_checkpoint(family)), cache_dir=tmp_path, dtype=dtype).embed(SPANS)
        for dtype in ("float32", "bfloat16")
    )
    assert 1e-4 < np.abs(full - half).max() < 0.3


def test_last_layer_of_a_masked_model_runs_only_where_it_is_read(tiny_checkpoint, tmp_path):
    extractor = Transformer(name=str(tiny_checkpoint("bert")), cache_dir=tmp_path)
    score_likelihoods(extractor, SPANS[:1])
    rows = []
    first, last = (layer.output.dense for layer in extractor._runner._model.bert.encoder.layer)
    with contextlib.ExitStack() as hooks:
        for layer in (first, last):
            hooks.enter_context(
                layer.register_forward_hook(lambda _, inputs, __: rows.append(inputs[0].shape[1]))
            )
        score_likelihoods(extractor, [parse_marked_span("The sky is [red].")])
    assert rows == [7, 1]
