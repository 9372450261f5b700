"""`model=endpoint` against a local fake that wraps a real model, and against a real server."""

import os
import time

import numpy as np
import pytest

from objectlore import Incompatible, ObjectloreError, run
from objectlore.core.types import Span
from objectlore.extractors.server.echo import align_echo
from objectlore.extractors.server.endpoint import Endpoint
from objectlore.extractors.transformer import Transformer
from tests import fake_endpoint
from tests.gguf_export import write_gguf
from tests.support import ROOT, parse_marked_span, run_cli, score_likelihoods, start_real_server

BOS = "<|endoftext|>"
SPANS = [
    parse_marked_span(text)
    for text in ("I eat a [pizza].", "He didn’t find the [Überraschung] at all.", "We like the [café 🙂]")
]
SCENARIOS = {"dataset.path": ROOT / "examples/scenarios.csv"}


@pytest.fixture
def server(tiny_checkpoint):
    return fake_endpoint.start(tiny_checkpoint("gpt2"))


@pytest.fixture
def endpoint(server, tmp_path):
    return lambda **options: Endpoint(url=server.url, name="fake", cache_dir=tmp_path, **options)


@pytest.mark.parametrize("server_adds_bos", [True, False])
def test_it_matches_the_same_weights_run_locally(
    tiny_checkpoint, tmp_path, server, endpoint, server_adds_bos
):
    server.bos = [50256] * server_adds_bos
    spans = [*SPANS, parse_marked_span("[Towels] are soft.")]
    local = score_likelihoods(Transformer(name=str(tiny_checkpoint("gpt2")), cache_dir=tmp_path), spans)
    for actual, reference in zip(
        score_likelihoods(endpoint(bos="" if server_adds_bos else BOS), spans), local, strict=True
    ):
        np.testing.assert_allclose(actual.log_probs, reference.log_probs, atol=1e-4)
    assert server.seen[-1][2].items() >= {"echo": True, "logprobs": 1, "max_tokens": 1}.items()


@pytest.mark.parametrize(
    "text",
    ["Er sagte „[Öl]“ dazu.", "He bought a [phở]’s bowl.", "他用 [毛巾]擦干了手。", "他用[毛巾]擦干了手。"],
)
def test_span_beside_other_split_characters_is_rejected(endpoint, text):
    with pytest.raises(ObjectloreError, match=r"do not show where|inside a token"):
        score_likelihoods(endpoint(), [parse_marked_span(text)])


def test_missing_or_a_second_bos_is_an_error(server, endpoint):
    with pytest.raises(ObjectloreError, match="adds its own BOS"):
        score_likelihoods(endpoint(bos=BOS), SPANS)
    server.bos = []
    with pytest.raises(ObjectloreError, match="no log-probability for the first token"):
        score_likelihoods(endpoint(), [parse_marked_span("[Towels] are soft.")])


def test_measures_that_fit(server, tiny_checkpoint):
    settings = {"model.url": server.url, "model.name": "fake", "dataset.path": ROOT / "examples/colours.csv"}
    settings["dataset.template"] = "The {source} is {target}."
    local = run(
        "hf",
        "phrase",
        "relations",
        {k: v for k, v in settings.items() if k != "model.url"} | {"model.name": tiny_checkpoint("gpt2")},
    )
    np.testing.assert_allclose(
        run("endpoint", "phrase", "relations", settings).scores["score"], local.scores["score"], atol=1e-4
    )
    for measure in ("combined", "next_target"):
        assert run("endpoint", measure, "relations", settings).metrics["coverage"] == 1
    settings["dataset.templates.next_source"] = "One {target} thing is a/an {source}"
    for measure in ("cosine", "masked_target", "next_source"):
        with pytest.raises(Incompatible, match="measure=phrase"):
            run("endpoint", measure, "relations", settings)


def test_replies_are_cached_until_the_model_changes(server, endpoint):
    first = score_likelihoods(endpoint(), SPANS)[0].log_probs
    server.seen.clear()
    assert score_likelihoods(endpoint(), SPANS)[0].log_probs == first
    assert len(server.seen) == 1  # the fingerprint
    server.offset = -0.5
    assert score_likelihoods(endpoint(), SPANS)[0].log_probs == pytest.approx(first - 0.5)


def test_noise_of_bfloat16_is_not_another_model(server, endpoint):
    first = endpoint().identity()
    server.offset = -0.056
    assert endpoint().identity() == first


def test_replies_from_a_model_that_changed_in_mid_run_are_dropped(server, endpoint):
    right = score_likelihoods(endpoint(), SPANS[:1])[0].log_probs
    span = parse_marked_span("I eat a [pizza]!")
    server.script = [lambda reply: setattr(server, "offset", -0.5)]  # just after the fingerprint
    with pytest.raises(ObjectloreError, match="changed during the run"):
        score_likelihoods(endpoint(), [span])
    server.offset = 0
    assert score_likelihoods(endpoint(), [span])[0].log_probs == pytest.approx(right, abs=1e-4)


def test_no_part_of_a_quoted_key_is_shown(server, endpoint, monkeypatch):
    key = "sk-Zq81xVw7Lm40Ty5R"
    monkeypatch.setenv("OBJECTLORE_API_KEY", key)
    server.script = [lambda reply: (400, {}, f"no such key: {key[:12]}...{key[-4:]}")]
    with pytest.raises(ObjectloreError, match=r"no such key: \*\*\*\.\.\.\*\*\*$"):
        score_likelihoods(endpoint(), SPANS)


def test_cached_scores_outlive_the_server(server, endpoint):
    first = score_likelihoods(endpoint(), SPANS)[0].log_probs
    server.script = [lambda reply: 1 / 0] * 3  # it hangs up
    assert score_likelihoods(endpoint(retries=0), SPANS)[0].log_probs == first
    with pytest.raises(ObjectloreError, match="did not answer"):
        score_likelihoods(endpoint(retries=0), [parse_marked_span("A [new] text.")])


def test_retry_after_is_honoured(server, endpoint):
    server.script = [lambda reply: (429, {"Retry-After": "1"}, "slow down"), lambda reply: (503, {}, "")]
    assert np.isfinite(score_likelihoods(endpoint(), SPANS)[0].log_probs).all()
    assert server.seen[1][0] - server.seen[0][0] >= 1


def test_retries_are_bounded(server, endpoint):
    server.script = [lambda reply: (500, {}, "broken")] * 9
    with pytest.raises(ObjectloreError, match=r"answered 500.*broken"):
        score_likelihoods(endpoint(retries=2), SPANS)
    assert len(server.seen) == 3


def test_timeout(server, endpoint):
    server.script = [lambda reply: time.sleep(1)] * 2
    with pytest.raises(ObjectloreError, match="timed out"):
        score_likelihoods(endpoint(timeout=0.2, retries=1), SPANS)


def modify_reply(**changes):
    def apply(reply):
        logprobs = reply["choices"][0]["logprobs"]
        logprobs |= {key: change(logprobs.get(key)) for key, change in changes.items()}

    return apply


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda reply: (200, {}, "<html>"), "not JSON"),
        (lambda reply: (200, {}, "{}"), "no log-probabilities"),
        (lambda reply: (307, {"Location": "http://127.0.0.1:9/"}, ""), "answered 307"),
        (lambda reply: reply["choices"][0].update(logprobs=None), "no log-probabilities"),
        (modify_reply(tokens=lambda t: t[-1:], token_logprobs=lambda v: v[-1:]), "does not cover"),
        (modify_reply(tokens=lambda t: t[:3], token_logprobs=lambda v: v[:3]), "does not cover"),
        (modify_reply(tokens=lambda t: [*t[:2], " x", *t[3:]]), "does not cover"),
        (modify_reply(token_logprobs=lambda v: v[:-1]), "tokens but"),
        (modify_reply(token_logprobs=lambda v: [*v[1:], None]), "shifted"),
        (modify_reply(token_logprobs=lambda v: [None, None, *v[2:]]), "missing"),
        (modify_reply(token_logprobs=lambda v: [None, float("nan"), *v[2:]]), "not finite"),
        (modify_reply(tokens=lambda t: t[:-1], token_logprobs=lambda v: [None, *v[2:]]), "off by one"),
        (modify_reply(token_logprobs=lambda v: [None, -9999.0, *v[2:]]), "placeholders"),
        (modify_reply(token_logprobs=lambda v: [None] + [0.0] * len(v[1:])), "placeholders"),
        (modify_reply(top_logprobs=lambda _: [{"x": -0.01}] * 99), "off by one"),
    ],
)
def test_broken_reply_is_an_error_and_is_not_cached(server, endpoint, fault, message):
    server.script = [lambda reply: None, fault]
    with pytest.raises(ObjectloreError, match=message):
        score_likelihoods(endpoint(), SPANS[:1])
    assert np.isfinite(score_likelihoods(endpoint(), SPANS[:1])[0].log_probs).all()


@pytest.mark.parametrize(
    "tokens",
    [
        ["<s>", " Das", " ", "Ü", "bel", "."],
        ["Das", " ", "", "bel", "."],
        ["Das", "bytes: \\xc3", "bytes:\\x9c", "bel", "."],
    ],
)
def test_split_character_encodings(tokens):
    reply = {
        "choices": [
            {"logprobs": {"tokens": [*tokens, " x"], "token_logprobs": [None] + [-1.0] * len(tokens)}}
        ]
    }
    assert align_echo(Span.whole("Das Übel."), reply, "")[:, :2].tolist() == [
        [0, 3],
        [3, 4],
        [4, 5],
        [5, 8],
        [8, 9],
    ]


@pytest.mark.parametrize(
    ("tokens", "ends"),
    [
        (["<s>", "A", "col", "ander", "is", "", "4", "."], [1, 5, 10, 13, 14, 15, 16]),
        (["<s>", " ", "A", " col", "ander", " is", " ", "4", "."], [1, 1, 5, 10, 13, 14, 15, 16]),
        (["<s>", "", "A", "col", "ander", "is", "", "4", "."], [1, 1, 5, 10, 13, 14, 15, 16]),
    ],
)
def test_stripped_spaces_and_a_lone_first_space(tokens, ends):
    logprobs = {"tokens": [*tokens, "x"], "token_logprobs": [None] + [-1.0] * len(tokens)}
    assert (
        align_echo(Span.whole("A colander is 4."), {"choices": [{"logprobs": logprobs}]}, "")[:, 1].tolist()
        == ends
    )


def test_next_target_sees_no_bos_as_in_a_local_run(server, tiny_checkpoint):
    server.bos = []
    served = run(
        "endpoint", "next_target", "rooms", {"model.url": server.url, "model.name": "a", "model.bos": BOS}
    )
    local = run("hf", "next_target", "rooms", {"model.name": tiny_checkpoint("gpt2")})
    np.testing.assert_allclose(served.scores["score"], local.scores["score"], rtol=1e-3)


@pytest.mark.parametrize(
    "url", ["http://me:secret@127.0.0.1/v1", "http://127.0.0.1/v1?key=secret", "localhost"]
)
def test_url_with_a_secret_or_no_scheme_is_rejected(url):
    with pytest.raises(ObjectloreError, match=r"model\.url") as error:
        run("endpoint", "surprisal", "affordances", {"model.url": url, "model.name": "x"})
    assert "secret" not in str(error.value)


def test_key_reaches_the_server_and_nothing_else(server, tmp_path):
    key = "sk-0123456789abcdef"
    arguments = [
        "model=endpoint",
        f"model.url={server.url}",
        "model.name=fake",
        "measure=surprisal",
        "dataset=scenarios",
        f"dataset.path={SCENARIOS['dataset.path']}",
        "cache_dir=cache",
        "+note=${oc.env:OBJECTLORE_API_KEY}",
    ]
    environment = {"OBJECTLORE_API_KEY": key, "WANDB_MODE": "offline"}
    server.script = [lambda reply: (400, {}, f"bad request with {key}")]
    runs = [
        run_cli(tmp_path, *arguments, ok=False, **environment),
        run_cli(tmp_path, *arguments, **environment),
    ]
    assert {authorisation for _, authorisation, _ in server.seen} == {f"Bearer {key}"}
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert any(path.suffix == ".wandb" for path in files)
    assert not [path for path in files if key.encode() in path.read_bytes()]
    assert not any(key in done.stdout + done.stderr for done in runs)


@pytest.mark.slow
@pytest.mark.parametrize("adds_bos", [True, False])
def test_real_llama_cpp_server(require_resource, tmp_path, adds_bos):
    python = require_resource(
        os.environ.get("LLAMA_CPP_PYTHON"), "LLAMA_CPP_PYTHON names no Python with llama-cpp-python"
    )
    name = "distilbert/distilgpt2"
    gguf = write_gguf(name, tmp_path / "model.gguf", adds_bos)
    with start_real_server(python, "-m", "llama_cpp.server", "--model", gguf, "--n_ctx", "256") as url:
        settings = {"model.url": url, "model.name": "distilgpt2"}
        if not adds_bos:
            with pytest.raises(ObjectloreError, match="off by one"):
                run("endpoint", "surprisal", "scenarios", settings | SCENARIOS)
            settings["model.bos"] = BOS
        for measure in ("surprisal", "surprisal_right"):
            served = run("endpoint", measure, "scenarios", settings | SCENARIOS).scores["score"]
            local = run("hf", measure, "scenarios", {"model.name": name} | SCENARIOS).scores["score"]
            print(measure, "differs by at most", (served - local).abs().max(), "bits")
            np.testing.assert_allclose(served, local, atol=0.02)
        endpoint = Endpoint(
            url=settings["model.url"],
            name="distilgpt2",
            bos=settings.get("model.bos", ""),
            cache_dir=tmp_path,
        )
        local = score_likelihoods(Transformer(name=name, cache_dir=tmp_path), SPANS)
        for actual, reference in zip(score_likelihoods(endpoint, SPANS), local, strict=True):
            np.testing.assert_allclose(
                actual.log_probs / np.log(2), reference.log_probs / np.log(2), atol=0.02
            )
