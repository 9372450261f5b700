"""The location of a dataset's table."""

from pathlib import Path

import pandas as pd

from ..core.errors import ObjectloreError

DATA_DIRECTORY = Path(__file__).parent


def resolve_table_source(path: Path | pd.DataFrame | None, bundled: str | None) -> Path | pd.DataFrame:
    """Return `path`, or else the path of the table named `bundled`. One of the two is required."""
    if path is not None:
        return path
    if bundled is None:
        raise ObjectloreError("This dataset needs a table: give dataset.path=FILE.")
    compressed_path = DATA_DIRECTORY / f"{bundled}.csv.gz"
    return compressed_path if compressed_path.is_file() else compressed_path.with_suffix("")
