"""`model=chat` against a fake that knows the answers, and against llama.cpp's server."""

import logging
import math
import random
import shutil
import time

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from objectlore import Incompatible, ObjectloreError, run
from objectlore.extractors.server import base
from objectlore.extractors.server.replies import compute_answer_log_probs, read_reply
from tests import fake_endpoint
from tests.gguf_export import write_gguf
from tests.support import SMOLLM, start_real_server

HOMES = {f"{name}{i}": room for name, room in (("pan", "kitchen"), ("rake", "shed")) for i in range(4)}
TABLE = pd.DataFrame(HOMES.items(), columns=["source", "target"])


def make_informed_reply(question):
    is_true = any(source in question and target in question for source, target in HOMES.items())
    yes = 0.2 + 0.4 * is_true + random.Random(question).uniform(0, 0.05)
    return {"Yes": yes - 0.1, " yes": 0.1, "No": 0.9 - yes, "Maybe": 0.05}


@pytest.fixture
def server():
    return fake_endpoint.start_chat(make_informed_reply)


@pytest.fixture
def ask(server, tmp_path):
    def run_ask(measure="ask", **settings):
        defaults = {
            "model.url": server.url,
            "model.name": "fake",
            "cache_dir": tmp_path,
            "dataset.permutations": 50,
        }
        defaults["dataset.template"] = "A {source} is in the {target}."
        return run(
            "chat", measure, TABLE, defaults | {key.replace("__", "."): settings[key] for key in settings}
        )

    return run_ask


def test_score_is_the_log_odds_over_all_spellings(server, ask):
    result = ask(measure__calibrate=False, dataset__templates={"ask": "{source} in {target}?"})
    tops = [
        make_informed_reply(f"{row.source.title()} in {row.target}?") for row in result.scores.itertuples()
    ]
    expected = [math.log((top["Yes"] + top[" yes"]) / top["No"]) for top in tops]
    np.testing.assert_allclose(result.scores["score"], expected, atol=1e-9)
    assert result.metrics["neither"] == pytest.approx(0.1)
    sent = {"logprobs": True, "top_logprobs": 20, "max_tokens": 1, "model": "fake"}
    last_question = server.seen[-2][2]  # then it checks that the model is still the same
    assert last_question.items() >= sent.items()
    assert last_question["chat_template_kwargs"]["enable_thinking"] is False


def test_replies_are_cached_until_the_model_changes(server, ask):
    first, count = ask(), len(server.seen)
    assert ask("combined").metrics["auc"] == first.metrics["auc"]
    assert len(server.seen) == count + 1
    server.top = fake_endpoint.make_arbitrary_reply
    assert ask().record["model"]["revision"] != first.record["model"]["revision"]
    assert len(server.seen) == 2 * count + 1


def test_it_survives_429_a_timeout_and_a_reply_without_probabilities(server, ask, tmp_path):
    expected = ask(cache_dir=tmp_path / "other").scores
    server.script = [
        lambda reply: None,
        lambda reply: (429, {"Retry-After": "0"}, "slow down"),
        lambda reply: time.sleep(1),
        lambda reply: None,
        lambda reply: reply["choices"][0].update(logprobs=None),
    ]
    assert ask(model__timeout=0.5).scores.equals(expected)
    assert not server.script


@pytest.mark.parametrize("treatment", ["ignored", "refused"])
def test_server_with_no_probabilities_scores_by_its_answer(server, ask, treatment):
    server.fields = {"logprobs": treatment}
    result = ask(measure__calibrate=False)
    assert result.scores["score"].equals(result.scores["gold"])
    assert "each answer counts as 1 or 0" in repr(result)
    assert "chat_template_kwargs" in server.seen[-1][2]


def test_fields_that_the_server_refuses_are_left_out(server, ask):
    server.fields = {"chat_template_kwargs": "refused", "max_tokens": "refused"}
    with pytest.raises(ObjectloreError, match="400 for the test question: unknown field max_tokens"):
        ask()
    assert ask(model__fields={"max_tokens": None, "max_completion_tokens": 1}).metrics["auc"] == 1
    assert {"logprobs", "reasoning_effort", "max_completion_tokens"} < server.seen[-1][2].keys()


@pytest.mark.parametrize("probabilities", [True, False])
def test_replies_with_neither_answer_are_counted_as_undecided(server, ask, probabilities):
    def make_evasive_reply(question):
        declines = "rake3" in question or ("pan0" in question and "shed" in question)
        return {"Nobody": 0.7, "Not": 0.2} if declines else make_informed_reply(question)

    server.top, server.fields = make_evasive_reply, {} if probabilities else {"logprobs": "ignored"}
    result = ask()
    assert result.record["left_out"] == ["rake3"]
    assert result.metrics["auc"] == 1
    assert result.metrics["neither"] == pytest.approx((3 + 13 * 0.1 * probabilities) / 16)
    assert "9 of 48 replies hold neither answer" in repr(result)


def test_model_that_does_not_answer_is_rejected_after_a_few_requests(server, tmp_path):
    server.top = lambda question: {"<think>": 0.99, "Yes": 0.001}
    with pytest.raises(Incompatible, match=r"not answering: 99\.\d% of its probability") as caught:
        run("chat", "ask", "rooms", {"model.url": server.url, "model.name": "fake", "cache_dir": tmp_path})
    assert "What fits" not in str(caught.value)
    assert len(server.seen) < 30


def test_model_that_mostly_gives_neither_answer_is_rejected(server, ask):
    server.top = lambda question: make_informed_reply(question) if "plausible" in question else {"It": 0.9}
    with pytest.raises(Incompatible, match="32 of 48 replies hold neither answer"):
        ask()


def test_another_model_under_the_same_name_is_noticed_without_probabilities(server, ask):
    server.fields = {"logprobs": "ignored"}
    first = ask()
    server.top = lambda question: {"No": 0.9} if make_informed_reply(question)["No"] < 0.5 else {"Yes": 0.9}
    assert (first.metrics["auc"], ask().metrics["auc"]) == (1, 0)


def test_many_requests_are_announced_before_they_are_sent(server, ask, caplog, monkeypatch):
    monkeypatch.setattr(base, "_ANNOUNCED_REQUESTS", 24)
    with caplog.at_level(logging.WARNING):
        ask(dataset__templates={"ask": [f"{{sentence}} {end}?" for end in "abcd"]})
    (record,) = caplog.records
    assert "40 requests" in record.getMessage()
    assert len(server.seen) == 1 + (24 + 1) + (40 + 1)  # with the test question


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Yes**, it is.", 0),
        (" no", 1),
        ("Answer: NO.", 1),
        ("The answer is _yes_", 0),
        ("<think>Yes?</think>\nNo", 1),
    ]
    + [(text, None) for text in ("Nobody knows.", "Yesterday", "Yes/No: No", "", None, "<think>Yes")],
)
def test_bare_answer_is_its_first_word(text, expected):
    values = compute_answer_log_probs(
        read_reply({"choices": [{"message": {"content": text}}]}, "q"), ("yes", "no")
    )
    assert list(np.exp(values)) == [i == expected for i in range(2)]


def build_top_tokens_reply(*positions):
    """A reply whose tokens have these likeliest ones. One that is no whole character is given as bytes."""
    content = [
        {
            "top_logprobs": [
                {"token": str(t), "bytes": list(t) if type(t) is bytes else None, "logprob": math.log(p)}
                for t, p in top.items()
            ]
        }
        for top in positions
    ]
    choice = {"message": {"content": [{"type": "text", "text": "…"}]}, "logprobs": {"content": content}}
    return {"choices": [choice]}


@pytest.mark.parametrize(
    ("positions", "answers", "expected"),
    [
        ([{"Yes": 0.5, "Y": 0.2, "It": 0.1, "So": 0.05, "A": 0.01}], ("yes", "no"), [0.5, 0.01]),
        ([{"Yes": 1.0}], ("yes", "no"), [1, 1e-9]),
        ([{"O": 0.9, "Non": 0.07, "N": 0.01}], ("oui", "non"), [0.9, 0.07]),
        ([{"不": 0.6, "是": 0.3}], ("是", "不是"), [0.3, 0.6]),
        ([{"否".encode()[:2]: 0.6, "是": 0.3}], ("是", "否"), [0.3, 0.6]),
        ([{"**": 0.8, "Yes": 0.1}, {"No": 0.5, "Yes": 0.25}, {"No": 1.0}], ("yes", "no"), [0.3, 0.4]),
    ],
    ids=["unlisted", "certain", "split", "unspaced", "bytes", "markup"],
)
def test_answers_among_the_top_tokens(positions, answers, expected):
    np.testing.assert_allclose(
        np.exp(compute_answer_log_probs(read_reply(build_top_tokens_reply(*positions), "q"), answers)),
        expected,
    )


def test_model_that_answers_in_bold_is_asked_for_more_tokens(server, ask):
    def make_bold_reply(reply):
        body = server.seen[-1][2]
        positions = [{"**": 0.99}, make_informed_reply(body["messages"][0]["content"])]
        reply.update(build_top_tokens_reply(*positions[: body["max_tokens"]]))

    server.script = [make_bold_reply] * 200
    assert ask(model__workers=1).metrics["auc"] == 1


def test_error_that_comes_with_200_is_shown(server, ask):
    server.script = [lambda reply: (200, {}, '{"error": {"message": "out of credit"}}')]
    with pytest.raises(ObjectloreError, match="out of credit"):
        ask()


@pytest.mark.parametrize("reply", [{"error": "x"}, [], {"choices": [{"text": "Yes"}]}])
def test_reply_that_is_no_chat_completion(reply):
    with pytest.raises(ObjectloreError, match="not a chat completion"):
        read_reply(reply, "q")


@pytest.mark.slow
def test_llama_cpp_orders_the_pairs_as_the_local_model_does(require_resource, tmp_path):
    program = require_resource(shutil.which("llama-server"), "llama.cpp's llama-server is not on the PATH")
    gguf = write_gguf(SMOLLM, tmp_path / "model.gguf", adds_bos=False)
    with start_real_server(program, "--model", gguf, "--ctx-size", "1024") as url:
        settings = {"model.url": url, "model.name": "smollm2"}
        for calibrate in (True, False):
            served = run("chat", "ask", "rooms", settings | {"measure.calibrate": calibrate})
            local = run("smollm2_instruct", "ask", "rooms", {"measure.calibrate": calibrate})
            rho = spearmanr(served.scores["score"], local.scores["score"]).statistic
            print("Spearman", rho, "auc", served.metrics["auc"], local.metrics["auc"])
            assert rho >= 0.98
