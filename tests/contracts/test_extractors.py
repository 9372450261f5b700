"""What every kind of model promises. A new kind is one more entry in `KINDS`."""

import pkgutil
from importlib import import_module

import numpy as np
import pytest
import transformers

from objectlore import Incompatible, extractors
from objectlore.core.types import Ability, Cloze, Extractor, Likelihood, Masked, Question, Span
from objectlore.extractors.server.chat import Chat
from objectlore.extractors.server.endpoint import Endpoint
from objectlore.extractors.static import StaticVectors
from objectlore.extractors.transformer import Transformer
from objectlore.extractors.transformer.in_memory import InMemoryTransformer
from tests import fake_endpoint
from tests.support import parse_marked_span, write_vectors

SPANS = [
    parse_marked_span("This is a [towel]."),
    parse_marked_span("This is a [toothbrush holder] in the hall."),
    Span.whole("Towels are soft."),
    Span.after("Is a towel soft?", "Yes"),
]
# Each request, and the abilities of which it needs one.
REQUESTS = {
    "likelihood": (Likelihood, {Ability.CAUSAL, Ability.MASKED}),
    "cloze": (Cloze, {Ability.CAUSAL, Ability.MASKED}),
    "masked": (Masked, {Ability.MASKED}),
    "two masks": (lambda span: Cloze(span, masks=2), {Ability.MASKED}),
}


def write_vector_file(directory):
    words = ["towel", "toothbrush", "holder", "soft", "yes"]
    return write_vectors(
        directory / "v.txt", dict(zip(words, np.random.default_rng(0).normal(size=(5, 4)), strict=True))
    )


def load_into_memory(tiny_checkpoint, directory):
    checkpoint = tiny_checkpoint("gpt2")
    model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint)
    return {
        "name": "tiny",
        "model": model,
        "tokenizer": transformers.AutoTokenizer.from_pretrained(checkpoint),
    }


KINDS = {
    "in memory": (InMemoryTransformer, load_into_memory),
    "masked": (Transformer, lambda tiny_checkpoint, directory: {"name": str(tiny_checkpoint("bert"))}),
    "causal": (Transformer, lambda tiny_checkpoint, directory: {"name": str(tiny_checkpoint("gpt2"))}),
    "instruction-tuned": (
        Transformer,
        lambda tiny_checkpoint, directory: {"name": str(tiny_checkpoint("chat"))},
    ),
    "encoder-decoder": (Transformer, lambda tiny_checkpoint, directory: {"name": str(tiny_checkpoint("t5"))}),
    "no sentinels": (Transformer, lambda tiny_checkpoint, directory: {"name": str(tiny_checkpoint("bart"))}),
    "sentence encoder": (
        Transformer,
        lambda tiny_checkpoint, directory: {"name": str(tiny_checkpoint("mpnet"))},
    ),
    "text tower": (Transformer, lambda tiny_checkpoint, directory: {"name": str(tiny_checkpoint("clip"))}),
    "random": (
        Transformer,
        lambda tiny_checkpoint, directory: {"name": str(tiny_checkpoint("gpt2")), "random": True},
    ),
    "chat": (
        Chat,
        lambda tiny_checkpoint, directory: {"url": fake_endpoint.start_chat().url, "name": "fake"},
    ),
    "static": (StaticVectors, lambda tiny_checkpoint, directory: {"path": write_vector_file(directory)}),
    "server": (
        Endpoint,
        lambda tiny_checkpoint, directory: {
            "url": fake_endpoint.start(tiny_checkpoint("gpt2")).url,
            "name": "fake",
        },
    ),
}


@pytest.fixture(params=KINDS)
def model(request, tiny_checkpoint, tmp_path):
    """Makes the model anew, with the cache of that name."""
    cls, settings = KINDS[request.param]
    options = settings(tiny_checkpoint, tmp_path)
    return lambda cache="cache": cls(cache_dir=tmp_path / cache, **options)


def test_every_extractor_is_checked_here():
    for module in pkgutil.walk_packages(extractors.__path__, f"{extractors.__name__}."):
        import_module(module.name)
    leaves = {leaf for cls in Extractor.__subclasses__() for leaf in cls.__subclasses__() or [cls]}
    built_in = {cls for cls in leaves if cls.__module__.startswith("objectlore.")}
    assert built_in | {Transformer} == {cls for cls, _ in KINDS.values()}


def test_identity_and_abilities(model):
    assert model().abilities()
    if isinstance(model(), InMemoryTransformer):  # its weights may change, and no run records it
        assert "revision" not in model().identity()
        return
    assert model().identity()["revision"] == model("other").identity()["revision"] != ""


def test_vectors_are_ordered_and_independent_of_the_batch(model):
    if Ability.VECTORS not in model().abilities():
        with pytest.raises(Incompatible):
            model().embed(SPANS)
        return
    for layer in model().layers():
        together = model().embed([*SPANS, SPANS[0]], layer)
        assert np.isfinite(together).all()
        assert len(np.unique(together, axis=0)) == len(SPANS)
        alone = np.concatenate([model("other").embed([span], layer) for span in [*SPANS, SPANS[0]]])
        np.testing.assert_allclose(together, alone, atol=1e-5)
        np.testing.assert_array_equal(model().embed(SPANS[::-1], layer), together[-2::-1])
    same_word = model().embed(
        [parse_marked_span("This is a [towel]."), parse_marked_span("I dried it with my [towel].")]
    )
    assert np.allclose(*same_word) == (Ability.CONTEXT not in model().abilities())


@pytest.mark.parametrize("name", REQUESTS)
def test_request_is_answered_or_rejected(model, name):
    ask, needs = REQUESTS[name]
    requests = [ask(span) for span in SPANS]
    if not needs & model().abilities():
        with pytest.raises(Incompatible):
            model().log_probs(requests)
        return
    together, cached = model().log_probs(requests), model().log_probs(requests[::-1])[::-1]
    for request, answer, again in zip(requests, together, cached, strict=True):
        assert len(answer.ids) == len(answer.log_probs) >= 1
        assert len(answer.ids) == 1 or not isinstance(request, Cloze)
        assert (answer.log_probs < 0).all()
        covered = request.span.text[answer.ranges[0, 0] : answer.ranges[-1, 1]].strip()
        assert covered == request.span.covered or (
            isinstance(request, Cloze) and request.span.covered.startswith(covered)
        )
        np.testing.assert_array_equal(again.log_probs, answer.log_probs)
        (alone,) = model("other").log_probs([request])
        np.testing.assert_allclose(alone.log_probs, answer.log_probs, atol=1e-4)


def test_question_is_answered_or_rejected(model):
    questions = [Question(Span.whole(text)) for text in ("Is a towel soft?", "Is a toothbrush holder alive?")]
    if Ability.ANSWERS not in model().abilities():
        with pytest.raises(Incompatible):
            model().log_probs(questions)
        return
    together = np.array([answer.log_probs for answer in model().log_probs(questions)])
    assert together.shape == np.unique(together, axis=0).shape == (2, 2)
    assert (np.exp(together).sum(axis=1) < 1).all()
    np.testing.assert_array_equal(
        [tokens.log_probs for tokens in model().log_probs(questions[::-1])], together[::-1]
    )
    (swapped,) = model("other").log_probs([Question(questions[1].span, ("no", "yes"))])
    np.testing.assert_allclose(swapped.log_probs, together[1, ::-1], atol=1e-4)


def test_requests_of_several_types_can_be_mixed(model):
    requests = [ask(SPANS[1]) for ask, needs in REQUESTS.values() if needs & model().abilities()]
    requests += [Question(SPANS[2])] * (Ability.ANSWERS in model().abilities())
    for request, answer in zip(requests, model().log_probs(requests) if requests else [], strict=True):
        np.testing.assert_allclose(
            model("other").log_probs([request])[0].log_probs, answer.log_probs, atol=1e-4
        )


def test_sentence_is_its_context_and_its_continuation(model):
    if Ability.CAUSAL in model().abilities():
        spans = [
            Span.whole("A gun is a weapon."),
            Span.whole("A gun is a"),
            Span.after("A gun is a", "weapon."),
        ]
        whole, *parts = (
            tokens.log_probs for tokens in model().log_probs([Likelihood(span) for span in spans])
        )
        np.testing.assert_allclose(whole, np.concatenate(parts), atol=1e-4)
