"""Probes that predict a source's class: the target with its highest weight."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from ...core.settings import configurable
from ...core.types import Extractor, FloatArray, IntArray, Scores
from ...probes.knn import count_knn_votes, find_neighbours
from ...probes.splits import Splits
from ...stats.accuracy import select_best_columns
from ..dataset import Relations
from ..predictor import Predictor, build_refittable_scores
from .probe import PreparedProbe, Probe, find_valid_rows


class TrainingSet(NamedTuple):
    """A classifier's input."""

    x: FloatArray  # (sources, width), with the labelled sources first
    labels: IntArray  # (labelled sources,)
    class_count: int
    splits: Splits


@configurable
class Classifier(Probe):
    """Predicts a source's class, the target with its highest weight, from its mean template vector.

    With `first_wins`, a tied vote goes to the class with the lowest index. Otherwise it is divided equally.
    """

    def prepare(self, model: Extractor, dataset: Relations, vectors: FloatArray) -> PreparedProbe:
        valid_mask, gold = find_valid_rows(vectors, dataset), dataset.gold
        # The classes are numbered in `tie_order`.
        target_indices = np.array([gold.targets.index(name) for name in dataset.tie_order or gold.targets])
        class_indices, first_wins = np.argsort(target_indices), dataset.tie_order is not None

        def predict(weights: FloatArray, splits: Splits) -> Scores:
            labels = weights[:, target_indices].argmax(axis=1)
            scores = self.classify(
                TrainingSet(vectors[valid_mask], labels, len(target_indices), splits), first_wins
            )
            if refit := scores.refit:
                reordered = refit._replace(scores=lambda indices: refit.scores(indices)[class_indices])
                scores = replace(scores, refit=reordered)
            return replace(scores, values=scores.values[:, class_indices], trained=True)

        return valid_mask, Predictor(predict)

    @abstractmethod
    def classify(self, data: TrainingSet, first_wins: bool) -> Scores:
        """Return the scores of the test rows of `data.splits`, of shape (test rows, classes)."""


@configurable
class Knn(Classifier):
    """The majority vote of a source's nearest `neighbours`."""

    is_fast = True

    neighbours: Annotated[int, Field(ge=1, le=1000)] = 5

    def classify(self, data: TrainingSet, first_wins: bool) -> Scores:
        neighbours = find_neighbours(data.x, data.splits, self.neighbours)

        def refit(permutations: IntArray) -> FloatArray:
            votes = count_knn_votes(neighbours, data.labels[permutations], data.class_count)
            # Of shape (classes, permutations, sources).
            return np.moveaxis(select_best_columns(votes, first_wins), -1, 0)

        return build_refittable_scores(refit, data.splits)


# The probes below import scikit-learn or Lightning on use, as that takes longer than a cached run.


@configurable
class Svm(Classifier):
    """A linear one-against-one support-vector machine, with the regularisation parameter `c`."""

    c: Annotated[float, Field(gt=0, le=1e6)] = 1.0

    def count_square_matrices(self, dataset: Relations) -> float:
        """The kernel, and three copies of its part for the two largest classes."""
        class_sizes = np.sort(np.bincount(dataset.gold.weights.argmax(axis=1)))
        return float(1 + 3 * (class_sizes[-2:].sum() / class_sizes.sum()) ** 2)

    def classify(self, data: TrainingSet, first_wins: bool) -> Scores:
        from ...probes.svm import compute_svm_votes

        return Scores(select_best_columns(compute_svm_votes(*data, self.c), first_wins))


@configurable
class Sklearn(Classifier):
    """Any scikit-learn classifier or pipeline, given as `estimator`."""

    estimator: Any

    def classify(self, data: TrainingSet, first_wins: bool) -> Scores:
        from ...probes.estimator import predict_probabilities

        return Scores(predict_probabilities(self.estimator, *data, self.seed))


@configurable
class Ffn(Classifier):
    """The vote of `repeats` feed-forward networks. See `compute_ffn_votes` for the settings."""

    hidden: Annotated[int, Field(ge=1, le=20_000)] = 100
    lr: Annotated[float, Field(gt=0, le=100)] = 0.01
    epochs: Annotated[int, Field(ge=1, le=100_000)] = 100
    repeats: Annotated[int, Field(ge=1, le=10_000)] = 100
    block: Annotated[int, Field(ge=1, le=10_000)] | None = None
    device: str = "auto"
    accelerate: bool = True

    def prepare(self, model: Extractor, dataset: Relations, vectors: FloatArray) -> PreparedProbe:
        from ...compute.kernels import choose_kernel

        choose_kernel(dataset.cache_dir)
        return super().prepare(model, dataset, vectors)

    def classify(self, data: TrainingSet, first_wins: bool) -> Scores:
        from ...probes.ffn.training import compute_ffn_votes

        names = "hidden", "lr", "epochs", "repeats", "seed", "device", "block", "accelerate"
        proportions, losses = compute_ffn_votes(*data, **{name: getattr(self, name) for name in names})
        return Scores(proportions, loss_curve=losses)
