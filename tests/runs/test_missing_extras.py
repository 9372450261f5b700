"""An extra that is not installed matters only to what needs it. `.ci/check-base-install` has none at all."""

import importlib.metadata
import sys
from importlib.util import find_spec

import pytest

from objectlore import ObjectloreError, run
from objectlore.runs import execute
from tests.support import write_toy_relation


def test_run_without_gensim_records_the_other_versions(monkeypatch):
    def get_version(name):
        return importlib.metadata.version("no-such-package" if name == "gensim" else name)

    monkeypatch.setattr(execute, "version", get_version)
    monkeypatch.setattr(execute, "_get_versions", execute._get_versions.__wrapped__)
    versions = run(None, "frequency", "rooms").record["versions"]
    assert "gensim" not in versions
    assert versions["torch"] == importlib.metadata.version("torch")


@pytest.mark.parametrize("model", ["vectors", "glove"])
def test_static_vectors_without_gensim_name_an_installed_module(tmp_path, monkeypatch, model):
    """`glove` must fail before its download starts."""
    monkeypatch.setitem(sys.modules, "gensim", None)
    settings = {"cache_dir": tmp_path, "dataset.path": write_toy_relation(tmp_path)["dataset.path"]}
    if model == "vectors":
        settings["model.path"] = tmp_path / "toy.txt"
    else:
        settings["model.download.url"] = "http://127.0.0.1:9/glove.zip"
    with pytest.raises(ObjectloreError, match="need gensim") as raised:
        run(model, "cosine", "relations", settings)
    assert find_spec(str(raised.value).rpartition(" -m ")[2])
