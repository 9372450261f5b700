"""Properties share a relation's templates and measures. Their gold, output step and evaluation differ."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from ..core.errors import ObjectloreError, format_names
from ..core.settings import configurable
from ..core.types import Evaluation, Scores
from ..relations.dataset import Relations, Slot, Word
from ..relations.gold import Gold, Selection
from ..relations.outputs import OutputStep
from ..tables.column_names import is_word
from ..tables.schema import Schema
from .evaluation import PropertyEvaluator
from .gold import PROPERTY_SCHEMA, read_properties
from .outputs import PropertyOutput

# The relative tolerance for row sums of 1 or 100.
_ROUNDING_TOLERANCE = 0.05


@configurable
class Properties(Relations):
    """Sources with a value on each of several independent properties. A value may be unknown."""

    kind: ClassVar[str] = "properties"
    confusable_kinds: ClassVar[tuple[str, ...]] = ()
    adjective_targets: ClassVar[bool] = True
    table_schema: ClassVar[Schema] = PROPERTY_SCHEMA

    mask_whole: list[Slot] = Field(default=["source"])
    # The properties to read, or a mapping from each to the words that express it. None reads all.
    targets: list[Word] | dict[str, Word] | None = None  # type: ignore[assignment]
    opposites: dict[Word, Word] | None = None
    # The baseline words for a property that has no entry in `opposites`.
    neutral: Annotated[list[Word], Field(min_length=1)] | None = None

    def _read_gold(self, table_source: Path | pd.DataFrame, selection: Selection) -> Gold:
        gold = read_properties(table_source, self.columns, selection, self.table_schema)
        for target, opposite in (self.opposites or {}).items():
            # A bundled table's config has opposites for the properties that `targets` leaves out too.
            is_subset = self.path is None and bool(self.targets)
            if (target not in gold.targets and not is_subset) or opposite == target:
                raise ObjectloreError(
                    f"dataset.opposites has {target}: {opposite}. It must name one of the properties "
                    f"{format_names(gold.targets, 30)}, and another word as its opposite."
                )
        return gold

    def is_plausible(self) -> bool:
        """Return False if each source's weights look like proportions over the targets, as in a relation."""
        weights = self.gold.weights
        values = weights[~np.isnan(weights)]
        if weights.shape[1] < 2 or (values < 0).any():
            return True
        totals = np.nansum(weights, axis=1)
        are_proportions = any(np.allclose(totals, whole, rtol=_ROUNDING_TOLERANCE) for whole in (1, 100))
        # A relation may list only each source's main targets.
        is_sparse = (values > 0).all() and values.size <= weights.size / 2
        are_truncated = is_sparse and totals.max() <= 1 + _ROUNDING_TOLERANCE
        return not (are_proportions or are_truncated)

    @cached_property
    def output(self) -> OutputStep:
        opposites, codes = self.opposites or {}, self._list_codes()
        return PropertyOutput(self.gold.targets, opposites, self.neutral, self.language, codes)

    def _list_codes(self) -> list[str]:
        """Return the properties that are headers such as `Conc.M`, and that `targets` gives no words for."""
        if self.gold.table is None or self.gold.table.has("target") or isinstance(self.targets, dict):
            return []
        # A plain word such as `mean` is a property if the user lists it.
        listed_words = set(filter(str.isalpha, self.targets or ()))
        return [name for name in self.gold.targets if name not in listed_words and not is_word(name)]

    def evaluate(self, scores: Scores) -> Evaluation:
        return PropertyEvaluator(self.permutations, self.seed, self.controls).evaluate(self.gold, scores)
