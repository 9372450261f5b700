"""A table with a row for each source, or for each source and rater: which columns hold what."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from ..core.errors import ObjectloreError, format_names
from .column_names import is_named, parse_header
from .numbers import is_number, is_value
from .table import Table, fold_header

SOURCE_HEADERS = ("word", "words", "concept", "object", "objects", "thing", "noun")
# A mistyped or missing value, which shows that its column is one of values.
_NEAR_VALUE = re.compile(r"[\d=#.,<>~-]|[ -~]$|\W+$|n/?an?$", re.IGNORECASE)
_NOT_SOURCE_KINDS = ("id", "rater", "remark", "label")
_MIN_VALUE_PROPORTION = 0.2
# With a higher proportion of distinct keys, repeated ones are more likely homonyms or typos than votes.
_MAX_DISTINCT_VOTES = 0.7


def assign_wide_roles(table: Table, targets: Collection[str]) -> Table:
    """Return `table` with a role on each column but those that may hold values, or those among `targets`."""
    named = table.list_columns("source") or table.list_columns("target")
    table = table.assign_role(None, table.list_columns("source", "target", "weight", "se"))
    text_columns = [index for index in table.list_columns(None) if holds_text(table, index)]
    source = named[0] if table.names["source"] and named else _find_source_column(table, named, text_columns)
    table = table.assign_role("text", text_columns).assign_role("source", [source])
    table = _assign_rater_attributes(assign_rater_column(table, table.get_texts(source)))
    if not targets or has_target_rows(table):
        return table
    others = table.list_columns(None, "text", "rater attributes")
    selected = [index for index in others if match_target(table.header[index], targets)]
    return table.assign_role("not used", others).assign_role(None, selected)


def match_target(header: str, targets: Collection[str]) -> str:
    """Return the one of `targets` that is `header`, or whose mean `header` names, or else empty text."""
    stem, statistic = parse_header(header)
    return header if header in targets else stem if statistic == "mean" and stem in targets else ""


def has_target_rows(table: Table) -> bool:
    """Return whether the corner of `table` says `target`, alone or first, as in `target / source`."""
    corner = table.header[table.get_index("source")]
    return corner == table.names["target"] or bool(re.match(r"targets?\b", corner, re.IGNORECASE))


def holds_text(table: Table, index: int) -> bool:
    """Return whether the column at `index` holds words, and not values with some typos or gaps."""
    texts = set(table.get_texts(index)) - {""}
    if is_named(table.header[index], "remark", "label"):
        return not texts or not all(map(is_value, texts))
    value_count = sum(bool(_NEAR_VALUE.match(text)) or is_value(text) for text in texts)
    return value_count < _MIN_VALUE_PROPORTION * len(texts)


def _find_source_column(table: Table, named: list[int], text_columns: list[int]) -> int:
    """Return the named column with the most distinct words or, if none is named, the first after the ids."""
    candidates = {*named, *(i for i in text_columns if fold_header(table.header[i]) in SOURCE_HEADERS)}
    has_role_header = any(fold_header(table.header[index]) in table.names for index in named)
    if not candidates:
        candidates = {1 if _starts_with_ids(table, text_columns) else 0}
    elif 0 in text_columns and not (has_role_header or is_named(table.header[0], *_NOT_SOURCE_KINDS)):
        candidates.add(0)
    counts = {index: len(set(table.get_texts(index))) for index in candidates}
    index, *ties = (index for index, count in counts.items() if count == max(counts.values()))
    number_count = sum(map(is_number, table.get_texts(index)))
    if ties or (2 * number_count > len(table.cells) and fold_header(table.header[index]) not in table.names):
        reason = f"it is not clear which of {format_names(table.header, 30)} holds the words"
        raise ObjectloreError(f"{table.name}: {reason}. Name it as dataset.columns.source.")
    return index


def _starts_with_ids(table: Table, text_columns: list[int]) -> bool:
    """Return whether the first column holds raters, or numbers the distinct words of the second."""
    min_count = len(table.cells) - 1  # one row may hold totals
    is_numbered = sum(bool(re.search(r"\d", text)) for text in table.get_texts(0)) >= min_count
    has_id_name = bool(table.header[0]) and is_named(table.header[0], "id")
    has_words = 1 in text_columns and len(set(table.get_texts(1))) >= min_count
    return (has_words and (is_numbered or has_id_name)) or (
        1 in text_columns and is_named(table.header[0], "rater")
    )


def assign_rater_column(table: Table, keys: Iterable[object]) -> Table:
    """Return `table` with the role "rater" on a column of such a name, if many of the rows' `keys` repeat."""
    raters = [index for index in table.list_columns(None, "text") if is_named(table.header[index], "rater")]
    is_certain = len(raters) == 1 and len(set(keys)) < _MAX_DISTINCT_VOTES * len(table.cells)
    return table.assign_role("rater", raters if is_certain and not table.has("rater") else [])


def _assign_rater_attributes(table: Table) -> Table:
    """Return `table` with a role on the columns that describe a trial, or differ only between raters."""
    if not table.has("rater"):
        return table
    cells = table.cells.astype(str)
    by_rater = cells.groupby(table.get_texts("rater"))
    is_attribute = (by_rater.nunique().max() == 1) & (cells.nunique() > 1) & (by_rater.size().median() > 3)
    indices = [i for i in table.list_columns(None) if is_attribute[i] or is_named(table.header[i], "trial")]
    return table.assign_role("rater attributes", indices)


def list_statistic_columns(table: Table) -> list[int]:
    """Return the columns with no role that hold the SD, the count or the like of another column."""
    headers = {index: parse_header(table.header[index]) for index in table.list_columns(None)}
    stems = {header.stem.casefold() for header in headers.values() if header.statistic != "other"} - {""}
    return [
        i for i, (stem, statistic) in headers.items() if statistic == "other" and stem.casefold() in stems
    ]


def find_mean_columns(table: Table) -> dict[int, str]:
    """Return the stem of each column such as `red.M` by its index, or its header if two have that stem."""
    described = {parse_header(table.header[index]).stem for index in table.list_columns("statistics")}
    stems = {}
    for index in table.list_columns(None):
        stem, statistic = parse_header(header := table.header[index])
        # `Mean_age` describes the raters, unless it has statistics of its own.
        if stem and statistic == "mean" and (stem in described or header.startswith(stem.split()[0])):
            stems[index] = stem
    counts = Counter(stems.values())
    return {index: stem if counts[stem] == 1 else table.header[index] for index, stem in stems.items()}
