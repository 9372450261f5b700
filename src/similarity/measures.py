"""Similarity from a model's vectors: `cosine`, and `ridge`, which learns an embedding.

The weights of the layers and of a definition were chosen on the even rows of `odd_one_out`, and on trials
that were simulated from the embedding of Hebart et al. (2023).
"""

from dataclasses import replace
from itertools import compress
from typing import ClassVar

import numpy as np

from ..core.errors import Incompatible, ObjectloreError, format_names
from ..core.settings import Folds, configurable
from ..core.text import fold_name
from ..core.types import Ability, BoolArray, Extractor, FloatArray, Measure, Scores
from ..probes.ridge import HeldOutRidge
from ..probes.splits import Splits
from ..relations.measures.shared_vectors import find_first_duplicates
from ..relations.measures.similarity import normalise_vectors
from ..relations.related import find_related_pairs
from ..relations.spans import compute_mean_cosines, compute_quadratic_kernel, embed_words
from .dataset import Similarity

_MIN_SOURCES = 3


def _find_encodable_sources(vectors: FloatArray, sources: list[str]) -> BoolArray:
    """Return a mask of the rows of `vectors` without NaN. Raises `ObjectloreError` if there are too few."""
    valid_mask = np.asarray(~np.isnan(vectors).any(axis=1))
    if valid_mask.sum() < _MIN_SOURCES:
        raise ObjectloreError(
            f"The model knows {valid_mask.sum()} of the sources {format_names(sources)}; {_MIN_SOURCES} or "
            "more are needed. Check their language and spelling."
        )
    return valid_mask


def _expand_matrix(values: FloatArray, valid_mask: BoolArray) -> FloatArray:
    """Return the square `values` with a row and a column of NaN wherever `valid_mask` is False."""
    matrix = np.full((len(valid_mask), len(valid_mask)), np.nan, np.float32)
    matrix[np.ix_(valid_mask, valid_mask)] = values
    return matrix


@configurable
class Cosine(Measure[Similarity]):
    """The cosine of two sources' vectors, with each dimension standardised over the sources.

    It is the mean over the layers, in which later ones have more weight. `standardize=False` gives the plain
    cosine in the last layer. `model.layer` selects one layer for either.
    """

    kind = Similarity.kind
    needs = frozenset({Ability.VECTORS})

    standardize: bool | None = None

    def score(self, model: Extractor, dataset: Similarity) -> Scores:
        sources = dataset.gold.sources
        view = dataset.build_spans(model, sources)
        vectors = embed_words(model, view, -1).mean(axis=1, dtype=np.float64)
        valid_mask = _find_encodable_sources(vectors, sources)
        if self.standardize is False:
            directions = normalise_vectors(vectors[valid_mask])
            cosines: FloatArray = directions @ directions.T
        else:
            cosines = compute_mean_cosines(model, [view], valid_mask, int(valid_mask.sum()))
        return Scores(_expand_matrix(cosines, valid_mask), duplicates=find_first_duplicates(sources, vectors))


@configurable
class Ridge(Measure[Similarity]):
    """The dot product of two sources' predicted rows in the embedding of `dataset.train`.

    A source's prediction is not trained on its own row or, with `exclude_related`, on a related source's.
    """

    kind = Similarity.kind
    needs = frozenset({Ability.VECTORS})
    learns: ClassVar[bool] = True

    exclude_related: bool = True
    # The config shares these two with the other kinds of dataset. They are refused, and not ignored.
    folds: Folds | None = None
    control: bool = False

    def check(self, dataset: Similarity) -> None:
        if dataset.embedding is None:
            raise Incompatible(
                "it learns an embedding, so give dataset.train=FILE, with a row for each source and a column "
                "for each dimension"
            )
        if self.folds is not None or self.control:
            raise Incompatible("on similarity it takes neither measure.folds nor measure.control")

    def score(self, model: Extractor, dataset: Similarity) -> Scores:
        assert dataset.embedding is not None
        training_sources, test_sources = dataset.embedding.sources, dataset.gold.sources
        sources, count = [*training_sources, *test_sources], len(training_sources)
        view = dataset.build_spans(model, sources)
        vectors = embed_words(model, view, -1).mean(axis=1)
        training_mask = _find_encodable_sources(vectors[:count], training_sources)
        test_mask = _find_encodable_sources(vectors[count:], test_sources)
        valid_mask, training_count = np.append(training_mask, test_mask), int(training_mask.sum())

        duplicates = find_first_duplicates(sources, vectors)
        keys = []
        for source, duplicate in compress(zip(sources, duplicates, strict=True), valid_mask):
            lemmas = dataset.find_lemmas(source) if self.exclude_related else set()
            keys.append({f"name={fold_name(source)}", f"vector={sources[duplicate]}", *lemmas})
        related = find_related_pairs(keys, training_count)
        splits = Splits.from_folds(np.arange(training_count), int(test_mask.sum())).exclude_related(related)
        kernel = compute_quadratic_kernel(model, [view], valid_mask, training_count)
        # Without `related`, the deviations are from the plain mean that is added below.
        ridge, y = (
            HeldOutRidge(kernel, replace(splits, related=None)),
            dataset.embedding.weights[training_mask].T,
        )
        predictions = ridge.predict_deviations(y) + ridge.compute_training_means(y)  # (dimensions, sources)

        held_out_count = np.count_nonzero(related[training_count:].sum(axis=1))
        note = f"trained on the {training_count:,} sources of dataset.train"
        if held_out_count:
            extent = "their own rows and related ones" if self.exclude_related else "their own rows"
            note += f"; {held_out_count:,} sources were predicted without {extent}"
        return Scores(
            _expand_matrix(predictions.T @ predictions, test_mask),
            notes=[note, *(f"dataset.train: {text}" for text in dataset.embedding.notes)],
            trained=bool(held_out_count),
            duplicates=duplicates[count:],
        )
