"""Each template and each layer alone, and the correction for choosing the best."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import objectlore
from objectlore import run
from objectlore.core.types import Ability, Extractor, Tokens
from objectlore.report.build import build_exports, build_report
from objectlore.report.collect import collect_runs
from objectlore.report.comparisons import compare_runs
from objectlore.report.sections import build_sections
from objectlore.stats.dependence import INDEPENDENT
from objectlore.stats.selection import analyse_selection
from tests import fake_endpoint
from tests.support import ROOT, count_forward_passes

SAMPLE = {"dataset.sample": 15, "dataset.permutations": 99}
PHRASES = [
    "A/An {source} is in the {target}.",
    "The {target} has a/an {source}.",
    "I got the {source} from the {target}.",
]
FRAMES = ["This is a/an {source}.", "I see a/an {source}."]


@pytest.mark.parametrize(
    ("measure", "key", "templates"),
    [
        ("phrase", "dataset.template", PHRASES),
        ("combined", "dataset.template", PHRASES),
        ("cosine", "dataset.templates.source", FRAMES),
        ("ridge", "dataset.templates.source", FRAMES),
    ],
)
def test_each_template_gets_the_result_of_a_run_with_it_alone(tiny_checkpoint, measure, key, templates):
    settings = {"model.name": tiny_checkpoint("gpt2")} | SAMPLE
    result = run("hf", measure, "rooms", settings | {key: templates})
    with count_forward_passes() as counts:
        expected = {
            text: run("hf", measure, "rooms", settings | {key: text}).metrics["auc"] for text in templates
        }
    assert not counts
    assert dict(result.tables["templates"].to_numpy()) == pytest.approx(expected)
    low, high = min(expected.values()), max(expected.values())
    assert result.record["findings"][-1].startswith(
        f"Wording: single templates give auc {low:.3f} to {high:.3f}"
    )


def test_slow_probe_compares_templates_on_request(tiny_checkpoint):
    settings = {"model.name": tiny_checkpoint("gpt2"), "dataset.templates.source": FRAMES} | SAMPLE
    assert "templates" not in run("hf", "svm", "rooms", settings).tables
    result = run("hf", "svm", "rooms", settings | {"dataset.compare_templates": True})
    assert list(result.tables["templates"]["template"]) == FRAMES


@pytest.mark.parametrize(("dataset", "settings"), [("rooms", SAMPLE), ("affordances", {})])
def test_each_question_is_evaluated_alone(tmp_path, dataset, settings):
    questions = ['Is this true? "{sentence}"', 'Is this plausible? "{sentence}"']
    settings = settings | {"model.name": "fake", "model.url": fake_endpoint.start_chat().url}
    settings |= {"dataset.template": PHRASES[0]} if dataset == "rooms" else {}
    results = []
    for index, texts in enumerate([questions, questions[:1]]):
        (tmp_path / f"{index}.yaml").write_text(f"ask: {texts!r}")
        results.append(
            run("chat", "ask", dataset, settings | {"dataset.template_file": tmp_path / f"{index}.yaml"})
        )
    table = results[0].tables["templates"]
    assert len(table) == 2
    assert table.iloc[0, 1] == pytest.approx(results[1].metrics[table.columns[1]])


class TemplateExpert(Extractor):
    """It knows the rooms in the sentences that contain `cue`, and has them backwards in the others."""

    def __init__(self, cue):
        self._cue, self._rooms = (
            cue,
            dict(pd.read_csv(ROOT / "src/data/rooms.csv")[["source", "target"]].to_numpy()),
        )

    def abilities(self):
        return frozenset({Ability.CAUSAL})

    def identity(self):
        return {"revision": self._cue}

    def log_probs(self, requests):
        results = []
        for text in (request.span.text for request in requests):
            is_true = any(source in text and room in text for source, room in self._rooms.items())
            results.append(Tokens(np.zeros(1, int), np.array([float(is_true == (self._cue in text))])))
        return results


def test_report_says_when_the_template_reverses_the_order_of_models(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/expert.yaml").write_text(f"_target_: {__name__}.TemplateExpert\ncue: null\n")
    for cue, template in product(["is in", "has"], PHRASES[:2]):
        settings = {"model.cue": cue, "dataset.template": template} | SAMPLE
        run(
            "expert",
            "phrase",
            "rooms",
            settings,
            config_dir=tmp_path,
            out=tmp_path / "runs" / cue / template[:3],
        )
    files = build_exports(build_report(collect_runs([tmp_path / "runs"])[0]))
    (templates,), (controls,) = (
        [files[name] for name in files if name.endswith(f"{table}.md")] for table in ("templates", "controls")
    )
    assert b"The order of the models reverses with the template" in templates
    assert b"partial" in controls


def test_all_layers_come_from_one_pass_and_equal_single_runs(tiny_checkpoint, tmp_path):
    settings = {"model.name": tiny_checkpoint("bert"), "cache_dir": tmp_path / "cache"} | SAMPLE
    with count_forward_passes() as all_counts:
        result = run("hf", "ridge", "rooms", settings | {"model.layer": "all"}, out=tmp_path / "runs/all")
    with count_forward_passes() as single_counts:
        singles = [
            run("hf", "ridge", "rooms", settings | {"model.layer": i, "cache_dir": tmp_path / "other"})
            for i in range(3)
        ]
    assert all_counts == single_counts
    layers = pd.read_csv(tmp_path / "runs/all/layers.csv")
    np.testing.assert_allclose(layers["auc"], [single.metrics["auc"] for single in singles])
    best = singles[result.metrics["best_layer"]]
    pd.testing.assert_frame_equal(result.scores, best.scores)
    assert best.metrics["auc"] == pytest.approx(layers["auc"].max())
    assert result.metrics["auc"] < best.metrics["auc"]
    assert result.metrics["p"] > best.metrics["p"]
    assert result.metrics["auc_low"] < best.metrics["auc_low"]
    assert result.record["findings"][1].startswith(f"auc {result.metrics['auc']:.3f}")

    run(
        "hf",
        "ridge",
        "rooms",
        settings | {"model.layer": result.metrics["best_layer"]},
        out=tmp_path / "runs/best",
    )
    (section,) = build_sections(collect_runs([tmp_path / "runs"])[0])
    assert compare_runs(section)[0].values == pytest.approx([best.metrics["auc"], result.metrics["auc"]])


def test_all_layers_work_for_scenarios_and_are_ignored_where_no_vector_is_read(tiny_checkpoint):
    settings = {"model.name": tiny_checkpoint("gpt2"), "model.layer": "all"}
    result = run("hf", "cosine_concepts", "affordances", settings)
    assert result.metrics["expected"] <= result.tables["layers"]["expected"].max()
    assert "layers" not in run("hf", "phrase", "rooms", settings | SAMPLE).tables


def test_embed_stacks_all_layers(tiny_checkpoint):
    model, words = objectlore.load(tiny_checkpoint("bert")), ["pot", "colander"]
    expected = np.stack([model.embed(words, layer) for layer in range(3)], axis=1)
    np.testing.assert_array_equal(model.embed(iter(words), "all"), expected)


def test_best_of_13_on_noise_is_unbiased_and_keeps_its_level():
    generator, estimates, p_values = np.random.default_rng(0), [], []
    for _ in range(100):
        units = (generator.exponential(size=(60, 13)) + generator.exponential(size=(60, 1)) - 2) / 2**0.5
        selection = analyse_selection(units.mean(axis=0), units, INDEPENDENT, trained=False)
        best = units[:, selection.best].mean()
        corrected = selection.correct_metrics({"mean": best, "p": stats.norm.sf(best * 60**0.5)}, "mean")
        estimates.append((best, corrected["mean"]))
        p_values.append(corrected["p"])
    uncorrected, corrected = np.mean(estimates, axis=0)
    assert abs(corrected) < 0.03 < 0.12 < uncorrected
    assert np.mean(np.array(p_values) <= 0.05) <= 0.09


def test_clear_winner_is_not_corrected():
    units = np.random.default_rng(0).normal([0, 0, 3], size=(100, 3))
    assert analyse_selection(units.mean(axis=0), units, INDEPENDENT, trained=True)[:2] == pytest.approx(
        (2, 0)
    )
