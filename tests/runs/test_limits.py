"""Absurd settings and work that cannot fit are refused before any model loads."""

import re
import resource
import subprocess

import pandas as pd
import pytest
import yaml
from hydra.utils import get_class

from objectlore import ObjectloreError, run
from objectlore.runs.build import SharedSettings
from objectlore.runs.tracking import Tracker
from tests.support import ROOT, build_command


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("measure.repeats", 1e9),
        ("measure.hidden", 1e7),
        ("dataset.permutations", 1e9),
        ("cache_limit_gb", -1),
        ("measure.lr", float("nan")),
    ],
)
def test_setting_out_of_range_is_named(key, value):
    with pytest.raises(ObjectloreError, match=f"{key}=.* cannot be used"):
        run("hf", "ffn", "rooms", {"model.name": "no such model", key: value})


def test_every_numeric_setting_has_an_upper_bound_that_the_docs_state():
    targets = {yaml.safe_load(path.read_text()).get("_target_") for path in ROOT.glob("conf/[md]*/*.yaml")}
    stated = (ROOT / "docs/long-runs.md").read_text()
    for cls in SharedSettings, Tracker, *map(get_class, filter(None, targets)):
        for name, field in getattr(cls, "__pydantic_fields__", {}).items():
            described = f"{field.annotation} {field.metadata}"
            # A layer is checked against the model's own depth.
            if re.search(r"\b(int|float)\b", str(field.annotation)) and name != "layer":
                assert re.search(r"\bL[et]\(", described), (cls, name)
                assert re.search(rf"[`.]{name}`", stated), name


def test_probe_that_cannot_fit_says_what_it_needs(tmp_path):
    pd.DataFrame({"source": f"s{i}", "target": f"t{i % 3}"} for i in range(15_000)).to_csv(
        tmp_path / "a.csv", index=False
    )
    done = subprocess.run(
        build_command(
            "model=hf", "model.name=no-such-model", "measure=ridge", "dataset=relations", "dataset.path=a.csv"
        ),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2),
    )
    assert re.fullmatch(r"Error: .* 15,000 sources needs about \d\.\d GB of memory, .*\n", done.stderr)
