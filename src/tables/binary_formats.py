"""The formats whose cells have types: xlsx, Parquet and SPSS. Each library is imported on first use."""

import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from ..core import limits
from ..core.errors import ObjectloreError
from .cells import LabelledNumber
from .numbers import is_number, is_value


def read_parquet(path: Path) -> pd.DataFrame:
    """Return the table in the Parquet file at `path`."""
    import pyarrow.parquet

    try:
        metadata = pyarrow.parquet.read_metadata(path).to_dict()
        limits.validate_row_count(path, metadata["num_rows"])
        limits.validate_table_size(path, sum(group["total_byte_size"] for group in metadata["row_groups"]))
        return pd.read_parquet(path, dtype_backend="pyarrow")
    except (pyarrow.ArrowException, OSError) as error:
        raise ObjectloreError(f"{path} is not a readable Parquet file: {error}") from error


def read_spss(path: Path) -> pd.DataFrame:
    """Return the table in the SPSS file at `path`. The values that it declares as missing are NaN."""
    import pyreadstat

    try:
        frame, metadata = pyreadstat.read_sav(path)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ObjectloreError(f"{path} is not a readable SPSS file: {error}") from error
    for column, labels in metadata.variable_value_labels.items():
        cells = {value: _convert_label(value, label) for value, label in labels.items()}
        frame[column] = pd.Series([cells.get(value, value) for value in frame[column]], dtype=object)
    return frame


def _convert_label(value: float | str, label: str) -> object:
    """Return the cell for an SPSS `value`. A `label` such as `yes` or `no answer` overrides its code."""
    if re.fullmatch("(do ?n.t|do not) know|no answer|missing|refused|not applicable|n/a", label.lower()):
        return ""
    is_mark = is_value(label) and not is_number(label)
    return label if isinstance(value, str) or is_mark else LabelledNumber(value, label)


def read_workbook(path: Path) -> list[tuple[list[list[Any]], tuple[str, ...]]]:
    """Return the rows of each visible sheet as a spreadsheet shows them, and notes on how they were read."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            limits.validate_table_size(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            return [_read_sheet(sheet) for sheet in sheets if sheet.sheet_state == "visible"]
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise ObjectloreError(f"{path} is not a readable .xlsx workbook. Save it as .xlsx or CSV.") from error


def _read_sheet(sheet: Any) -> tuple[list[list[Any]], tuple[str, ...]]:
    from openpyxl.utils import coordinate_to_tuple

    sheet.reset_dimensions()
    rows, merged_ranges = [list(row) for row in sheet.values], []
    # openpyxl's streaming reader reports neither merged cells nor formulas, so they are taken from the XML.
    xml = sheet._get_source().read()
    for _, element in ElementTree.iterparse(io.BytesIO(xml)) if b"mergeCell" in xml or b"f>" in xml else ():
        if element.tag.endswith("}mergeCell") and _fill_range(rows, element.attrib["ref"]):
            merged_ranges.append(element.attrib["ref"])
        elif element.tag.endswith("}row"):
            for cell in element.iterfind("{*}c[{*}f]"):
                row, column = coordinate_to_tuple(cell.attrib["r"])
                if rows[row - 1][column - 1] is None and cell.get("t") != "str":
                    rows[row - 1][column - 1] = "#UNCOMPUTED!"  # `Table` refuses this where it is read
            element.clear()
    return rows, tuple(f"each merged cell fills its range, such as {name}" for name in merged_ranges[:1])


def _fill_range(rows: list[list[Any]], name: str) -> bool:
    """Copy a merged cell into the range `name`. Return False if it is empty, a title or a footnote."""
    from openpyxl.utils import range_boundaries

    left, top, right, bottom = range_boundaries(name)
    rows = rows[top - 1 : bottom]
    if not rows or len(rows[0]) < left or (value := rows[0][left - 1]) is None:
        return False
    if right > left and sum(cell is not None for cell in rows[0]) == 1:
        return False
    for row in rows:
        row += [None] * (right - len(row))
        row[left - 1 : right] = [value] * (right - left + 1)
    return True
