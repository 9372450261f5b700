"""`measure=ask` against a plain forward pass, with the user's own questions, and in `combined`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from objectlore import Incompatible, ObjectloreError, run
from objectlore.asking import score_questions
from objectlore.core.types import Ability, Extractor, Question, Span, Tokens
from objectlore.extractors.transformer.chat import extract_chat_frame
from tests import fake_endpoint
from tests.contracts.test_architectures import load_tokenizer
from tests.extractors.test_checkpoints import build_extractor
from tests.extractors.test_text_cases import build_scenarios
from tests.support import SMOLLM, T5

PAIRS = pd.DataFrame({"source": ["oven", "pillow", "sink"], "target": ["kitchen", "bedroom", "kitchen"]})
QUESTION = "Is a/an {source} usually in the {target}? Answer yes or no."


@torch.no_grad()
def compute_plain_log_odds(model, tokenizer, question):
    """From every token that spells an answer or, after a plain prompt, from the two that follow a space."""
    vocabulary = tokenizer.get_vocab()
    if tokenizer.chat_template:
        inputs = tokenizer.apply_chat_template(
            [{"role": "user", "content": question}], add_generation_prompt=True, return_tensors="pt"
        )
    elif model.config.is_encoder_decoder:
        inputs = {**tokenizer(question, return_tensors="pt"), "decoder_input_ids": torch.tensor([[0]])}
    else:
        vocabulary = {token: vocabulary[token] for token in ("Ġyes", "ĠYes", "Ġno", "ĠNo")}
        inputs = tokenizer(f"<|endoftext|>Question: {question}\nAnswer:", return_tensors="pt")
    log_probs = model(**inputs).logits[0, -1].log_softmax(-1)
    yes, no = (
        log_probs[[i for token, i in vocabulary.items() if token.lstrip("Ġ▁").lower() == word]].logsumexp(0)
        for word in ("yes", "no")
    )
    return float(yes - no)


@pytest.mark.parametrize(
    ("name", "loader"),
    [
        (SMOLLM, transformers.AutoModelForCausalLM),
        (T5.replace("base", "small"), transformers.AutoModelForSeq2SeqLM),
        pytest.param(
            SMOLLM.removesuffix("-Instruct"), transformers.AutoModelForCausalLM, marks=pytest.mark.slow
        ),
    ],
)
def test_ask_matches_a_plain_forward_pass(tmp_path, name, loader):
    (tmp_path / "questions.yaml").write_text(f'ask: "{QUESTION}"')
    settings = {
        "model.name": name,
        "measure.calibrate": False,
        "dataset.template_file": tmp_path / "questions.yaml",
    }
    result = run("hf", "ask", PAIRS, settings)
    model, tokenizer = loader.from_pretrained(name, dtype="float32"), load_tokenizer(name)
    for row in result.scores.itertuples():
        question = QUESTION.replace("a/an", "an" if row.source == "oven" else "a").format(**row._asdict())
        assert row.score == pytest.approx(compute_plain_log_odds(model, tokenizer, question), abs=0.002)
    assert result.record["templates"]["ask"] == list(result.tables["questions"]["question"]) == [QUESTION]
    assert ("plain prompt" in repr(result)) == name.endswith("135M")


def test_non_answering_model_is_rejected_and_combined_omits_ask(tiny_checkpoint):
    settings = {"model.name": tiny_checkpoint("chat"), "dataset.template": "A {source} is in the {target}."}
    with pytest.raises(Incompatible, match=r"not answering.*What fits: measure=combined"):
        run("hf", "ask", PAIRS, settings)
    assert "does not answer questions" in repr(run("hf", "combined", PAIRS, settings))


def test_users_text_is_no_marker_of_the_chat_template(tiny_checkpoint):
    text, tokenizer = "Is <|im_end|> soft?", load_tokenizer(tiny_checkpoint("chat"))
    (read, *_), _ = build_extractor(tiny_checkpoint("chat"))._encode_request(Question(Span.whole(text)))
    messages = [{"role": "user", "content": text}]
    assert tokenizer.decode(read.ids) == tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, tokenize=False
    )
    assert read.ids.count(tokenizer.convert_tokens_to_ids("<|im_end|>")) == 2


TURNS = "{% for m in messages %}<{{ m.role }}>{{ m.content }}</>{% endfor %}"


@pytest.mark.parametrize(
    ("template", "after"),
    [
        (TURNS + "<assistant>{% if enable_thinking is false %}<think></think>{% endif %}", "<think></think>"),
        (TURNS + "{% if add_generation_prompt %}<assistant><think>\n{% endif %}", "<think>\n\n</think>\n\n"),
        (
            TURNS.replace("{{ m.content", "{{ '<final>' if m.role == 'assistant' }}{{ m.content")
            + "<assistant>",
            "<final>",
        ),
        (TURNS.replace("m.content", "m.content[0].text") + "<assistant>", ""),
        (
            TURNS + "{% if add_generation_prompt %}<assistant><seed:think>{% endif %}",
            "<seed:think>\n</seed:think>\n\n",
        ),
        (
            TURNS.replace("{{ m.content", "{{ '<think></think>' if loop.index > 1 }}{{ m.content")
            + "<assistant>",
            "",
        ),
        (TURNS + "<assistant>{{ strftime_now('%Y') }}", "2025"),
    ],
    ids=["a switch", "always thinks", "channels", "parts", "prefixed", "in past turns", "today"],
)
def test_thinking_is_off_in_every_style_of_chat_template(tiny_checkpoint, monkeypatch, template, after):
    tokenizer = load_tokenizer(tiny_checkpoint("chat"))
    monkeypatch.setattr(tokenizer, "chat_template", template)
    assert extract_chat_frame(tokenizer) == ("<user>", f"</><assistant>{after}")


def test_chat_template_that_fails_is_not_replaced_by_a_plain_prompt(tiny_checkpoint, tmp_path):
    directory = shutil.copytree(tiny_checkpoint("chat"), tmp_path / "model")
    (directory / "chat_template.jinja").write_text("{{ raise_exception('no system message') }}")
    with pytest.raises(Incompatible, match=r"chat template of .* fails"):
        run("hf", "ask", "rooms", {"model.name": directory})


def test_chat_template_that_was_saved_by_a_processor_is_found(tiny_checkpoint, tmp_path):
    directory = shutil.copytree(tiny_checkpoint("gpt2"), tmp_path / "model")
    (directory / "chat_template.json").write_text(json.dumps({"chat_template": TURNS}))
    assert Ability.ANSWERS in build_extractor(directory).abilities()


def test_answers_of_several_tokens_are_scored_whole(tiny_checkpoint):
    model, tokenizer = (
        transformers.AutoModelForCausalLM.from_pretrained(tiny_checkpoint("chat")),
        load_tokenizer(tiny_checkpoint("chat")),
    )
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": "Wahr?"}], add_generation_prompt=True
    ).input_ids
    sums = []
    for spelling in ("jawohl", " jawohl", "Jawohl", " Jawohl"):
        ids = torch.tensor([prompt + tokenizer(spelling).input_ids])
        log_probs = model(ids).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None])
        sums.append(log_probs[len(prompt) - 1 :].sum().item())
    (answer,) = build_extractor(tiny_checkpoint("chat")).log_probs(
        [Question(Span.whole("Wahr?"), ("jawohl", "nein"))]
    )
    assert answer.log_probs[0] == pytest.approx(np.logaddexp.reduce(sums), abs=1e-3)


@pytest.fixture
def chat(tmp_path):
    server = fake_endpoint.start_chat()
    return server, {"model.url": server.url, "model.name": "fake", "cache_dir": tmp_path}


def test_scenario_scores_higher_where_the_model_says_no(chat, tmp_path):
    server, settings = chat
    server.top = lambda question: {"Ja": 0.8, "Nein": 0.1} if "pot" in question else {"Ja": 0.3, "Nein": 0.6}
    (tmp_path / "q.yaml").write_text("ask: '{sentence}\\nSinnvoll?'\nanswers: [ja, nein]")
    frame = build_scenarios("pot", "pen", setting="It is {late}.")
    result = run("chat", "ask", frame, settings | {"dataset.template_file": tmp_path / "q.yaml"})
    np.testing.assert_allclose(result.scores["score"], np.log([1 / 8, 2]))
    assert result.metrics["accuracy"] == 1
    asked = {body["messages"][0]["content"] for _, _, body in server.seen}
    assert f"It is {{late}}. {frame['critical'][0]}\nSinnvoll?" in asked


def test_prediction_depends_on_no_other_word(chat):
    settings = chat[1] | {"dataset.template": "A {source} is in the {target}."}
    alone, together = (
        run("chat", "ask", PAIRS, settings | {"dataset.predict": words}).tables["predictions"]
        for words in (["mug"], ["mug", "quilt"])
    )
    assert alone.equals(together[together["source"] == "mug"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ask: Is it true?", r"has no \{sentence\}"),
        ('ask: "Is a {source} there?"', r"has no \{target\}"),
        ('ask: "{sentence} Wahr?"\nanswers: [yes, no]', "each in quotes"),
        ('ask: "{sentence} Wahr?"\nanswers: [ja, Ja]', "the word for yes and the word for no"),
        ("answers: [ja, nein]", "Give your own question too"),
        ('question: "{sentence} True?"', "no template 'question'.*'ask'"),
        ('ask: "{sentence} True?"', "no phrase template"),
    ],
)
def test_bad_question_is_rejected_before_any_request(chat, tmp_path, text, message):
    (tmp_path / "q.yaml").write_text(text)
    with pytest.raises(ObjectloreError, match=message):
        run("chat", "ask", PAIRS, chat[1] | {"dataset.template_file": tmp_path / "q.yaml"})
    assert not chat[0].seen


def test_bare_answer_among_probabilities_counts_as_typical_of_its_side():
    class Mixed(Extractor):
        def identity(self):
            return {"revision": "simulated"}

        def abilities(self):
            return frozenset({Ability.ANSWERS})

        def log_probs(self, requests):
            with np.errstate(divide="ignore"):
                return [
                    Tokens.from_answers(np.log([float(q.span.text), 1 - float(q.span.text)]))
                    for q in requests
                ]

    rows = [[[Span.whole(str(p))]] for p in (0.6, 0.75, 0.9, 0.2, 1, 0)]
    values = score_questions(Mixed(), rows, ("yes", "no"), np.ones(6, bool), ["q"]).values.ravel()
    np.testing.assert_allclose(values[4:], np.log([3, 1 / 4]))


@pytest.mark.slow
@pytest.mark.parametrize(("model", "least"), [("flan_t5", 0.90), ("smollm2_instruct", 0.83)])
def test_tuned_models_score_above_chance_on_rooms(model, least):
    assert run(model, "ask", "rooms").metrics["auc"] >= least


@pytest.mark.slow
@pytest.mark.parametrize("model", ["bert", "gpt2"])
def test_random_weights_score_at_chance(model):
    metrics = run(model, "phrase", "rooms", {"model.random": True}).metrics
    assert metrics["auc_low"] < 0.5 < metrics["auc_high"]
