"""A measure of your own."""

from scipy.spatial.distance import cdist

from objectlore.core.types import Ability, Extractor, Measure, Scores
from objectlore.relations.dataset import Relations


class Euclidean(Measure[Relations]):
    kind = "relations"
    needs = frozenset({Ability.VECTORS})

    def score(self, model: Extractor, dataset: Relations) -> Scores:
        sources, targets = (dataset.vectors(model, role).mean(axis=1) for role in ("source", "target"))
        return Scores(-cdist(sources, targets))  # (sources, targets); NaN for a word that the model lacks
