"""The measures on choices, against plain forward passes and scripted servers."""

import math
import re

import numpy as np
import pandas as pd
import pytest
import transformers

from objectlore import Incompatible, ObjectloreError, run
from tests import fake_endpoint
from tests.choices.support import QUIZ, build_wide_frame, compute_causal_log_probs, run_checkpoint

# Model-written, in the format of EWoK.
EWOK = pd.DataFrame(
    [
        ("material", "glass", "rubber", "It is glass.", "It is rubber.", "It shatters.", "It bounces."),
        ("material", "glass", "rubber", "Ali drops a vase.", "Ali drops a ball.", "It breaks.", "It rolls."),
        (
            "spatial",
            "above",
            "below",
            "The cup is above Mo.",
            "The cup is below Mo.",
            "Mo looks up.",
            "Mo looks down.",
        ),
        ("spatial", "near", "far", "Chao sees it.", "Chao sees it.", "It is near.", "It is far away."),
        ("physical", "hot", "cold", "The pan is hot.", "The pan is cold.", "Ice melts in it.", "Ice lasts."),
    ],
    columns=["Domain", "ConceptA", "ConceptB", "Context1", "Context2", "Target1", "Target2"],
)


@pytest.fixture(scope="module")
def compute_bits(tiny_checkpoint):
    """Each token's surprisal in a continuation, by a plain forward pass."""
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_checkpoint("gpt2"))
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_checkpoint("gpt2"))

    def compute_token_bits(context, text, bos=True):
        ids = tokenizer(f"{context} {text}").input_ids
        scored_count = len(ids) - len(tokenizer(context).input_ids)
        return -compute_causal_log_probs(
            model, [tokenizer.bos_token_id] * bos + ids, scored_count
        ) / math.log(2)

    return compute_token_bits


@pytest.mark.parametrize("normalization", ["none", "tokens", "characters", "pmi"])
def test_normalizations_match_a_plain_loop_for_choices_and_minimal_pairs(
    normalization, tiny_checkpoint, compute_bits
):
    def compute_score(context, choice, kind):
        bits = compute_bits(context, choice)
        divisor = {"tokens": len(bits), "characters": len(choice)}.get(kind, 1)
        return bits.sum() / divisor - (compute_bits("", choice).sum() if kind == "pmi" else 0)

    def compute_accuracy(kind):
        return np.mean(
            [
                np.argmin([compute_score(text, c, kind) for c in choices]) == label
                for text, choices, label in QUIZ
            ]
        )

    settings = {"measure.normalization": normalization}
    result = run_checkpoint(tiny_checkpoint("gpt2"), build_wide_frame(), settings)
    expected = [
        compute_score(context, choice, normalization) for context, choices, _ in QUIZ for choice in choices
    ]
    np.testing.assert_allclose(result.scores["score"], expected, atol=1e-3)
    assert result.metrics["accuracy"] == pytest.approx(compute_accuracy(normalization))
    assert result.metrics["accuracy_normalized"] == pytest.approx(compute_accuracy("characters"))

    pairs = pd.DataFrame(
        {"setting": text, "sentence_bad": c[0], "sentence_good": c[1]} for text, c, _ in QUIZ
    )
    scores = run_checkpoint(tiny_checkpoint("gpt2"), pairs, settings, dataset="scenarios").scores
    np.testing.assert_allclose(scores["score"], np.take(expected, [0, 1, 3, 4, 5, 6]), atol=1e-3)


def test_pmi_without_a_context_is_refused(tiny_checkpoint):
    with pytest.raises(Incompatible, match="pmi needs a context"):
        run_checkpoint(
            tiny_checkpoint("gpt2"), build_wide_frame().assign(context=""), {"measure.normalization": "pmi"}
        )


def test_ewok_matches_a_plain_loop(tiny_checkpoint, compute_bits):
    def compute_half_score(target, matching, other):
        difference = compute_bits(other, target, False).sum() - compute_bits(matching, target, False).sum()
        return (np.sign(difference) + 1) / 4

    expected = pd.Series(
        compute_half_score(row.Target1, row.Context1, row.Context2)
        + compute_half_score(row.Target2, row.Context2, row.Context1)
        for row in EWOK.itertuples()
    )
    result = run_checkpoint(tiny_checkpoint("gpt2"), EWOK, {"model.bos": ""}, dataset="ewok")
    np.testing.assert_array_equal(result.evaluation.units.to_numpy().reshape(-1, 2).mean(axis=1), expected)
    assert result.metrics["accuracy"] == pytest.approx(expected.mean())
    assert result.metrics["group/spatial/accuracy"] == pytest.approx(expected[2:4].mean())
    assert result.metrics["identical_items"] == 2
    assert sorted(result.tables["related"].groupby("key").size()) == [2, 2, 2, 4]
    sample = run_checkpoint(tiny_checkpoint("gpt2"), EWOK, {"dataset.sample": 3}, dataset="ewok")
    assert sample.scores["item"].str[0].value_counts().tolist() == [4, 4, 4]


def test_an_item_with_an_unreadable_choice_is_left_out_whole(tiny_checkpoint):
    frame = build_wide_frame().replace("None", "a 🪓")
    result = run_checkpoint(tiny_checkpoint("bert"), frame)
    assert result.record["left_out"] == ["item 1"]
    assert result.metrics["coverage"] == pytest.approx(2 / 3)
    assert set(result.scores["item"]) == {"2", "3"}
    with pytest.raises(ObjectloreError, match="can only tie"):
        run_checkpoint(tiny_checkpoint("bert"), frame.assign(A="paris", B="Paris", C="", label="B"))


def ask_server(top, fields=None, settings=None):
    server = fake_endpoint.start_chat(top)
    server.fields = fields or {}
    model_settings = {"model.url": server.url, "model.name": "scripted", "dataset.path": build_wide_frame()}
    return run("chat", "ask", "choices", model_settings | (settings or {}))


@pytest.mark.parametrize("fields", [{}, {"logprobs": "ignored"}])
def test_accuracy_equals_chance_under_a_preference_for_a_letter(fields):
    result = ask_server(lambda question: {"A": 0.61, "B": 0.23, "C": 0.11, "I": 0.01}, fields)
    assert result.metrics["accuracy"] == pytest.approx(result.metrics["accuracy_chance"])
    assert (result.scores.groupby("item")["score"].nunique() == 1).all()


@pytest.mark.parametrize(("fields", "bias"), [({}, 20), ({"logprobs": "ignored"}, 1)])
def test_accuracy_is_one_despite_a_stronger_preference_for_a_letter(fields, bias):
    correct_choices = {choices[label] for _, choices, label in QUIZ}

    def build_top_tokens(question):
        options = dict(re.findall(r"^([A-Z])\. (.*)$", question, re.MULTILINE)) or {"A": ""}
        weights = {
            key: (2 if text in correct_choices else 1) * (bias if key == "A" else 1)
            for key, text in options.items()
        }
        return {key: weight / sum(weights.values()) for key, weight in weights.items()}

    assert ask_server(build_top_tokens, fields).metrics["accuracy"] == 1


@pytest.mark.parametrize("reply", ["Sorry", "A knife"])
def test_a_server_that_gives_no_letter_is_refused(reply):
    with pytest.raises(Incompatible, match="not answering"):
        ask_server(lambda question: {reply: 0.9}, {"logprobs": "ignored"})


def test_each_question_of_a_template_file_is_asked_and_reported(tmp_path):
    (path := tmp_path / "questions.yaml").write_text(
        'ask: ["{context}\\n{choices}", "Pick:\\n{choices}\\n{context}"]'
    )
    result = ask_server(lambda question: {"A": 0.5, "B": 0.4}, settings={"dataset.template_file": path})
    assert list(result.tables["templates"]["template"]) == result.record["templates_used"]["ask"]
    assert len(result.tables["templates"]) == 2
