"""THINGS and CoDa under every measure. The models are tiny, as only the size of the tables is at issue."""

import numpy as np
import pytest

from objectlore import ObjectloreError, run
from tests import fake_endpoint
from tests.support import ROOT

NAMES = [
    path.stem for path in sorted((ROOT / "conf/measure").glob("*.yaml")) if ".relations." in path.read_text()
]
TEMPLATES = {
    "template": "The {source} is {target}.",
    "next_source": "One {target} thing is a/an {source}",
    "next_source_neutral": "One thing is a/an {source}",
    "next_target_neutral": "It is {target}",
}


@pytest.mark.slow
@pytest.mark.parametrize("measure", NAMES)
@pytest.mark.parametrize(("file", "shape"), [("coda-colours", (521, 11)), ("things-categories", (1258, 27))])
def test_large_tables(shared, tiny_checkpoint, file, shape, measure):
    family = "bert" if measure.startswith("masked") else "gpt2"
    settings = {
        "model.name": tiny_checkpoint(family),
        "dataset.path": shared / f"user-data/{file}.csv",
        "dataset.templates": TEMPLATES,
    }
    if measure == "ask":  # a tiny model does not answer
        settings |= {"model.url": fake_endpoint.start_chat().url, "model.name": "fake"}
    if measure == "ffn":
        settings |= {"measure.folds": 5, "measure.repeats": 2}
    if measure == "sklearn":
        settings |= {"measure.folds": 5, "measure.estimator": {"_target_": "sklearn.svm.LinearSVC"}}
    if "target" in measure and "things" in file:
        # `kitchen tool` and `kitchen appliance` start alike, so the paper's measures cannot tell them apart.
        with pytest.raises(ObjectloreError, match="share theirs"):
            run("hf", measure, "relations", settings)
        return
    result = run("chat" if measure == "ask" else "hf", measure, "relations", settings)
    assert len(result.scores) == np.prod(shape)
    assert np.isfinite(list(result.metrics.values())).all()
    assert len(result.figures["heatmap.png"]) < 200_000
