"""The sentences that reach a model: articles, underscores, line breaks and the user's own template."""

import numpy as np
import pandas as pd
import pytest

import objectlore
from objectlore import Incompatible, run
from objectlore.extractors.transformer import Transformer
from objectlore.templates.english import choose_article
from objectlore.word_frequency import get_word_frequencies

PHRASES = """
    an FM radio, a UV lamp, an HDMI cable, an fm radio, a uv lamp, an hdmi cable, a USB stick, a UFO, a URL,
    an LED, an LCD screen, an MRI scanner, an SUV, an MP3 player, an RFID tag, an SSD, an X-ray, an F-16,
    an M&M, an L-bracket, a U-bolt, a T-shirt, a DVD, an ATM, an EU plug, an SOS signal, an fMRI scanner,
    a SIM card, a NASA probe, a LEGO brick, a HEPA filter, a SOFA, a HAT, an URN, an UMBRELLA, a UNIT,
    an umbrella, a ukulele, a unicycle, an uninvited guest, a unidirectional valve, a one-way valve, an onion,
    an hour, a ewe, a sphere, a shrub, a screw, a schnauzer, a squid, a llama, a rhino, a fjord, a xylophone,
    a lyre, a smörgåsbord, an éclair, an 8-ball, an 11-inch pan, an 18th hole, a 110-volt plug, a Mr. Coffee,
    a s'more, a Rwandan basket, an MIT hoodie, an SI unit, an LA map, a RAM stick, an o'clock bell
"""


@pytest.fixture
def scored_texts(monkeypatch):
    """Collects the text of each span and request that a transformer receives."""
    texts, embed, log_probs = [], Transformer.embed, Transformer.log_probs

    def record_spans(self, spans, layer=-1):
        texts.extend(span.text for span in spans)
        return embed(self, spans, layer)

    def record_requests(self, requests):
        texts.extend(request.span.text for request in requests)
        return log_probs(self, requests)

    monkeypatch.setattr(Transformer, "embed", record_spans)
    monkeypatch.setattr(Transformer, "log_probs", record_requests)
    return texts


def test_article_follows_the_first_sound():
    expected = [phrase.strip() for phrase in PHRASES.split(",")]
    nouns = [phrase.partition(" ")[2] for phrase in expected]
    assert [f"{choose_article(noun)} {noun}" for noun in nouns] == expected


def test_embed_and_rank_agree_with_plurals(tiny_checkpoint, scored_texts):
    model = objectlore.load(tiny_checkpoint("gpt2"))
    model.embed("scissors")
    model.rank("scissors", ["office", "garden"], "A/An {source} is in the {target}.", ["cup", "hat"])
    assert {"These are scissors.", "The scissors are in the office."} <= set(scored_texts)
    assert not [text for text in scored_texts if "a scissors" in text.lower()]


def test_own_relation_agrees_and_the_papers_relations_do_not(tiny_checkpoint, scored_texts):
    settings = {"model.name": tiny_checkpoint("gpt2")}
    table = pd.DataFrame({"source": ["scissors", "pot"], "target": ["office", "kitchen"]})
    run("hf", "cosine", table, settings)
    run("hf", "cosine", "rooms", settings)
    assert {"These are scissors.", "This is a toothpaste."} <= set(scored_texts)
    assert "This is a scissors." not in scored_texts
    run("hf", "cosine", table, settings, experiment="henlein2022")
    assert "This is a scissors." in scored_texts


@pytest.mark.parametrize("measure", ["phrase", "combined"])
def test_underscores_are_spaces_in_sentences_and_stay_in_results(tiny_checkpoint, scored_texts, measure):
    table = pd.DataFrame(
        {"source": ["coffee_table", "frying_pan", "sofa", "pot"], "target": ["living_room", "kitchen"] * 2}
    )
    settings = {
        "model.name": tiny_checkpoint("gpt2"),
        "dataset.template": "A/An {source} is in the {target}.",
    }
    scores = run("hf", measure, table, settings).scores
    assert "A coffee table is in the living room." in scored_texts
    assert "_" not in "".join(scored_texts)
    assert (set(scores["source"]), set(scores["target"])) == (set(table["source"]), set(table["target"]))


def test_underscores_do_not_change_a_frequency():
    assert get_word_frequencies(["coffee_table"], "en", zipf=True) == get_word_frequencies(
        ["coffee table"], "en", zipf=True
    )


def test_line_break_in_a_template_is_kept(tiny_checkpoint, scored_texts):
    objectlore.load(tiny_checkpoint("gpt2")).rank(
        "pot", ["a", "b"], "Q: Where is a/an {source}?\nA: {target}", ["x", "y"]
    )
    assert "Q: Where is a pot?\nA: b" in scored_texts


@pytest.mark.parametrize("settings", [{}, {"dataset.template": "Any {source} gets {target}"}])
def test_ask_on_a_suite_table_uses_the_given_template(tiny_checkpoint, scored_texts, monkeypatch, settings):
    monkeypatch.setattr("objectlore.asking.validate_answering", lambda *_: None)  # the weights are random
    result = run("hf", "ask", "uses", {"model.name": tiny_checkpoint("chat"), "dataset.sample": 4} | settings)
    assert all(text.startswith("Is the following sentence plausible?") for text in scored_texts)
    uses_given_template = ['"Any ' in text for text in scored_texts]
    assert set(uses_given_template) == {bool(settings)}
    assert ("Any {source}" in result.tables["questions"]["question"][0]) == bool(settings)


def test_given_template_never_falls_back_to_the_bundled_prompt(tiny_checkpoint):
    settings = {"model.name": tiny_checkpoint("gpt2"), "dataset.template": "The {target} has a/an {source}"}
    assert np.isfinite(run("hf", "next_source", "rooms", settings).metrics["auc"])
    with pytest.raises(Incompatible, match="no next_target template"):
        run("hf", "next_target", "rooms", settings)


@pytest.mark.parametrize("dataset", ["uses", "traits"])
def test_masked_model_reads_a_predicate_token_by_token(tiny_checkpoint, dataset):
    settings = {"model.name": tiny_checkpoint("bert"), "dataset.sample": 4, "measure.calibrate": False}
    default, source_only, both = (
        run("hf", "phrase", dataset, settings | mask_setting).scores["score"]
        for mask_setting in (
            {},
            {"dataset.mask_whole": ["source"]},
            {"dataset.mask_whole": ["source", "target"]},
        )
    )
    assert default.equals(source_only)
    assert not np.allclose(default, both, atol=1e-3)
