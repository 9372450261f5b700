"""The `objectlore-report` command."""

import argparse
import sys
from pathlib import Path

from ..core.errors import ObjectloreError


def main() -> None:
    """Run the `objectlore-report` command with the arguments in `sys.argv`."""
    description = "Compare finished runs. It needs no account and loads no model."
    parser = argparse.ArgumentParser(prog="objectlore-report", description=description)
    parser.add_argument("roots", nargs="+", type=Path, metavar="DIR", help="runs, or directories above them")
    parser.add_argument("--out", type=Path, default=Path("report"), metavar="DIR", help="default: report")
    parser.add_argument("--all-figures", action="store_true", help="draw every run's figures, however many")
    arguments = parser.parse_args()

    # Deferred, so that `--help` does not wait for pandas and matplotlib.
    from .build import build_exports, build_report
    from .collect import collect_runs
    from .output import write_report
    from .page import render_page

    try:
        runs, left_out = collect_runs(arguments.roots)
        if left_out:
            print(f"{len(left_out)} directories are left out; the page's end says why.")
        report = build_report(runs, arguments.all_figures)
        files = build_exports(report) | {"index.html": render_page(report, left_out)}
        edited = write_report(arguments.out, files)
    except (ObjectloreError, OSError) as error:
        sys.exit(f"Error: {error}")
    if edited:
        print(f"Files of the earlier report had been edited, and are kept as {', '.join(edited)}")
    page_path = arguments.out / "index.html"
    print(f"{len(runs)} runs: {page_path}, with its tables, figures and methods beside it")
