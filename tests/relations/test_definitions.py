"""`dataset.definitions`, for each kind of dataset that has sources."""

import numpy as np
import pandas as pd
import pytest

from objectlore import ObjectloreError, load, run
from objectlore.definitions import Definitions
from objectlore.extractors.transformer.extractor import Transformer
from objectlore.relations.dataset import Relations
from tests.support import write_vectors

# Model-written.
GLOSSES = pd.DataFrame(
    [("bat (1)", "", "a flying mammal"), ("bat (2)", "NA", "a club"), ("x17", "blicket", "a small pot")],
    columns=["source", "word", "definition"],
)
TABLE = pd.DataFrame(
    {"source": ["bat (1)", "bat (2)", "bear", "x17", "ball", "owl"], "target": ["cave", "shed"] * 3}
)


def run_table(checkpoint, measure, settings=None, dataset="relations"):
    defaults = {"model.name": checkpoint, "dataset.path": TABLE, "dataset.definitions": GLOSSES}
    if dataset == "relations":
        defaults |= {"dataset.template": "The {source} is in the {target}", "dataset.permutations": 9}
    return run("hf", measure, dataset, defaults | (settings or {}))


def test_a_sentence_is_scored_after_its_definition(tiny_checkpoint):
    result = run_table(tiny_checkpoint("gpt2"), "phrase", {"measure.calibrate": False})
    scores, model = result.scores.set_index(["source", "target"])["score"], load(str(tiny_checkpoint("gpt2")))
    expected = model.score(["The blicket is in the cave"], given="blicket: a small pot.")
    assert scores["x17", "cave"] == pytest.approx(expected[0], abs=1e-4)
    assert scores["bear", "cave"] == pytest.approx(model.score(["The bear is in the cave"])[0], abs=1e-4)
    assert "3 of 6 sources, so the result is partly the dictionary's" in " ".join(result.record["notes"])


@pytest.mark.parametrize(
    ("family", "measure", "reads_definitions"),
    [
        ("bert", "cosine", True),
        ("bert", "masked_target", True),
        ("bert", "masked_source", False),
        ("gpt2", "next_target", True),
        ("gpt2", "combined", True),
        ("bert", "relation_word", True),
    ],
)
def test_two_senses_differ_unless_the_definition_would_reveal_the_source(
    tiny_checkpoint, family, measure, reads_definitions
):
    arguments = ({"dataset.words": ["in", "on"], "dataset.path": TABLE.assign(target="cave")}, "words")
    result = run_table(tiny_checkpoint(family), measure, *(arguments if measure == "relation_word" else ()))
    first, second = (result.scores.query(f"source == 'bat ({sense})'")["score"].tolist() for sense in (1, 2))
    assert (first != second) == reads_definitions
    assert ("only the words" in " ".join(result.record["notes"])) != reads_definitions


def test_a_definition_has_twice_the_weight_of_the_word(tiny_checkpoint, cache_dir):
    model = Transformer(name=str(tiny_checkpoint("bert")), cache_dir=cache_dir)
    dataset = Relations(cache_dir=cache_dir, path=TABLE, definitions=GLOSSES)
    vectors = dict(zip(dataset.gold.sources, dataset.vectors(model, "source").mean(axis=1), strict=True))
    reference = load(str(tiny_checkpoint("bert")))
    blicket, bear = reference.embed(["blicket", "bear"])
    (entry,) = reference.embed(["blicket: a small pot"], template="{source}")
    np.testing.assert_allclose(
        [vectors["x17"], vectors["bear"]], [(blicket + 2 * entry) / 3, bear], atol=1e-5
    )
    assert dataset.controls.covariates.loc["x17", "word length"] == len("blicket")
    assert dataset.controls.covariates["having a definition"].sum() == 3
    assert dataset.source_keys["x17"] == {"blicket"}


def test_static_vectors_know_an_invented_word_by_its_definition(tmp_path):
    vectors = dict(
        zip(
            ["bat", "bear", "ball", "owl", "cave", "shed", "pot"],
            np.random.default_rng(0).random((7, 4)),
            strict=True,
        )
    )
    settings = {"model.path": write_vectors(tmp_path / "v.txt", vectors), "dataset.path": TABLE}
    result = run("vectors", "cosine", "relations", settings | {"dataset.definitions": GLOSSES})
    pot, cave = (vectors[word] / np.linalg.norm(vectors[word]) for word in ("pot", "cave"))
    assert result.scores.query("source == 'x17'")["score"].iloc[0] == pytest.approx(pot @ cave, abs=1e-6)


def test_the_digest_follows_only_the_entries_in_use():
    def compute_digest(glosses):
        return Definitions(glosses).compute_digests(["bat (1)", "X17"])

    assert compute_digest(GLOSSES) == compute_digest(GLOSSES.drop(1))
    assert compute_digest(GLOSSES) != compute_digest(GLOSSES.replace("a small pot", "a pan"))


@pytest.mark.parametrize(
    ("glosses", "message"),
    [
        (GLOSSES.replace("bat (2)", "bat (1)"), "row 3: 'bat .1.' has another definition"),
        (GLOSSES.assign(source=list("abc")), "has none of the sources"),
        (GLOSSES[["source"]], "needs the columns 'source' and 'definition'"),
    ],
)
def test_invalid_definitions_are_refused(cache_dir, glosses, message):
    with pytest.raises(ObjectloreError, match=message):
        Relations(cache_dir=cache_dir, path=TABLE, definitions=glosses).side_inputs()
