"""What the page's script reads. Numbers are laid out here, so that the page and the tables agree."""

from typing import Any

import numpy as np
import pandas as pd

from ...core.formatting import format_p_value
from ..build import Report, SectionResult
from ..comparisons import Comparison, count_tests
from ..section import Lookup
from ..tables import partition_evenly

# A table with more columns of results is shown in parts, so that it fits a printed page.
_MAX_COLUMNS = 6


def build_page_data(report: Report) -> list[dict[str, Any]]:
    """Return each section of `report` as JSON data."""
    return [_serialize_section(result) for result in report.results]


def _serialize_section(result: SectionResult) -> dict[str, Any]:
    section, indices = result.section, {run: index for index, run in enumerate(result.ranking)}
    mistakes = section.find_mistakes()
    pairs = [[indices[pair.a], indices[pair.b], *_serialize_comparison(pair)] for pair in result.comparisons]
    mistake_rows = [mistakes.by_run[run] for run in result.ranking] if mistakes else []
    return {
        "name": section.name,
        "metric": section.metric,
        "unit": section.paired_unit,
        "runs": [run.title for run in result.ranking],
        "testCount": f"{count_tests(result.comparisons):,}",
        "pairs": pairs,
        "lookup": _serialize_lookup(section.build_lookup()),
        "mistakes": mistakes and mistakes._asdict() | {"by_run": mistake_rows},
    }


def _serialize_comparison(comparison: Comparison) -> list[str]:
    value, low, high, p = comparison.outcome.difference
    format_spec = ".4f" if 0 < value < 0.001 else ".3f"
    numbers = [format(number, format_spec) for number in (*comparison.values, value, low, high)]
    p_values = map(format_p_value, (p, comparison.p_holm))
    return [comparison.verdict, f"{comparison.outcome.unit_count:,}", *numbers, *p_values]


def _serialize_lookup(lookup: Lookup) -> dict[str, Any]:
    """Most cells repeat, so each is the index of its text in `words`, or -1 for a name that the run lacks."""
    labels, frames = zip(*lookup.tables, strict=True)
    names = list(dict.fromkeys(name for frame in frames for name in frame.index))
    cells = np.stack([frame.reindex(names).to_numpy(object) for frame in frames], axis=1)
    codes, words = pd.factorize(cells.ravel())
    return {
        "note": lookup.note,
        "labels": labels,
        "columns": list(frames[0].columns),
        "parts": partition_evenly([1] * cells.shape[2], _MAX_COLUMNS),
        "names": names,
        "descriptions": [lookup.descriptions.get(name, []) for name in names],
        "words": list(words),
        # By name, table and column.
        "cells": codes.reshape(len(names), cells.shape[1] * cells.shape[2]).tolist(),
    }
