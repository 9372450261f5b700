"""A kind of dataset of your own, and a measure for it: which of two things is the larger?"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from objectlore.core.hashing import data_digest
from objectlore.core.types import Ability, Dataset, Evaluation, Extractor, Likelihood, Measure, Scores, Span
from objectlore.tables.reading import read_table


@dataclass
class Sizes(Dataset):
    kind = "sizes"

    path: str | pd.DataFrame

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        table = read_table(
            Path(self.path) if isinstance(self.path, str) else self.path, ["larger", "smaller"]
        )
        return list(zip(table.text("larger"), table.text("smaller"), strict=True))

    def digest(self) -> str:
        return data_digest(self.pairs)

    def evaluate(self, scores: Scores) -> Evaluation:
        rows = pd.DataFrame(self.pairs, columns=["larger", "smaller"]).assign(score=scores.values).dropna()
        names = pd.Index(rows["larger"] + " / " + rows["smaller"], name="pair")
        right = pd.Series((np.sign(rows["score"].to_numpy()) + 1) / 2, names, name="accuracy")
        return Evaluation(rows, {"accuracy": right.mean()}, units=right)


class Larger(Measure[Sizes]):
    """How much likelier the true sentence is than its reverse."""

    kind = "sizes"
    needs = frozenset({Ability.CAUSAL, Ability.MASKED})

    def score(self, model: Extractor, dataset: Sizes) -> Scores:
        def likelihoods(pairs: list[tuple[str, str]]) -> list[float]:
            requests = [Likelihood(Span.whole(f"The {a} is larger than the {b}.")) for a, b in pairs]
            return [float(tokens.log_probs.sum()) for tokens in model.log_probs(requests)]

        reverse = [(smaller, larger) for larger, smaller in dataset.pairs]
        return Scores(np.subtract(likelihoods(dataset.pairs), likelihoods(reverse)))
