"""The package as users install it."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, write_toy_arguments


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_installed_outside_the_checkout(tmp_path, require_resource, source, tiny_checkpoint):
    require_resource((ROOT / ".git").exists(), "this is no git checkout")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        copy = shutil.copytree(
            ROOT,
            tmp_path / "copy",
            ignore=shutil.ignore_patterns(".*", "outputs", "multirun", "*.egg-info", "build"),
        )
        build = [sys.executable, "-m", "build", "--no-isolation", copy, "-o", tmp_path]
        subprocess.run(build, check=True, capture_output=True)
        (package,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, package], check=True
    )

    def run_installed(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.run(
            arguments, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True
        ).stdout

    assert run_installed(sys.executable, "-c", "import objectlore.conf as c; print(c.__file__)").startswith(
        str(site)
    )
    vectors = write_toy_arguments(tmp_path)
    assert "chance is 0.5" in run_installed(site / "bin/objectlore", *vectors, "measure=cosine")
    assert "1 run" in run_installed(site / "bin/objectlore-report", "outputs")
    assert "3 lists" in run_installed(site / "bin/objectlore-survey", "affordances")
    for site_file in (ROOT / "src/survey/site").rglob("*.*"):
        assert (
            tmp_path / "survey" / site_file.relative_to(ROOT / "src/survey/site")
        ).read_bytes() == site_file.read_bytes()
    if source == "wheel":
        quick = [
            "model=hf",
            f"model.name={tiny_checkpoint('gpt2')}",
            "dataset.sample=6",
            "dataset.permutations=10",
        ]
        suite = run_installed(site / "bin/objectlore", "-m", "experiment=suite", "measure=phrase", *quick)
        assert "Sweep: 6 complete" in suite
        assert (site / "hydra_plugins/objectlore/launchers.py").is_file()
        assert "Apache-2.0" in (site / "objectlore/data/README.md").read_text()
        check_types(tmp_path, site)


def check_types(directory, site):
    """mypy on a user's scripts. It reads a package on PYTHONPATH as an installed one."""
    (directory / "script.py").write_text(
        "import objectlore\n"
        'objectlore.run("bert").no_such_field\n'
        'objectlore.run("bert").record["no_such_key"]\n'
        'objectlore.run("bert").scores.to_csv(no_such_option=1)\n'
        "objectlore.no_such_function()\n"
        'auc: float = objectlore.run("bert").metrics["auc"]\n'
    )
    examples = sorted((ROOT / "examples").rglob("*.py"))
    options = ["--strict", "--disable-error-code=import-untyped", "--config-file="]
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "mypy",
            *options,
            "script.py",
            *(shutil.copy(path, directory) for path in examples),
        ],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    faults = [line.partition(": error")[0] for line in done.stdout.splitlines() if ": error" in line]
    assert faults == [f"script.py:{line}" for line in (2, 3, 4, 5)], done.stdout
    assert '"Result" has no attribute "no_such_field"' in done.stdout
