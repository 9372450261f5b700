"""What is known of each source besides its gold: its group, its covariates and its cluster."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import ObjectloreError, format_names
from ..core.text import fold_name
from ..data.sources import DATA_DIRECTORY
from ..definitions import Definitions
from ..tables.reading import NoHeader, read_table
from ..tables.table import Table
from ..word_frequency import get_word_frequencies, has_word_frequencies
from .gold import read_gold

_BUNDLED_GROUPS = ("categories", "components", "parts", "rooms", "verbs")


def read_source_column(
    table: Table | None, sources: list[str], column: str, setting: str, numeric: bool = False
) -> pd.Series[str | float]:
    """Return the value in `column` of `table` for each of `sources` that has one.

    `setting` names the column in errors. Raises `ObjectloreError` if a source has two values.
    """
    if table is None or not table.has(column):
        header = format_names(table.header, 30) if table else "none"
        raise ObjectloreError(f"{setting} names {column!r}, but the table's columns are {header}.")
    if not table.has("source"):
        raise ObjectloreError(f"{setting}={column} needs a table whose sources are in one column.")
    return _read_by_source(table, column, sources, numeric)


def _read_by_source(table: Table, column: str, sources: list[str], numeric: bool) -> pd.Series[str | float]:
    table, by_name = table.clear_unknown_values(column), dict[str, object]()
    labels = table.text(column, optional=True)
    table.validate_spellings("group", [] if numeric else filter(None, labels))
    values = table.numbers(column, optional=True, marks=True)[:, 0].tolist() if numeric else labels
    for row, (name, value) in enumerate(zip(map(fold_name, table.get_texts("source")), values, strict=True)):
        if labels[row] and by_name.setdefault(name, value) != value:
            raise table.build_error(
                row, f"{name!r} has the {column} {value!r}, and earlier {by_name[name]!r}"
            )
    return _select_sources(by_name, sources)


def _select_sources(by_name: Mapping[str, object], sources: list[str]) -> pd.Series[str | float]:
    return pd.Series({source: by_name.get(fold_name(source)) for source in sources}).dropna()


def read_groups(
    groups: str | Path | pd.DataFrame, sources: list[str], table: Table | None
) -> pd.Series[str | float]:
    """Return the group of each of `sources` that has one.

    `groups` is a column of `table`, a table of `source` and `group`, or a bundled relation, in that order.
    """
    if isinstance(groups, str) and table and table.has(groups):
        return read_source_column(table, sources, groups, "dataset.groups")
    source = groups if isinstance(groups, pd.DataFrame) else Path(groups)
    if isinstance(source, pd.DataFrame) or source.expanduser().is_file():
        try:
            group_table = read_table(source, ("source", "group"))
        except NoHeader as error:
            raise NoHeader("The table of dataset.groups needs the columns 'source' and 'group'.") from error
        return _read_by_source(group_table, "group", sources, numeric=False)
    if str(groups) not in _BUNDLED_GROUPS:
        raise ObjectloreError(
            f"dataset.groups={groups} is no column of the table, no file, and none of the bundled relations "
            f"{format_names(_BUNDLED_GROUPS)}."
        )
    relation = read_gold(DATA_DIRECTORY / f"{groups}.csv")
    classes = np.take(relation.targets, relation.weights.argmax(axis=1)).tolist()
    return _select_sources(dict(zip(map(fold_name, relation.sources), classes, strict=True)), sources)


def read_covariates(
    names: Sequence[str] | None,
    sources: list[str],
    table: Table | None,
    language: str,
    dictionary: Definitions,
) -> pd.DataFrame:
    """Return a column for each of `names`, and a row for each of `sources`, with NaN for no value.

    A name is a column of `table` or else `frequency` or `length`. None selects those two, as far as
    `language` has word frequencies. The columns are named as the output describes them. A definition changes
    a vector whatever it says, so if only some sources have one in `dictionary`, that is a covariate too.
    """
    words = list(map(dictionary.get_word, sources))
    defaults = ["frequency", "length"] if has_word_frequencies(language) else ["length"]
    covariates = pd.DataFrame(index=sources)
    for name in defaults if names is None else names:
        is_column = names is not None and table is not None and table.has(name)
        if name == "frequency" and not is_column:
            covariates["word frequency"] = get_word_frequencies(words, language, zipf=True)
        elif name == "length" and not is_column:
            covariates["word length"] = list(map(len, words))
        else:
            covariates[f"the column {name!r}"] = read_source_column(
                table, sources, name, "dataset.covariates", True
            )
    if len(set(is_defined := list(map(dictionary.has_definition, sources)))) > 1:
        covariates["having a definition"] = is_defined
    return covariates.astype(float)
