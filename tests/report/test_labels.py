"""Which runs are one, and what tells the others apart."""

import json
import shutil

import pytest

from objectlore import run
from objectlore.report.collect import collect_runs
from objectlore.report.curves import iter_curves
from objectlore.report.methods import load_glossary
from objectlore.report.overview import build_overviews
from objectlore.report.sections import build_sections
from objectlore.runs.identity import RunIdentity
from tests.support import ROOT, write_toy_relation


def edit_record(directory, change):
    record = json.loads((directory / "run.json").read_text())
    change(record)
    (directory / "run.json").write_text(json.dumps(record))


def test_runs_that_differ_in_anything_are_never_merged(tmp_path):
    settings = write_toy_relation(tmp_path)
    changes = [
        {},
        {},
        {"seed": 1},
        {"measure.c": 1.0001},
        {"measure.c": 1.0002},
        {"dataset.permutations": 10},
    ]
    for i, change in enumerate(changes):
        run("vectors", "svm", "relations", settings | change, out=tmp_path / f"runs/{i}")
    run(
        "vectors",
        "svm",
        "relations",
        write_toy_relation(tmp_path, noise=3),
        out=tmp_path / "runs/other vectors",
    )
    run(
        "vectors",
        "svm",
        "relations",
        write_toy_relation(tmp_path, sources=12),
        out=tmp_path / "runs/other data",
    )
    entries, left_out = collect_runs([tmp_path / "runs", tmp_path / "runs/1"])
    assert len({tuple(entry.labels.values()) for entry in entries}) == len(entries) == 7
    assert len(left_out) == 1
    measures = " ".join(entry.labels["measure"] for entry in entries)
    assert "c=1.0001" in measures
    assert "#" not in measures
    assert len({entry.labels["dataset"] for entry in entries}) == 2


def test_changed_setting_is_in_the_label_even_with_nothing_to_differ_from(tmp_path):
    result = run("bert", "knn", "rooms", {"model.layer": 0, "measure.neighbours": 1}, out=tmp_path)
    assert RunIdentity(result.record).title == "bert / knn / rooms (neighbours=1, layer=0)"
    assert collect_runs([tmp_path])[0][0].title == "bert (layer=0) / knn (neighbours=1)"


def test_labels_distinguish_long_templates_and_equal_table_names(tmp_path):
    settings = write_toy_relation(tmp_path)
    for word in "here", "there":
        text = f"As everyone knows, a {{source}} is {word}, and has been for a long time."
        run(
            "vectors",
            "cosine",
            "relations",
            settings | {"dataset.templates": {"source": [text]}},
            out=tmp_path / "runs" / word,
        )
    (tmp_path / "other").mkdir()
    run(
        "vectors",
        "cosine",
        "relations",
        write_toy_relation(tmp_path / "other", 12),
        out=tmp_path / "runs/other",
    )
    labels = [" ".join(entry.labels.values()) for entry in collect_runs([tmp_path / "runs"])[0]]
    assert [
        sum(part in label for label in labels) for part in ("is here", "is there", "other/toy.csv", "#")
    ] == [1, 1, 1, 0]


def test_patch_of_numpy_makes_no_second_run_unless_the_scores_differ(tmp_path):
    for name, noise in ("a", 0.7), ("b", 0.7), ("c", 3):
        record = run(
            "vectors",
            "cosine",
            "relations",
            write_toy_relation(tmp_path, noise=noise),
            out=tmp_path / "runs" / name,
        ).record
    for name, version in ("a", "2.0.1"), ("b", "2.0.2"), ("c", "2.0.3"):
        changes = {"versions": record["versions"] | {"numpy": version}, "model": record["model"]}
        edit_record(tmp_path / "runs" / name, lambda record, changes=changes: record.update(changes))
    assert [e.title for e in collect_runs([tmp_path / "runs/a", tmp_path / "runs/b"])[0]] == [
        "toy.txt / cosine"
    ]
    assert [e.labels["measure"] for e in collect_runs([tmp_path / "runs"])[0]] == [
        "cosine (numpy=2.0.2)",
        "cosine (numpy=2.0.3)",
    ]


@pytest.fixture(scope="module")
def layers(tmp_path_factory, tiny_checkpoint):
    """A model whose last layer is 2."""
    directory = tmp_path_factory.mktemp("layers")
    settings = {"model.name": tiny_checkpoint("bert"), "dataset.permutations": 5}
    for layer in 0, 1, -1, 2:
        run("hf", "cosine", "rooms", settings | {"model.layer": layer}, out=directory / f"layer {layer}")
    for dataset in "rooms", "parts":
        run("hf", "cosine", dataset, settings, out=directory / dataset)
    return directory


def test_layer_under_three_names_is_one_run_that_keeps_its_mean(layers):
    entries, left_out = collect_runs([layers])
    assert [entry.identity.layer for entry in entries] == [None, 0, 1, 2]
    assert len(left_out) == 2
    (overview,) = build_overviews(build_sections(entries))
    assert [row.model for row in overview.rows if "mean" in row.cells] == ["tiny-bert"]


@pytest.mark.parametrize(("depth_is_recorded", "last"), [(True, "2"), (False, "last")])
def test_layer_minus_one_is_the_last(layers, tmp_path, depth_is_recorded, last):
    for layer in -1, 0, 1:
        directory = shutil.copytree(layers / f"layer {layer}", tmp_path / str(layer))
        if not depth_is_recorded:
            edit_record(directory, lambda record: record["model"].pop("layers"))
    (section,) = build_sections(collect_runs([tmp_path])[0])
    ((_, draw),) = iter_curves(section)
    axes = draw().axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0", "1", last]
    assert axes.lines[0].get_ydata()[-1] == json.loads((layers / "layer 2/metrics.json").read_text())["auc"]
    assert section.runs[-1].labels["model"] == "tiny-bert (layer=-1)"


def test_every_built_in_measure_and_dataset_is_explained():
    assert set(load_glossary()["measures"]) == {path.stem for path in ROOT.glob("conf/measure/*.yaml")}
    user_datasets = {"choices", "ewok", "relations", "properties", "scenarios", "similarity", "words"}
    datasets = {path.stem.removesuffix("_released") for path in ROOT.glob("conf/dataset/*.yaml")}
    assert set(load_glossary()["credits"]) == datasets - user_datasets - {"odd_one_out"} | {"triplets"}


def test_runs_that_differ_in_accelerate_are_both_shown(tiny_checkpoint, tmp_path):
    for accelerate in (True, False):
        settings = {"model.name": tiny_checkpoint("bert"), "accelerate": accelerate}
        run("hf", "cosine", "rooms", settings, out=tmp_path / str(accelerate))
    entries, left_out = collect_runs([tmp_path])
    assert [entry.labels["measure"] for entry in entries] == [
        "cosine (accelerate=False)",
        "cosine (accelerate=True)",
    ]
    assert not left_out
