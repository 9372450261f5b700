"""How a context and its continuation are joined and tokenised."""

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

import objectlore
from objectlore import ObjectloreError
from objectlore.core.types import Span
from tests import fake_endpoint


@pytest.mark.parametrize(
    "marked_text",
    [
        "She took a| spoon",
        "She took a |spoon",
        "She took a spoon|, not a fork.",
        "She took a spoon|.",
        "It is (a spoon|)",
        "Is it a spoon|?",
        "The spoon|'s handle",
        "The spoon|’s handle",
        'He said "a spoon|" and left.',
        "He said “a spoon|”",
        "Er sagte „Löffel|“ und ging.",
        "It rose by 50|%",
        "Question: What cuts bread?\n|Answer: a knife",
        "Question: What cuts bread?|\nAnswer: a knife",
        "tool\t|knife",
        "It is a tool (|a knife)",
        'He said "|a spoon"',
        'He said ("|a spoon")',
        "她用|勺子喝汤。",
        "她渴了。|她喝水。",
        "我买了|iPhone",
        "我买了iPhone|和电脑",
        "スプーンで|食べる",
        "เธอใช้|ช้อน",
        "ملعقة|، لا شوكة",
    ],
)
def test_no_space_is_inserted(marked_text):
    context, continuation = marked_text.split("|")
    assert Span.after(context, continuation).text == context + continuation


@pytest.mark.parametrize(
    "marked_text",
    [
        "She took a|spoon",
        "It is late.|She left.",
        "Answer:|A knife.",
        'She was hungry.|"Pass the spoon," she said.',
        'He said "go."|She left.',
        "It is a tool|(a knife)",
        "It holds|.5 litres",
        "It costs|$5",
        "It is cold|- very cold",
        "Il dit|« Bonjour »",
        "Er sagte:|»Hallo«",
        "Tengo hambre.|¿Hay sopa?",
        "The Chinese word for cat is|猫",
        "그녀는|숟가락을 들었다",
    ],
)
def test_one_space_is_inserted(marked_text):
    context, continuation = marked_text.split("|")
    assert Span.after(context, continuation).text == f"{context} {continuation}"


@given(st.text(min_size=1), st.text(min_size=1))
def test_joining_changes_neither_text(context, continuation):
    span = Span.after(context, continuation)
    assert span.covered == continuation
    assert span.text[: span.start] in (context, f"{context} ")


@pytest.mark.parametrize(
    ("context", "continuation", "expected"),
    [
        ("She ate the soup with a spoon", ", not a fork.", -13.3076),
        ("Question: What cuts bread?\n", "Answer: a knife", -22.1207),
    ],
)
def test_gpt2_matches_reference_scores(context, continuation, expected):
    assert objectlore.load("gpt2").score(continuation, given=context)[0] == pytest.approx(expected, abs=1e-3)


@torch.no_grad()
def score_separately_tokenised(directory, context, continuation):
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    model = transformers.AutoModelForCausalLM.from_pretrained(directory)
    context_ids, continuation_ids = tokenizer(["<|endoftext|>" + context, continuation]).input_ids
    log_probs = model(torch.tensor([context_ids + continuation_ids])).logits[0].log_softmax(-1)
    return sum(log_probs[len(context_ids) - 1 + i, token].item() for i, token in enumerate(continuation_ids))


@pytest.mark.parametrize(
    ("family", "context", "continuation", "separator"),
    [
        ("gpt2", "He said (hi)", ".", None),
        ("gpt2", "Question:\n", "42", None),
        ("gpt2", "She ate with a ", " spoon.", None),
        ("gpt2", "What cuts bread? ", "\nA knife.", None),
        ("gpt2", "It is a tooth", "brush", ""),
        ("gpt2", "It is a ta", "ble", ""),
        ("gpt2", "Question:", "Answer", "\n"),
        ("chat", "Question:\n", "\nAnswer", None),
        ("chat", "她是一", "个人", None),
    ],
)
def test_no_part_of_the_context_is_scored(tiny_checkpoint, family, context, continuation, separator):
    model = objectlore.load(tiny_checkpoint(family), bos="<|endoftext|>")
    expected = score_separately_tokenised(tiny_checkpoint(family), context + (separator or ""), continuation)
    assert model.score(continuation, context, separator)[0] == pytest.approx(expected, abs=1e-3)


def test_sentencepiece_token_across_the_boundary_is_split(tiny_checkpoint):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_checkpoint("xlm-roberta"))
    assert "我们" in "|".join(tokenizer.tokenize("他看见我们"))
    tokens = objectlore.load(tiny_checkpoint("xlm-roberta")).tokens("们", given="他看见我")
    assert tokens[["token", "start", "end"]].to_numpy().tolist() == [["们", 0, 1]]


def test_server_token_across_the_boundary_is_rejected(tiny_checkpoint, tmp_path):
    url = fake_endpoint.start(tiny_checkpoint("gpt2")).url
    server = objectlore.load("endpoint", url=url, name="fake", cache_dir=tmp_path)
    with pytest.raises(ObjectloreError, match="starts inside a token"):
        server.score(".", given="He said (hi)")
