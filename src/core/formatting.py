"""Formatting of numbers and tables for the console and the report."""

import re
from collections.abc import Mapping

import pandas as pd


def format_p_value(p: float) -> str:
    """Return `p` with three decimals, or `<0.001` if that would round to 0."""
    return "<0.001" if p < 0.0005 else f"{p:.3f}"


def format_estimate(metrics: Mapping[str, float], key: str) -> str:
    """Return the metric `key` with its 95% interval."""
    low, high = metrics[f"{key}_low"], metrics[f"{key}_high"]
    return f"{key} {metrics[key]:.3f} (95% interval {low:.3f} to {high:.3f})"


def format_baseline_verdict(baseline: str, is_beyond: bool) -> str:
    """Return the opening of the verdict's line on `baseline`."""
    return f"Beyond {baseline}" if is_beyond else f"Nothing is shown to be left beyond {baseline}"


def make_natural_sort_key(text: str) -> str:
    """Return a sort key for `text` under which `item 2` precedes `item 10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)


def format_table(frame: pd.DataFrame) -> str:
    """Return `frame` as indented text, with text aligned left and numbers aligned right."""
    columns = []
    for name, values in frame.items():
        is_numeric = pd.api.types.is_numeric_dtype(values)
        cells = [str(name), *(_format_cell(value, str(name)) for value in values)]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if is_numeric else cell.ljust(width) for cell in cells])
    return "\n".join("  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _format_cell(value: object, column: str) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    return format_p_value(value) if column.split("/")[0] == "p" else f"{value:.3f}"
