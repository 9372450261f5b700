"""Ratings of how typical a source is of a category, and a measure for them that reads no rating."""

from typing import ClassVar

import numpy as np

from ..core.errors import Incompatible
from ..core.settings import configurable
from ..core.types import Ability, BoolArray, Evaluation, Extractor, FloatArray, Scores
from ..relations.dataset import RelationMeasure, Relations
from ..relations.evaluation import find_scored_sources
from ..relations.measures.phrase import Phrase, compute_log_likelihoods
from ..relations.measures.similarity import compute_dimension_scales, normalise_vectors
from ..relations.spans import embed_words
from ..tables.schema import Schema
from ..tables.source_rows import SOURCE_HEADERS
from .dataset import Properties
from .evaluation import SpearmanEvaluator
from .gold import PROPERTY_SCHEMA

# Relative to the sentences. Chosen on bird, fruit, sport, toy and vehicle of the bundled table.
_PROTOTYPE_WEIGHT = 0.5
# Vectors are centred on all sources, so the mean of a category that has nearly all of them is noise.
_MAX_MEMBER_PROPORTION = 0.8
_MIN_MEMBERS = 3
_MEMBER_RANGE = f"at least {_MIN_MEMBERS} and at most {_MAX_MEMBER_PROPORTION:.0%} of the sources"


@configurable
class TypicalityRatings(Properties):
    """Properties whose targets are categories. A source has a rating for each category that it is in."""

    adjective_targets: ClassVar[bool] = False
    # Only a list is read. In a matrix, a column such as `typicality` would be taken for a category.
    table_schema: ClassVar[Schema] = Schema(
        PROPERTY_SCHEMA.roles,
        required=("source", "target"),
        aliases={
            "source": (*SOURCE_HEADERS, "item", "exemplar"),
            "target": ("category",),
            "weight": ("typicality", "rating"),
        },
    )

    def evaluate(self, scores: Scores) -> Evaluation:
        return SpearmanEvaluator(self.permutations, self.seed, self.controls).evaluate(self.gold, scores)


@configurable
class Typicality(RelationMeasure):
    """The likelihood ratios of `phrase`, plus the similarity to the mean vector of the category's members.

    It reads which cells of the gold are known, and none of their values.
    """

    kind = Properties.kind
    needs = frozenset({Ability.VECTORS, *Phrase.needs})
    is_fast = True

    def check(self, dataset: Relations) -> None:
        if not isinstance(dataset, TypicalityRatings):
            raise Incompatible(
                "it needs ratings of typicality. Give yours as dataset=typicality dataset.path=FILE"
            )
        dataset.output.list_words()

    def score(self, model: Extractor, dataset: Relations) -> Scores:
        member_mask, terms, notes = ~np.isnan(dataset.gold.weights), [], []
        if model.abilities() & Phrase.needs:
            ratios = compute_log_likelihoods(model, dataset, words_only=True)  # (sources, targets, templates)
            find_scored_sources(dataset.gold, ratios.sum(axis=2))
            total = np.sum(
                [_standardise(values, member_mask) for values in np.moveaxis(ratios, 2, 0)], axis=0
            )
            terms.append(_standardise(total, member_mask))
        else:
            notes.append("only vectors were used, as the model gives no probabilities")
        counts = member_mask.sum(axis=0)
        prototype_mask = (counts >= _MIN_MEMBERS) & (
            counts <= _MAX_MEMBER_PROPORTION * dataset.gold.labelled_mask.sum()
        )
        if Ability.VECTORS in model.abilities() and prototype_mask.any():
            similarities = _compute_prototype_similarities(model, dataset, member_mask)
            terms.append(_PROTOTYPE_WEIGHT * _standardise(similarities * prototype_mask, member_mask))
            if not prototype_mask.all():
                notes.append(f"vectors were not used for a category unless it has {_MEMBER_RANGE}")
        elif terms:
            notes.append(f"only sentences were scored, as vectors need a category with {_MEMBER_RANGE}")
        else:
            raise Incompatible(f"with vectors alone, it needs a category with {_MEMBER_RANGE}")
        return Scores(np.sum(terms, axis=0), notes=notes)


def _standardise(values: FloatArray, member_mask: BoolArray) -> FloatArray:
    """Return `values` with each column scaled to mean 0 and SD 1 over the rows in `member_mask`."""
    members = np.ma.masked_invalid(np.where(member_mask, values, np.nan))
    sds = members.std(axis=0).filled(0)
    return np.asarray((values - members.mean(axis=0).filled(0)) / np.where(sds > 1e-9, sds, np.inf))


def _compute_prototype_similarities(
    model: Extractor, dataset: Relations, member_mask: BoolArray
) -> FloatArray:
    """Return each source's cosine with the mean of each category's other members, summed over the layers.

    The vectors are standardised in each dimension, and layer i has the weight i + 1.
    """
    spans, total = dataset.build_spans(model, "source"), np.zeros(member_mask.shape)
    for weight, layer in enumerate(model.layers(), start=1):
        vectors = embed_words(model, spans, layer).mean(axis=1, dtype=np.float64)
        valid_mask = find_scored_sources(dataset.gold, vectors)
        reference = vectors[valid_mask & dataset.gold.labelled_mask]
        scale = compute_dimension_scales(reference)
        directions = np.nan_to_num(normalise_vectors((vectors - reference.mean(axis=0)) / scale))
        for column, mask in enumerate(member_mask.T):
            prototypes = directions[mask].sum(axis=0) - directions * mask[:, None]  # (sources, width)
            total[:, column] += weight * (directions * np.nan_to_num(normalise_vectors(prototypes))).sum(
                axis=1
            )
        total[~valid_mask] = np.nan
    return total
