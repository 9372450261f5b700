"""Runs the commands and code in the docs, each page from top to bottom in a directory of its own."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest

from tests import fake_endpoint
from tests.support import BIN, ROOT, run_cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Their commands are many, train the full FFN or load large models.
SLOW = {
    "README.md",
    "benchmarks.md",
    "controls.md",
    "measures.md",
    "sweeps.md",
    "reproduction.md",
    "models.md",
    "servers.md",
    "properties.md",
    "suite.md",
    "your-data.md",
    "python.md",
    "long-runs.md",
    "affordances.md",
    "extending.md",
}


def find_code_blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(p, id=p.name, marks=[pytest.mark.slow] * (p.name in SLOW))
        for p in PAGES
        if find_code_blocks(p)
    ],
)
def test_samples_run(page, tmp_path, tiny_checkpoint, released, glove):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "src").symlink_to(ROOT / "src")
    shutil.copy(glove, tmp_path / "my-vectors.txt.gz")
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    for language, code in find_code_blocks(page):
        if "http://localhost:8000/v1" in code:
            code = code.replace("http://localhost:8000/v1", fake_endpoint.start(tiny_checkpoint("gpt2")).url)
        if "http://localhost:8080/v1" in code:
            code = code.replace("http://localhost:8080/v1", fake_endpoint.start_chat().url)
        # Setting up is the subject of the next test.
        code = re.sub(r"^(make|source) .*", "", code, flags=re.MULTILINE)
        if language == "python":
            done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, code + done.stdout + done.stderr
            continue
        for line in filter(str.strip, code.replace("\\\n", " ").splitlines()):
            program, *arguments = shlex.split(line, comments=True)
            if {"experiment=suite", "experiment=benchmarks", "dataset=piqa"} & set(arguments):
                arguments.append("dataset.sample=40")  # the whole of them takes hours
            if program == "objectlore":
                run_cli(tmp_path, *arguments, fresh="launcher" in line)
            else:
                subprocess.run(["bash", "-ec", line], cwd=tmp_path, env=environment, check=True)


def test_example_script_ranks_and_plots(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = runpy.run_path(str(ROOT / "examples/rank_objects.py"))["table"]
    assert table.loc["saucepan"].idxmax() == "kitchen"
    assert "saucepan" in capsys.readouterr().out
    assert (tmp_path / "ranked.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_make_demo_from_a_fresh_clone(tmp_path):
    subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "clone"], check=True)
    fresh = {name: value for name, value in os.environ.items() if name != "WANDB_MODE"}
    script = "make demo && source .venv/bin/activate && objectlore --help >/dev/null"
    done = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path / "clone", env=fresh, capture_output=True, text=True
    )
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert "Sweep: 2 complete" in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_make_targets_exist(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for target in re.findall(r"(?:^|`)make ([\w-]+)", text, re.MULTILINE):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text(), target
