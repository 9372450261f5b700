"""The command, as a real process."""

import json
import shlex

import pandas as pd
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

import objectlore
from objectlore.runs.overrides import quote_override
from objectlore.runs.storage import read_run
from tests.support import ROOT, read_wandb_summary, run_cli, write_toy_arguments

QUICK_FFN = ["measure.repeats=2", "measure.epochs=10"]


def test_main_command_and_its_offline_wandb_runs(tmp_path):
    environment = {"WANDB_MODE": "online"}  # with no login, as on a fresh machine
    done = run_cli(tmp_path, "-m", "model=bert,gpt2", "measure=ffn", *QUICK_FFN, fresh=True, **environment)
    # The count of progress lines depends on the machine's load.
    assert sum("%, about " not in line for line in done.stdout.splitlines()) < 40
    assert "paper" not in done.stdout
    assert done.stdout.count("chance is 0.5") == 2
    (sweep,) = tmp_path.glob("multirun/*/*")
    upload = done.stdout.split("wandb sync ")[1].strip()
    assert len(list(tmp_path.glob(upload))) == 3
    groups = set()
    for job, model in enumerate(("bert", "gpt2")):
        run = read_run(sweep / str(job))
        assert list(run.scores) == ["source", "target", "gold", "score"]
        assert len(run.record["model"]["revision"]) == 40
        assert run.record["config"]["measure"]["repeats"] == 2
        assert (run.directory / "heatmap.png").read_bytes().startswith(b"\x89PNG")
        (directory,) = run.directory.glob("wandb/offline-run-*")
        logged = read_wandb_summary(directory)
        assert {key: logged["summary"][key] for key in run.metrics} == pytest.approx(run.metrics)
        assert logged["summary"]["train/loss"] == pytest.approx(
            pd.read_csv(run.directory / "loss.csv")["loss"].iloc[-1]
        )
        assert {"scores", "heatmap"} <= {key.split(".")[0] for key in logged["summary"]}
        assert logged["config"].items() >= {"model": model, "measure": "ffn", "dataset": "rooms"}.items()
        stream = next(directory.glob("*.wandb")).read_bytes()
        assert "\n".join(run.record["findings"]).encode() in stream
        groups.add(sweep.name.encode() in stream)
    assert groups == {True}
    (table,) = sweep.glob("comparison/wandb/offline-run-*/files/media/table/*.json")
    assert [row[1] for row in json.loads(table.read_text())["data"]] == ["bert", "gpt2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model=bret", "no model 'bret'. Did you mean bert?"),
        ("measure=cosin", "Did you mean cosine?"),
        ("measure.epoch=3", "no setting 'measure.epoch'"),
        ("measure.lr=fast", "measure.lr=fast"),
        ("measure.repeats=0", "measure.repeats=0"),
        ("measure=cosine measure.folds=3", "no setting 'measure.folds'"),
        ("model.dtype=half", "'bfloat16'"),
        ("model.layer=13", "layers 0 (the embeddings) to 12"),
        ("seed=-1", "seed=-1"),
        ("device=gpu", "device=gpu"),
        ("wandb.mode=of", "wandb.mode=of"),
        ("model=hf", "give model.name="),
        ("model=hf model.name=./absent/model", "is no local directory"),
        ("dataset=relations dataset.path=absent.csv", "no file"),
        ("model=bert,gpt2", "Add -m"),
        ("'dataset.path=a (1).csv'", "quote"),
        ("model=FacebookAI/xlm-roberta-base", "model=hf model.name=FacebookAI/xlm-roberta-base"),
        ("model=gpt2 measure=masked_target", "measure=combined"),
        ("measure=surprisal", "this dataset holds relations"),
        ("model=gpt2 measure=next_target dataset=verbs", "no next_target template"),
        ("model=endpoint model.url=http://me:secret@127.0.0.1/v1", "no password"),
        ("-m model=bert,gtp2", "Did you mean gpt2?"),
        ("-m measure=svm,cosine measure.epoch=3", "no setting 'measure.epoch' in any job"),
        ("-m measure=cosine,svn measure.c=3", "Did you mean svm?"),
        ("measure=sklearn", "give measure.estimator="),
        ("measure=sklearn measure.estimator=forest", "no scikit-learn classifier"),
        ("measure._target_=absent.Class", "Cannot build the measure. Error locating target 'absent.Class'"),
    ],
)
def test_invalid_argument_gets_a_short_message(tmp_path, arguments, message):
    done = run_cli(tmp_path, *shlex.split(arguments), ok=False)
    assert message in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert not list(tmp_path.rglob("run.json"))


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("Werkzeuge für Berufe.csv", "Werkzeuge für Berufe.csv"),
        ("[üblich,gut]", ["üblich", "gut"]),
        ('["üblich"]', ["üblich"]),
        ('The {source}, "sure", is {target}.', 'The {source}, "sure", is {target}.'),
        ('"{source} ü"', "{source} ü"),
        ("C:\\ü\\", "C:\\ü\\"),
        ("/c/en/{word}", "/c/en/{word}"),
        ("<|endoftext|>", "<|endoftext|>"),
        ("3", 3),
    ],
)
def test_accents_and_templates_need_no_second_quotes(typed, value):
    assert OverridesParser.create().parse_override(quote_override(f"dataset.x={typed}")).value() == value


def test_wandb_failure_loses_nothing(tmp_path):
    done = run_cli(
        tmp_path,
        *write_toy_arguments(tmp_path),
        "measure=cosine",
        "wandb.project=a/b",
        "hydra.run.dir=r",
        WANDB_MODE="offline",
    )
    assert "W&B failed" in done.stderr
    assert read_run(tmp_path / "r").metrics["accuracy"] == 23 / 24


def test_shadowed_user_config_is_rejected(tmp_path):
    (tmp_path / "mine/model").mkdir(parents=True)
    (tmp_path / "mine/model/bert.yaml").write_text("name: other\n")
    assert "Rename it" in run_cli(tmp_path, "--config-dir", "mine", ok=False).stderr


def test_help_lists_every_config(tmp_path):
    words = set(run_cli(tmp_path, "--help").stdout.replace("=", " ").split())
    groups = ("model", "measure", "dataset", "experiment", "search", "hydra/launcher")
    assert {path.stem for group in groups for path in (ROOT / "conf" / group).glob("*.yaml")} <= words


def test_help_says_what_each_checkpoint_offers():
    text = (ROOT / "conf/hydra/help/objectlore.yaml").read_text()
    for name in ("modernbert", "pythia", "smollm2", "smollm2_instruct", "flan_t5", "minilm"):
        (line,) = [line for line in text.splitlines() if name in line.split()]
        offered = {ability.name.lower() for ability in objectlore.load(name)._extractor.abilities()} - {
            "context"
        }
        assert set(line.strip().split("  ")[0].split()) == offered
