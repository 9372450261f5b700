"""A table as CSV and Markdown, with users' text escaped."""

import re
from decimal import Decimal

import pandas as pd

from ..core.csv_files import encode_csv
from .tables import Table

_NEGATIVE_NUMBER = re.compile(r"-(0|[1-9][0-9]*)(\.[0-9]+)?(e[+-][0-9]{2})?")


def _format_rows(table: Table) -> list[list[str]]:
    return [[" ".join(lines) for lines in row] for row in table.format_lines()]


def format_csv(table: Table) -> bytes:
    """Return `table` as CSV, rounded as on the page."""
    # As a string, a negative number would be escaped like a formula.
    frame = pd.DataFrame(_format_rows(table), columns=table.columns)
    return encode_csv(frame.map(lambda text: Decimal(text) if _NEGATIVE_NUMBER.fullmatch(text) else text))


def escape_markdown(text: str) -> str:
    """Return `text` with the characters that Markdown interprets escaped."""
    return re.sub(r"[\\`*_<>|$&~#!]|\](?=\()", r"\\\g<0>", text)


def format_markdown(title: str, table: Table) -> str:
    """Return `table` as Markdown, with `title` above it and its note below."""
    header, *body = ([escape_markdown(cell) for cell in row] for row in (table.columns, *_format_rows(table)))
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body)]
    return "\n".join([f"**{escape_markdown(title)}**", "", *lines, "", escape_markdown(table.note), ""])
