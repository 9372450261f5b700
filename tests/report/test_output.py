"""A report replaces the one before it, and nothing else."""

import json

import pandas as pd
import pytest

from objectlore import ObjectloreError
from objectlore.report.formats import format_csv
from objectlore.report.output import MANIFEST_FILE, write_report
from objectlore.report.tables import Cell, Table
from tests.support import ROOT, run_report


def list_files(directory):
    return {path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()} - {
        MANIFEST_FILE
    }


def test_formats_1_and_2_give_one_report_which_a_smaller_one_replaces(tmp_path):
    stored, out = ROOT / "tests/stored", tmp_path / "report"
    assert (
        run_report(
            tmp_path, stored / "format1/scenarios", stored / "format1/words", stored / "format2/relations"
        ).returncode
        == 0
    )
    assert len(pd.read_csv(out / "runs.csv")) == 3
    assert {"auc", "expected", "accuracy"} <= set(pd.read_csv(out / "overview.csv"))
    (out / "figures/mine.pdf").write_text("mine")
    (out / "colours-auc.tex").write_text("edited")
    done = run_report(tmp_path, stored / "format1/words")
    assert "colours-auc.edited.tex" in done.stdout
    assert list_files(out) - set(json.loads((out / MANIFEST_FILE).read_text())) == {
        "figures/mine.pdf",
        "colours-auc.edited.tex",
    }


def test_no_edit_is_lost(tmp_path):
    for edit in "first", "second":
        write_report(tmp_path, {"methods.md": b"draft"})
        (tmp_path / "methods.md").write_text(edit)
    write_report(tmp_path, {"methods.md": b"new"})
    assert {path.read_text() for path in tmp_path.glob("*.md")} == {"first", "second", "new"}


def test_unlisted_file_is_not_overwritten(tmp_path):
    (tmp_path / "methods.tex").write_text("my paper")
    with pytest.raises(ObjectloreError, match=r"methods\.tex"):
        write_report(tmp_path, {"runs.csv": b"", "methods.tex": b""})
    assert list_files(tmp_path) == {"methods.tex"}
    assert (tmp_path / "methods.tex").read_text() == "my paper"


def test_manifest_cannot_delete_outside_the_directory(tmp_path):
    write_report(tmp_path / "out", {"a.csv": b"same"})
    (tmp_path / "a.csv").write_bytes(b"same")
    digest = json.loads((tmp_path / "out" / MANIFEST_FILE).read_text())["a.csv"]
    (tmp_path / "out" / MANIFEST_FILE).write_text(
        json.dumps({"../a.csv": digest, str(tmp_path / "a.csv"): digest})
    )
    write_report(tmp_path / "out", {})
    assert (tmp_path / "a.csv").exists()


def test_negative_numbers_are_not_escaped_as_formulas():
    rows = [{"run": "-1+2", "effect": Cell(-0.519, ".3g")}, {"run": "-a", "effect": Cell(-2e-6, ".3g")}]
    assert format_csv(Table("t", "", rows)) == b"run,effect\n'-1+2,-0.519\n'-a,-0.000002\n"
