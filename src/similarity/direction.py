"""Whether a table holds similarities or distances."""

from typing import Literal

import numpy as np

from ..core.errors import ObjectloreError
from ..core.types import FloatArray
from ..tables.table import Table

Scale = Literal["similarity", "distance"]
HEADERS: dict[Scale, tuple[str, ...]] = {
    "similarity": ("similarity", "similarities", "sim", "relatedness"),
    "distance": ("distance", "distances", "dist", "dissimilarity", "dissimilarities"),
}
SCALE_HINT = "Set dataset.scale=similarity if a larger value is more similar, or else dataset.scale=distance"


def choose_sign(
    table: Table, setting: Scale | None, declared: Scale | None, self_values: FloatArray, values: FloatArray
) -> tuple[Table, int]:
    """Return `table` with a note on its scale, and the sign that turns its `values` into similarities.

    `setting` is `dataset.scale`, and `declared` what a header says. `self_values` are those of a source with
    itself. Without `setting`, the other two must not disagree, and one must decide.
    """
    implied = _infer_scale(self_values[~np.isnan(self_values)], values)
    if setting is None and declared and implied and declared != implied:
        raise ObjectloreError(
            f"{table.name} has a header that says {declared}, but the value of a source with itself is that "
            f"of a {implied}. {SCALE_HINT}."
        )
    # A diagonal of zeros decides nothing, as `squareform` gives one to similarities too.
    if (scale := setting or declared or (implied if implied == "similarity" else None)) is None:
        raise ObjectloreError(
            f"{table.name} does not say whether it holds similarities or distances. {SCALE_HINT}."
        )
    if declared and declared != scale:
        table = table.with_notes(f"its header says {declared}, but dataset.scale={scale} overrides that")
    if scale == "similarity":
        return table, 1
    return table.with_notes(
        "the values are read as distances, so the gold in scores.csv is their negative"
    ), -1


def _infer_scale(self_values: FloatArray, values: FloatArray) -> Scale | None:
    if not len(self_values):
        return None
    if self_values.max() < values.min():
        return "distance"
    # The dot product of a source with itself need not be the largest.
    is_highest = self_values.min() >= values.max() or self_values.min() > max(0.0, float(np.median(values)))
    return "similarity" if is_highest else None
