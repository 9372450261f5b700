"""From configs to objects."""

import hydra
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from objectlore import ObjectloreError, run
from objectlore.probes.splits import assign_folds
from objectlore.runs.build import make_plan
from tests.support import ROOT, write_toy_relation

CONFIGS = sorted(
    f"{group}={path.stem}"
    for group in ("model", "measure", "dataset", "experiment", "search", "hydra/launcher")
    for path in (ROOT / "conf" / group).glob("*.yaml")
)
REQUIRED = {
    "model=hf": ["model.name=x"],
    "model=vectors": ["model.path=x"],
    "model=endpoint": ["model.url=http://127.0.0.1:9", "model.name=x"],
    "model=chat": ["model.url=http://127.0.0.1:9", "model.name=x"],
    "measure=column": ["measure.column=x"],
    "measure=sklearn": ["measure.estimator=x"],
    "dataset=relations": ["dataset.path=x"],
    "dataset=properties": ["dataset.path=x"],
    "dataset=choices": ["dataset.path=x"],
    "dataset=similarity": ["dataset.path=x"],
    "dataset=ewok": ["dataset.path=x"],
    "dataset=scenarios": ["dataset.path=x"],
    "dataset=words": ["dataset.words=[in,on]"],
}


@pytest.mark.parametrize("choice", CONFIGS)
def test_every_config_composes_and_builds(choice):
    group, name = choice.split("=")
    experiment = ["experiment=henlein2022"] * (group == "dataset")
    with hydra.initialize_config_module("objectlore.conf", version_base="1.3"):
        cfg = hydra.compose(
            "config", [choice, *experiment, *REQUIRED.get(choice, [])], return_hydra_config=True
        )
    choices = dict(cfg.hydra.runtime.choices)
    assert choices[group] == name
    cfg = cfg.copy()
    cfg._set_flag("struct", False)
    del cfg["hydra"]
    plan = make_plan(cfg, choices, set())
    assert {plan.measure.kind, plan.dataset.kind} <= {
        "relations",
        "scenarios",
        "relation words",
        "properties",
        "choices",
        "similarity",
    }


def test_yaml_probe_matches_scikit_learn(tmp_path):
    settings = write_toy_relation(tmp_path, noise=2) | {"measure.folds": 4}
    result = run("vectors", "logistic", "relations", settings, config_dir=ROOT / "examples/mine")
    pairs = pd.read_csv(settings["dataset.path"]).sort_values("source")
    x = pd.read_csv(settings["model.path"], sep=" ", header=None, index_col=0).loc[pairs["source"]]
    folds = assign_folds(pairs["target"].to_numpy(), 4, 0)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    expected = cross_val_predict(
        pipeline, x.astype("f4"), pairs["target"], cv=PredefinedSplit(folds), method="predict_proba"
    )
    np.testing.assert_allclose(result.scores["score"], expected.ravel(), atol=1e-4)
    assert result.record["trained"]


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        ({"_target_": "sklearn.svm.Absent"}, "Cannot build the measure.*sklearn.svm.Absent"),
        ({"_target_": "sklearn.svm.SVC", "absent": 1}, "Cannot build the measure.*'absent'"),
        ({"_target_": "sklearn.svm.SVC", "C": -1}, "cannot be fitted.*'C' parameter"),
        ({"_target_": "sklearn.svm.SVR"}, "no scikit-learn classifier"),
    ],
)
def test_bad_estimator_is_named(tmp_path, estimator, message):
    with pytest.raises(ObjectloreError, match=message):
        run(
            "vectors", "sklearn", "relations", write_toy_relation(tmp_path) | {"measure.estimator": estimator}
        )


@pytest.mark.parametrize(("noise", "low", "high"), [(0.7, 0.9, 1), (100, 0.25, 0.7)])
def test_strong_regularisation_does_not_reverse_the_answer(tmp_path, noise, low, high):
    timid = {"measure.estimator": {"_target_": "sklearn.linear_model.LogisticRegression", "alpha": 1e6}}
    assert (
        low
        < run("vectors", "sklearn", "relations", write_toy_relation(tmp_path, noise=noise) | timid).metrics[
            "auc"
        ]
        <= high
    )


def test_seed_reaches_an_estimator(tmp_path):
    forest = {"measure.estimator": {"_target_": "sklearn.ensemble.RandomForestClassifier", "n_estimators": 3}}
    first, again, other = (
        run("vectors", "sklearn", "relations", write_toy_relation(tmp_path) | forest | {"seed": seed}).scores
        for seed in (0, 0, 1)
    )
    assert first.equals(again)
    assert not first.equals(other)
