"""A probe on fixed features, which can be trained on any gold."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.types import FloatArray, IntArray, Refit, Scores
from ..probes.splits import Splits


class Predictor(NamedTuple):
    """A probe's training and prediction. Only sources that the model can encode take part."""

    # Maps the labelled sources' weights, of shape (sources, targets), to the scores of the splits' test rows.
    predict: Callable[[FloatArray, Splits], Scores]
    notes: Sequence[str] = ()


def build_refittable_scores(refit: Callable[[IntArray], FloatArray], splits: Splits) -> Scores:
    """Return the scores of `refit` on the unpermuted gold. See `Refit` for the shapes of `refit`."""
    values = refit(np.arange(splits.labelled_count)[None])[:, 0].T
    return Scores(values, trained=True, refit=Refit(refit, splits.indices[: splits.labelled_count]))
