"""CSV files in which users' text stays text, even in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

# A spreadsheet would evaluate such a cell as a formula, unless it is escaped with a leading apostrophe.
_FORMULA_START = re.compile(r"^(?='*[=+\-@])")
_ESCAPED_FORMULA_START = re.compile(r"^'(?='*[=+\-@])")


def encode_csv(frame: pd.DataFrame) -> bytes:
    """Return `frame` as UTF-8 CSV without its index, with cells that look like formulas escaped."""

    def escape_formula(cell: object) -> object:
        return _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell

    escaped = frame.copy()
    for column in frame.select_dtypes(exclude="number"):
        escaped[column] = frame[column].map(escape_formula)
    return str(escaped.rename(columns=escape_formula).to_csv(index=False, lineterminator="\n")).encode()


def read_csv(path: Path, numeric_columns: set[str]) -> pd.DataFrame:
    """Return the table that `encode_csv` wrote to `path`. Only `numeric_columns` are parsed as numbers."""
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    for column in frame:
        cells = frame[column]
        if column in numeric_columns:
            frame[column] = [float(cell or "nan") for cell in cells]
        else:
            frame[column] = cells.str.replace(_ESCAPED_FORMULA_START, "", regex=True)
    return frame
