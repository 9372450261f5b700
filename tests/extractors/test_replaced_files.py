"""No cache entry is filed under the identity of other weights."""

import shutil

import numpy as np
import pytest

import objectlore
from objectlore import ObjectloreError
from tests.support import build_tiny_checkpoint, write_vectors

TEXT = "A kettle boils water."


@pytest.mark.parametrize("weights_are_loaded", [False, True])
def test_checkpoint_replaced_after_load_is_rejected(tmp_path, weights_are_loaded):
    seed = 100 + weights_are_loaded
    original = build_tiny_checkpoint("gpt2", tmp_path / "original", seed=seed)
    replacement = build_tiny_checkpoint("gpt2", tmp_path / "replacement", seed=seed + 2)
    directory = shutil.copytree(original, tmp_path / "model")
    model = objectlore.load(directory, cache_dir=tmp_path / "cache")
    if weights_are_loaded:
        model.score("Another text.")
    shutil.copyfile(replacement / "model.safetensors", directory / "model.safetensors")
    for compute in (model.score, model.embed):
        with pytest.raises(ObjectloreError, match=r"content of .*model changed after the model was loaded"):
            compute(TEXT)

    for source, copy in (original, original), (replacement, directory):
        expected = objectlore.load(source, cache_dir=tmp_path / f"cache-{source.name}").score(TEXT)
        np.testing.assert_allclose(
            objectlore.load(copy, cache_dir=tmp_path / "cache").score(TEXT), expected, atol=1e-3
        )


def test_weights_overwritten_in_place_and_then_restored_are_loaded_again(tmp_path):
    original = build_tiny_checkpoint("gpt2", tmp_path / "original", seed=110)
    replacement = build_tiny_checkpoint("gpt2", tmp_path / "replacement", seed=111)
    expected = objectlore.load(original, cache_dir=tmp_path / "other-cache").score(TEXT)
    directory = shutil.copytree(original, tmp_path / "model")
    model = objectlore.load(directory, cache_dir=tmp_path / "cache")
    model.score("Another text.")
    shutil.copyfile(replacement / "model.safetensors", directory / "model.safetensors")
    (directory / "model.safetensors").unlink()
    shutil.copyfile(original / "model.safetensors", directory / "model.safetensors")
    np.testing.assert_allclose(model.score(TEXT), expected, atol=1e-3)


def test_touched_checkpoint_and_changed_working_directory_are_accepted(
    tiny_checkpoint, tmp_path, monkeypatch
):
    shutil.copytree(tiny_checkpoint("gpt2"), tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    model = objectlore.load("model", cache_dir=tmp_path / "cache")
    (tmp_path / "model/model.safetensors").touch()
    monkeypatch.chdir(tmp_path / "cache")
    np.testing.assert_allclose(
        model.score(TEXT), objectlore.load(tiny_checkpoint("gpt2")).score(TEXT), atol=1e-3
    )


def test_vector_file_replaced_after_load_is_rejected(tmp_path):
    original = {"cup": [1, 2], "hat": [3, 4]}
    path = write_vectors(tmp_path / "vectors.txt", original)
    model = objectlore.load(path, cache_dir=tmp_path / "cache")
    model.embed("cup")
    write_vectors(path, {"cup": [5, 6], "hat": [7, 8]})
    with pytest.raises(ObjectloreError, match="changed after the model was loaded"):
        model.embed("hat")
    write_vectors(path, original)
    assert objectlore.load(path, cache_dir=tmp_path / "cache").embed("hat").tolist() == [[3, 4]]
