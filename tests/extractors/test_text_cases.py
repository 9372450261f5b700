"""Texts and tokenizers that other tools get wrong."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import transformers

from objectlore import Incompatible, ObjectloreError, run
from objectlore.core.types import Ability, Span
from objectlore.extractors.transformer import Transformer
from objectlore.templates.english import choose_article
from objectlore.templates.template import Template
from tests.support import GPT2, build_tiny_checkpoint, parse_marked_span, score_likelihoods, score_masked

TEMPLATE = {"dataset.template": "A/An {source} is in the {target}."}


@pytest.fixture
def extractor(tiny_checkpoint, cache_dir):
    return lambda family: Transformer(name=str(tiny_checkpoint(family)), cache_dir=cache_dir)


def tokenize_pieces(directory, tokens):
    return transformers.AutoTokenizer.from_pretrained(directory).convert_ids_to_tokens(tokens.ids.tolist())


def run_relation(*sources, targets=("kitchen", "office")):
    return pd.DataFrame({"source": sources, "target": [targets[i % 2] for i in range(len(sources))]})


def build_scenarios(*words, setting=""):
    return pd.DataFrame(
        {
            "item": "one",
            "condition": name,
            "setting": setting,
            "critical": f"I see a {word}.",
            "distinguishing_word": word,
        }
        for name, word in zip(("afforded", "other"), words, strict=True)
    )


@pytest.mark.parametrize(
    ("text", "expected"), [("I eat a [pizza].", ["Ġpizza"]), ("He used his [towel] to dry off.", ["Ġtowel"])]
)
def test_roberta_scores_the_token_with_the_leading_space_and_no_other(
    tiny_checkpoint, extractor, text, expected
):
    assert (
        tokenize_pieces(
            tiny_checkpoint("roberta"), score_masked(extractor("roberta"), [parse_marked_span(text)])[0]
        )
        == expected
    )


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_every_piece_of_a_word_counts(tiny_checkpoint, family):
    model = {"model.name": tiny_checkpoint(family)}
    surprisal = run("hf", "surprisal", build_scenarios("toothbrush", "tooth"), model).scores["score"]
    assert abs(surprisal[0] - surprisal[1]) > 1e-3
    phrase = run(
        "hf", "phrase", run_relation("toothbrush", "tooth"), model | TEMPLATE | {"measure.calibrate": False}
    )
    assert phrase.scores["score"].round(3).nunique() == 4


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("The bed is a [bed]", "The [bed] is a bed"),
        ("Here is a [here].", "[Here] is a here."),
        ("They play hide and she [hid].", "They play [hide] and she hid."),
    ],
)
def test_marked_occurrence_is_used(tiny_checkpoint, tmp_path, text, other):
    bystander = parse_marked_span("This is a [lamp].")
    batch = Transformer(name=str(tiny_checkpoint("bert")), cache_dir=tmp_path / "a").embed(
        [parse_marked_span(text), parse_marked_span(other), bystander]
    )
    alone = Transformer(name=str(tiny_checkpoint("bert")), cache_dir=tmp_path / "b")
    np.testing.assert_allclose(
        batch[[0, 2]], [alone.embed([parse_marked_span(text)])[0], alone.embed([bystander])[0]], atol=1e-5
    )
    assert np.abs(batch[0] - batch[1]).max() > 0.01


def test_template_marks_its_slot_and_not_an_earlier_word():
    span = Template("Here is a/an {source}.", ["source"], "test").fill({"source": "here"})["source"]
    assert (span.text, span.start) == ("Here is a here.", 10)


@pytest.mark.parametrize(("text", "edge"), [("I eat a pi[zza].", "starts"), ("I eat a [piz]za.", "ends")])
def test_span_inside_a_token_is_rejected(extractor, text, edge):
    with pytest.raises(ObjectloreError, match=f"{edge} inside a token"):
        extractor("gpt2").embed([parse_marked_span(text)])


def test_punctuation_may_share_a_token_with_the_span(extractor):
    assert np.isfinite(extractor("gpt2").embed([parse_marked_span("This is a [mouse (animal)].")])).all()


def test_first_word_has_a_real_surprisal(cache_dir):
    (tokens,) = score_likelihoods(
        Transformer(name=GPT2, cache_dir=cache_dir), [parse_marked_span("[Towels] are soft.")]
    )
    assert len(tokens.ids) == 3
    assert (tokens.log_probs < -1).all()


def test_exactly_one_bos_whether_or_not_the_tokenizer_adds_it(extractor, tmp_path):
    directory = build_tiny_checkpoint("gpt2", tmp_path / "model", add_bos_token=True)
    assert transformers.AutoTokenizer.from_pretrained(directory)("Towels").input_ids[0] == 50256
    spans = [parse_marked_span("[Towels] are soft."), parse_marked_span("Towels are [soft].")]
    results = score_likelihoods(Transformer(name=str(directory), cache_dir=tmp_path), spans)
    for with_bos, without in zip(results, score_likelihoods(extractor("gpt2"), spans), strict=True):
        np.testing.assert_allclose(with_bos.log_probs, without.log_probs, atol=1e-5)


@pytest.mark.parametrize("family", ["gpt2", "bloom"])
def test_left_padding_changes_nothing(tmp_path, family):
    directory = build_tiny_checkpoint(
        family, tmp_path / "model", padding_side="left", pad_token="<|endoftext|>"
    )
    spans = [
        parse_marked_span("A [cup]."),
        parse_marked_span("Yesterday, after a long walk through the town, I bought a [cup]."),
    ]
    alone, beside = (Transformer(name=str(directory), cache_dir=tmp_path / name) for name in "ab")
    np.testing.assert_allclose(alone.embed(spans[:1])[0], beside.embed(spans)[0], atol=1e-5)
    np.testing.assert_allclose(
        score_likelihoods(alone, spans[:1])[0].log_probs,
        score_likelihoods(beside, spans)[0].log_probs,
        atol=1e-5,
    )


@pytest.mark.slow
def test_lone_sentencepiece_space_is_counted_once(tiny_checkpoint, extractor):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_checkpoint("xlm-roberta"))
    word = "rope"
    assert tokenizer.tokenize(word)[0] == "▁"
    spans = [parse_marked_span(f"I see the [{word}] here."), parse_marked_span(f"I see [the] {word} here.")]
    word_tokens, before = score_masked(extractor("xlm-roberta"), spans)
    assert (len(word_tokens.ids), len(before.ids)) == (len(tokenizer.tokenize(word)), 1)
    with pytest.raises(ObjectloreError, match="is a space"):
        run(
            "hf",
            "masked_target",
            run_relation("pot", "pen", targets=(word, "office")),
            {"model.name": tiny_checkpoint("xlm-roberta")} | TEMPLATE,
        )


@pytest.mark.parametrize("family", ["bert", "gpt2", "roberta", "xlm-roberta"])
def test_special_tokens_slots_and_interpolations_stay_text(tiny_checkpoint, extractor, family):
    words = ["[MASK]", "<mask>", "</s>", "<|endoftext|>", "{x}", "${env:HOME}"]
    special = set(transformers.AutoTokenizer.from_pretrained(tiny_checkpoint(family)).all_special_ids)
    model = extractor(family)
    spans = [parse_marked_span(f"I see a [{word}] here.") for word in words]
    for tokens in score_likelihoods(model, spans) if family == "gpt2" else score_masked(model, spans):
        assert len(tokens.ids) > 1
        assert not special & set(tokens.ids.tolist())
    result = run("hf", "cosine", run_relation(*words), {"model.name": tiny_checkpoint(family)})
    assert set(result.scores["source"]) == set(words)


@pytest.mark.parametrize(
    "measure", ["cosine", "masked_target", "masked_source", "phrase", "svm", "ridge", "combined"]
)
def test_unknown_word_is_named_and_left_out(tiny_checkpoint, measure):
    result = run(
        "hf",
        measure,
        run_relation("pot", "pen", "pan", "desk", "🪥"),
        {"model.name": tiny_checkpoint("bert")} | TEMPLATE,
    )
    assert result.metrics["coverage"] == 0.8
    assert "🪥" in repr(result)
    assert "🪥" not in set(result.scores["source"])


def test_unknown_concept_is_named_and_left_out(tiny_checkpoint):
    result = run("hf", "surprisal", build_scenarios("pot", "🪥"), {"model.name": tiny_checkpoint("bert")})
    assert (result.metrics["coverage"], result.record["left_out"]) == (0.5, ["item one (other)"])


@pytest.mark.parametrize(
    "phrase",
    [
        "an hour",
        "a unicorn",
        "an x-ray",
        "a utensil",
        "an umbrella",
        "a xylophone",
        "an urn",
        "a ukulele",
        "a one-way street",
        "an onion",
        "a dvd player",
        "an mp3 player",
        "a t-shirt",
        "an unidentified object",
        "a european",
        "a hat",
        "an 8-ball",
        "a uniform",
        "a usb stick",
        "an oven",
    ],
)
def test_articles(phrase):
    expected, word = phrase.split(" ", 1)
    assert choose_article(word) == expected


@pytest.mark.parametrize(("family", "measure"), [("bert", "masked_target"), ("gpt2", "next_target")])
def test_targets_with_one_first_token_are_rejected(tiny_checkpoint, family, measure):
    rooms = run_relation("sofa", "lamp", targets=("living room", "living area"))
    with pytest.raises(ObjectloreError, match=r"'living area', 'living room' share.*phrase"):
        run("hf", measure, rooms, {"model.name": tiny_checkpoint(family)} | TEMPLATE)


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_text_past_the_context_is_rejected_by_item(tiny_checkpoint, family):
    with pytest.raises(ObjectloreError, match=r"item 'one' \(afforded\) has \d+ tokens"):
        run(
            "hf",
            "surprisal",
            build_scenarios("pot", "pen", setting="So long. " * 400),
            {"model.name": tiny_checkpoint(family)},
        )


def test_roberta_reads_exactly_its_context(extractor):
    assert np.isfinite(extractor("roberta").embed([Span.whole("a" + " a" * 509)])).all()
    with pytest.raises(ObjectloreError, match="513 tokens"):
        extractor("roberta").embed([Span.whole("a" + " a" * 510)])


@pytest.mark.parametrize("claims_a_head", [False, True])
def test_checkpoint_with_no_head_gives_only_vectors(tmp_path, claims_a_head):
    directory = build_tiny_checkpoint("bert", tmp_path / "model", loader=transformers.AutoModel)
    if claims_a_head:
        config = json.loads((directory / "config.json").read_text())
        (directory / "config.json").write_text(json.dumps(config | {"architectures": ["BertForMaskedLM"]}))
    with pytest.raises(Incompatible, match="head"):
        run("hf", "masked_target", "rooms", {"model.name": directory})
    assert run("hf", "cosine", "rooms", {"model.name": directory}).metrics["coverage"] == 1


def test_classifier_with_tied_embeddings_is_no_language_model(tmp_path):
    directory = build_tiny_checkpoint(
        "gpt2", tmp_path / "model", loader=transformers.AutoModelForSequenceClassification
    )
    assert Ability.CAUSAL not in Transformer(name=str(directory), cache_dir=tmp_path).abilities()


def test_missing_layers_are_rejected(tiny_checkpoint, tmp_path):
    directory = shutil.copytree(tiny_checkpoint("bert"), tmp_path / "model")
    config = json.loads((directory / "config.json").read_text())
    (directory / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    with pytest.raises(ObjectloreError, match="would be random"):
        run("hf", "cosine", "rooms", {"model.name": directory})


@pytest.mark.parametrize("family", ["whisper", "blip", "blip-2"])
def test_model_that_needs_audio_or_images_is_rejected_by_name(tmp_path, family):
    transformers.AutoConfig.for_model(family).save_pretrained(tmp_path)
    with pytest.raises(Incompatible, match=rf"\({family}\) is not a model that reads text alone"):
        run("hf", "cosine", "rooms", {"model.name": tmp_path})
