"""The Python API."""

import hydra
import numpy as np
import pandas as pd
import pytest

from objectlore import Incompatible, ObjectloreError, run
from objectlore.runs.storage import read_run
from tests.support import run_cli, write_toy_arguments, write_toy_relation


def test_api_gives_the_commands_results_and_makes_no_directory(tmp_path, monkeypatch):
    run_cli(tmp_path, *write_toy_arguments(tmp_path), "measure=ridge", "hydra.run.dir=r")
    settings = write_toy_relation(tmp_path)
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    monkeypatch.setenv("WANDB_MODE", "offline")
    result = run("vectors", "ridge", pd.read_csv(settings.pop("dataset.path")), settings)
    stored = read_run(tmp_path / "r")
    pd.testing.assert_frame_equal(result.scores, stored.scores, check_exact=True)
    assert result.metrics == stored.metrics
    assert not list((tmp_path / "empty").iterdir())


def test_out_writes_a_directory_and_a_wandb_run(tmp_path):
    result = run(
        "vectors",
        "cosine",
        "relations",
        write_toy_relation(tmp_path) | {"wandb.mode": "offline"},
        out=tmp_path / "r",
        wandb=True,
    )
    assert read_run(tmp_path / "r").metrics == result.metrics
    assert len(list(tmp_path.glob("r/wandb/offline-run-*"))) == 1


def test_api_works_inside_another_hydra_application(tmp_path):
    (tmp_path / "own.yaml").write_text("a: 1\n")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        run("vectors", "cosine", "relations", write_toy_relation(tmp_path) | {"seed": np.int64(3)})
        assert hydra.compose("own").a == 1


def test_dataframe_is_read_as_the_kind_that_the_measure_scores(tiny_checkpoint):
    pairs = pd.DataFrame({"source": ["pen", "pot"], "target": ["office", "kitchen"]})
    settings = {"model.name": tiny_checkpoint("bert")}
    assert run("hf", "cosine", pairs, settings).record["kind"] == "relations"
    words = settings | {"dataset.words": ["in", "on"]}
    assert run("hf", "relation_word", pairs, words).record["kind"] == "relation words"
    with pytest.raises(ObjectloreError, match="needs a header row with the columns 'item'"):
        run("hf", "surprisal", pairs, settings)


def test_invalid_input_raises_objectlore_errors():
    with pytest.raises(ObjectloreError, match="Did you mean bert"):
        run("bret")
    with pytest.raises(ObjectloreError, match=r"no setting 'measure\.epoch'"):
        run(settings={"measure.epoch": 3})
    with pytest.raises(Incompatible):
        run("glove", "masked_target")


def build_norms(lowest_rating):
    generator = np.random.default_rng(0)
    ratings = generator.uniform(lowest_rating, 7, (24, 2)).round(2)
    return pd.DataFrame(ratings, columns=["t0", "t1"]).assign(word=[f"s{i}" for i in range(24)])[
        ["word", "t0", "t1"]
    ]


@pytest.mark.parametrize("measure", ["ridge", "cosine", "knn"])
@pytest.mark.parametrize("layout", ["matrix", "list", "sparse list", "antonyms"])
def test_dataframe_that_could_be_a_relation_or_norms_is_rejected(tmp_path, measure, layout):
    norms = build_norms(lowest_rating=1)
    if layout == "antonyms":
        norms["t1"] = 8 - norms["t0"]
    if "list" in layout:
        norms = norms.melt("word", var_name="target", value_name="weight").rename(columns={"word": "source"})
    if layout == "sparse list":
        norms = norms.iloc[[*range(12), *range(36, 48)]]
    settings = {"model.path": write_toy_relation(tmp_path)["model.path"]}
    with pytest.raises(ObjectloreError, match=r'could hold relations or properties.*dataset="properties"'):
        run("vectors", measure, norms, settings)


def test_dataframe_that_can_only_be_norms_is_read_as_properties(tmp_path):
    settings = {"model.path": write_toy_relation(tmp_path)["model.path"]}
    for norms in build_norms(lowest_rating=-7), build_norms(lowest_rating=1)[["word", "t0"]]:
        expected = run("vectors", "ridge", "properties", settings | {"dataset.path": norms})
        assert run("vectors", "ridge", norms, settings).metrics == expected.metrics


def test_dataframe_of_proportions_is_read_as_a_relation(tmp_path):
    proportions = build_norms(lowest_rating=1).set_index("word")
    proportions = proportions.div(proportions.sum(axis=1), axis=0).round(2)
    settings = {"model.path": write_toy_relation(tmp_path)["model.path"]}
    assert run("vectors", "ridge", proportions, settings).record["kind"] == "relations"


@pytest.mark.parametrize("group", ["model", "measure", "dataset"])
def test_group_that_is_no_name_is_rejected(group):
    with pytest.raises(ObjectloreError, match=f"{group} must be a config's name, not a list"):
        run(**{group: ["bert", "gpt2"]})
