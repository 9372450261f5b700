"""The report as one page, which needs no other file and no network."""

import base64
from itertools import chain
from pathlib import Path
from typing import Any

import jinja2

from ..build import Report
from ..figures import MAX_DRAWN_RUNS
from ..methods import describe_measures
from ..tables import Table, build_summary_table
from .data import build_page_data

_DIRECTORY = Path(__file__).parent
# In characters. A longer word may break.
_MAX_WORD_LENGTH = 16


def render_page(report: Report, left_out: list[str]) -> bytes:
    """Return index.html for `report`. `left_out` has a line for each directory that is not in it."""
    options: dict[str, Any] = {"autoescape": True, "undefined": jinja2.StrictUndefined, "trim_blocks": True}
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_DIRECTORY), **options)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {"build_summary_table": build_summary_table, "max_drawn_runs": MAX_DRAWN_RUNS}
    environment.globals["compute_min_widths"] = _compute_min_widths
    preact = base64.b64encode((_DIRECTORY / "vendor" / "preact.mjs").read_bytes()).decode()
    context = {"data": build_page_data(report), "measures": describe_measures(report.runs), "preact": preact}
    return environment.get_template("page.html").render(context, report=report, left_out=left_out).encode()


def _compute_min_widths(table: Table) -> list[int]:
    """Return the length of each column's longest word, up to `_MAX_WORD_LENGTH`."""
    columns = zip(table.header, *table.format_lines(), strict=True)
    words = (" ".join(chain(*column)).split() for column in columns)
    return [min(max(map(len, column), default=0), _MAX_WORD_LENGTH) for column in words]
