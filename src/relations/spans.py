"""Words in the sentences from which their vectors are read."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..core.errors import ObjectloreError
from ..core.types import Ability, BoolArray, Extractor, FloatArray, Span
from ..probes.ridge import compute_cosine_kernel
from ..templates.sets import TemplateSet

# For each word, the spans whose mean vector is one representation of it.
View = list[list[Span]]


def build_word_spans(
    model: Extractor,
    sentences: TemplateSet,
    role: str,
    words: Sequence[str],
    detected_language: str | None,
    table_source: object,
) -> View:
    """Return the spans of each of `words` in each template for `role` or, for static vectors, alone.

    Raises `ObjectloreError`, which names `table_source`, if words of a `detected_language` other than English
    would be put into the default English sentences.
    """
    if Ability.CONTEXT not in model.abilities():
        return [[Span.whole(word)] for word in words]
    if detected_language and sentences.is_english_default(role):
        raise ObjectloreError(
            f"Most words of {table_source if isinstance(table_source, Path) else 'the table'} look like "
            f"{detected_language!r}, and would be put into English sentences. Set "
            f"dataset.language={detected_language}, or give {role!r} sentences in dataset.template_file."
        )
    return [[template.fill({role: word})[role] for template in sentences[role]] for word in words]


def embed_words(model: Extractor, view: View, layer: int) -> FloatArray:
    """Return the vectors of `view` in `layer`, of shape (words, spans per word, width)."""
    vectors = model.embed([span for spans in view for span in spans], layer)
    return vectors.reshape(len(view), -1, vectors.shape[1])


def iter_layer_vectors(model: Extractor, view: View) -> Iterator[FloatArray]:
    """Yield the mean vectors of `view` in each layer, of shape (words, width)."""
    for layer in model.layers():
        yield embed_words(model, view, layer).mean(axis=1)


def compute_mean_cosines(
    model: Extractor, views: list[View], valid_mask: BoolArray, reference_count: int
) -> FloatArray:
    """Return the mean cosine over `views` and layers, with layer i weighted by i + 1.

    The rows are the words in `valid_mask`. The columns are the first `reference_count` of those, over which
    each dimension is standardised.
    """
    cosines, total_weight = np.zeros((np.count_nonzero(valid_mask), reference_count)), 0
    for view in views:
        for weight, vectors in enumerate(iter_layer_vectors(model, view), start=1):
            cosines += weight * compute_cosine_kernel([vectors[valid_mask]], reference_count)
            total_weight += weight
    cosines /= total_weight
    return cosines


def compute_quadratic_kernel(
    model: Extractor, views: list[View], valid_mask: BoolArray, reference_count: int
) -> FloatArray:
    """Return c + c², for c from `compute_mean_cosines`.

    The square gives a word's nearest neighbours more weight than a linear fit would.
    """
    kernel = compute_mean_cosines(model, views, valid_mask, reference_count)
    kernel += kernel**2
    return kernel
