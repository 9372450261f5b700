"""EWoK (Ivanova et al. 2024), in which each of a row's two targets chooses between its two contexts."""

import pandas as pd

from ..core.settings import configurable
from ..tables.reading import TableFile
from ..tables.schema import Schema
from ..tables.table import Table
from .dataset import Choices
from .wide import append_columns

_TEXT_HEADERS = ("Context1", "Context2", "Target1", "Target2")
_CONCEPT_HEADERS = ("ConceptA", "ConceptB")


@configurable
class Ewok(Choices):
    """The row n gives the items `n.1` and `n.2`, one for each target. Each has the weight 0.5."""

    def _read_table(self, file: TableFile) -> tuple[Table, str]:
        table = file.read(Schema(_TEXT_HEADERS, _TEXT_HEADERS))
        rows, added = [], []
        for row, texts in enumerate(zip(*map(table.read_prose, _TEXT_HEADERS), strict=True)):
            for target_index, target in enumerate(texts[2:]):
                for context_index, context in enumerate(texts[:2]):
                    rows.append(row)
                    item = f"{row + 1}.{target_index + 1}"
                    added.append((item, context, target, int(context_index == target_index)))
        columns = pd.DataFrame(added, columns=["item", "context", "choice", "correct"], dtype=object)
        source_table = table.assign_role("copied", table.list_columns(None))
        description = source_table.describe("two contexts and two targets each", f"items {len(rows) // 2:,}")
        return append_columns(table, rows, columns), description

    def _list_sampling_units(self, table: Table) -> list[str]:
        return [item.partition(".")[0] for item in table.read_identifiers("item")]

    def _list_related_keys(self) -> list[tuple[str, str]]:
        """A row's two items are always related. By default, so are the rows on one pair of concepts."""
        keys = [f"row={row}" for row in self._list_sampling_units(self.table)]
        if self.cluster_by not in (None, "item"):
            return super()._list_related_keys()
        if self.cluster_by is None and all(map(self.table.has, _CONCEPT_HEADERS)):
            concepts = zip(
                *(self.table.text(header, optional=True) for header in _CONCEPT_HEADERS), strict=True
            )
            keys = [
                f"concepts={', '.join(sorted(pair))}" if any(pair) else key
                for pair, key in zip(concepts, keys, strict=True)
            ]
        return list(dict.fromkeys(zip(self.table.read_identifiers("item"), keys, strict=True)))
