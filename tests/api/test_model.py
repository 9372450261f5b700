"""`objectlore.load`, against plain forward passes and against runs."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

import objectlore
from objectlore import Incompatible, ObjectloreError
from objectlore.data.sources import DATA_DIRECTORY
from tests import fake_endpoint
from tests.precision import assert_within_float32_error
from tests.support import BERT, GPT2, ROOT, count_forward_passes

TEXTS = ["A kettle boils water.", "weapon.", "colander, I think", "A kettle boils water."]
CONTEXTS = ["It is late.", "A gun is a", "She drained it in a", ""]
TEMPLATE = "A/An {source} is usually in the {target}."
ROOMS = ["kitchen", "bathroom", "office"]


@torch.no_grad()
def score_causal_reference(tokenizer, model, context, text):
    ids = tokenizer(tokenizer.bos_token + f"{context} {text}".strip()).input_ids
    rows = model(torch.tensor([ids])).logits[0].log_softmax(-1)
    return sum(rows[i - 1, ids[i]].item() for i in range(1 + len(tokenizer(context).input_ids), len(ids)))


@torch.no_grad()
def score_masked_reference(tokenizer, model, context, text):
    encoded = tokenizer(f"{context} {text}")
    ids, words = encoded.input_ids, encoded.word_ids()
    positions = range(len(tokenizer(context).input_ids) - 1, len(ids) - 1)
    masked_rows = [
        [tokenizer.mask_token_id if j >= i and words[j] == words[i] else t for j, t in enumerate(ids)]
        for i in positions
    ]
    logits = model(torch.tensor(masked_rows)).logits
    return sum(logits[row, i].log_softmax(-1)[ids[i]].item() for row, i in enumerate(positions))


@pytest.mark.parametrize(
    ("config", "name", "loader", "plain"),
    [
        ("gpt2", GPT2, "AutoModelForCausalLM", score_causal_reference),
        ("bert", BERT, "AutoModelForMaskedLM", score_masked_reference),
    ],
)
def test_score_equals_a_plain_forward_pass(config, name, loader, plain):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    plain_models = [
        getattr(transformers, loader).from_pretrained(name, dtype=dtype)
        for dtype in (torch.float32, torch.float64)
    ]
    model = objectlore.load(config)
    for contexts in None, CONTEXTS:
        pairs = list(zip(contexts or [""] * 4, TEXTS, strict=True))
        expected = [[plain(tokenizer, plain_model, *pair) for pair in pairs] for plain_model in plain_models]
        assert_within_float32_error(model.score(TEXTS, given=contexts), *expected)
        tokens = model.tokens(TEXTS, given=contexts).groupby("text")
        assert_within_float32_error(tokens["log_prob"].sum(), *expected)
        assert [joined.replace(" ", "") for joined in tokens["token"].sum()] == [
            t.replace(" ", "") for t in TEXTS
        ]


def test_server_matches_local_scores_and_cannot_embed(tiny_checkpoint, tmp_path):
    server = objectlore.load(
        "endpoint", url=fake_endpoint.start(tiny_checkpoint("gpt2")).url, name="fake", cache_dir=tmp_path
    )
    local = objectlore.load(tiny_checkpoint("gpt2"))
    pd.testing.assert_frame_equal(server.tokens(TEXTS, CONTEXTS), local.tokens(TEXTS, CONTEXTS), atol=1e-4)
    ranks = (model.rank("pot", ROOMS, TEMPLATE, reference=["bed", "pen", "cup"]) for model in (server, local))
    pd.testing.assert_frame_equal(*ranks, atol=1e-3)
    with pytest.raises(Incompatible, match="cannot embed: that needs word vectors"):
        server.embed("pot")


def test_static_vectors_embed_and_say_why_they_cannot_score(glove):
    model = objectlore.load(glove)
    assert np.isnan(model.embed(["hat", "qzqzq"])).all(axis=1).tolist() == [False, True]
    for ask in (lambda: model.score("A hat."), lambda: model.rank("hat", ROOMS, TEMPLATE)):
        with pytest.raises(Incompatible, match="has only word vectors"):
            ask()


def test_embed_gives_what_the_measures_see_and_shares_their_cache(tiny_checkpoint, tmp_path):
    settings = {"model.name": tiny_checkpoint("bert"), "model.layer": 1, "cache_dir": tmp_path}
    scores = objectlore.run("hf", "pearson", "rooms", settings).scores.set_index(["source", "target"])[
        "score"
    ]
    with count_forward_passes() as counts:
        vectors = objectlore.load(str(tiny_checkpoint("bert")), cache_dir=tmp_path, layer=1).embed(
            ["bed", "kitchen"]
        )
        other = objectlore.load(tiny_checkpoint("bert"), cache_dir=tmp_path, layer=2).embed(
            ["bed", "kitchen"], layer=1
        )
    assert not counts
    assert np.corrcoef(vectors)[0, 1] == pytest.approx(scores["bed", "kitchen"], abs=1e-6)
    np.testing.assert_array_equal(vectors, other)


def test_row_of_rank_depends_on_no_other_object():
    model, utensils = objectlore.load("gpt2"), ["whisk", "colander", "ladle", "spatula", "saucepan"]
    together = model.rank([*utensils, "toothbrush", "spreadsheet"], ROOMS, TEMPLATE)
    assert together.idxmax(axis=1)[["colander", "toothbrush", "spreadsheet"]].tolist() == ROOMS
    np.testing.assert_allclose(together.sum(axis=1), 1)
    for word in utensils:
        np.testing.assert_allclose(model.rank(word, ROOMS[::-1], TEMPLATE)[ROOMS], together.loc[[word]])


def test_rank_against_a_tables_sources_is_phrase(tiny_checkpoint):
    rooms = pd.read_csv(DATA_DIRECTORY / "rooms.csv")
    settings = {
        "model.name": tiny_checkpoint("gpt2"),
        "dataset.template": TEMPLATE,
        "dataset.agreement": True,
    }
    expected = objectlore.run("hf", "phrase", "rooms", settings).scores.pivot(
        index="source", columns="target"
    )["score"]
    ranking = objectlore.load(tiny_checkpoint("gpt2")).rank(
        expected.index, expected.columns, TEMPLATE, rooms["source"].unique()
    )
    np.testing.assert_allclose(ranking, expected, atol=1e-9)


def test_bare_strings_and_empty_lists(tiny_checkpoint):
    model = objectlore.load(tiny_checkpoint("gpt2"))
    both = model.score(pd.Series(["cat", "dog"], [5, 2]), given="It is a ")
    np.testing.assert_array_equal(model.score("dog", given=["It is a"]), both[1:])
    assert model.score("cat", given=["It is a", "Here is no"])[0] == both[0]
    assert (model.score([]).shape, model.embed([]).shape, model.embed("cat").shape) == (
        (0,),
        (0, 32),
        (1, 32),
    )
    assert (model.rank([], ROOMS, TEMPLATE).shape, len(model.tokens([]))) == ((0, 3), 0)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.score(["a", " "]), r"texts\[1\] is ' '"),
        (lambda model: model.score(["a", np.nan]), r"texts\[1\] is nan"),
        (lambda model: model.score(pd.DataFrame({"a": ["b"]})), "not a DataFrame"),
        (lambda model: model.score(["a", "b"], given=["c"]), "2 texts, and given has 1"),
        (lambda model: model.score("a " * 2000), "reads at most 1024"),
        (lambda model: model.embed(""), r"words\[0\]"),
        (lambda model: model.embed("a", layer=3), "has layers 0"),
        (lambda model: model.rank("a", "kitchen", TEMPLATE), "two or more different"),
        (lambda model: model.rank("a", ROOMS, "It is in the {target}."), "no {source}"),
        (lambda model: objectlore.load("bret"), "Did you mean bert"),
        (lambda model: objectlore.load("gpt2", layers=3), "no setting 'model.layers'"),
    ],
)
def test_invalid_arguments_are_named(tiny_checkpoint, ask, message):
    with pytest.raises(ObjectloreError, match=message):
        ask(objectlore.load(tiny_checkpoint("gpt2")))


def test_read_runs_reads_every_format(tmp_path, tiny_checkpoint):
    results = [
        objectlore.run(
            "hf",
            "cosine",
            "rooms",
            {"model.name": tiny_checkpoint("bert"), "model.layer": layer},
            out=tmp_path / str(layer),
        )
        for layer in (2, 1)
    ]
    runs = objectlore.read_runs(tmp_path)
    assert runs["model.layer"].tolist() == [2, 1]
    assert runs["auc"].tolist() == [result.metrics["auc"] for result in results]
    assert set(runs["measure"]) == {"cosine"}
    stored = objectlore.read_runs(ROOT / "tests/stored")
    assert len(stored) == 6
    assert stored.query("measure == 'ffn'")["measure.epochs"].tolist() == [10, 10]
    assert stored["auc"].count() == stored["expected"].count() == 2
    with pytest.raises(ObjectloreError, match="no complete run"):
        objectlore.read_runs(ROOT / "docs")
