"""A model to ask directly, with no gold. It goes through the same extractors, measures and cache as a run."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from numbers import Integral
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ..core import limits
from ..core.errors import Incompatible, ObjectloreError, format_names
from ..core.text import clean_prose
from ..core.types import ALL_LAYERS, Ability, Extractor, FloatArray, Likelihood, Span, Tokens
from ..data.sources import DATA_DIRECTORY
from ..relations.dataset import Relations
from ..relations.gold import Gold
from ..relations.measures.phrase import Phrase

# A bare string counts as a list of one.
Texts = str | Iterable[str]


class Model:
    """What `objectlore.load` returns. Results are in the caller's order, with NaN for what it cannot read."""

    def __init__(
        self,
        extractor: Extractor,
        name: str,
        layer: int | Literal["all"] = -1,
        create_call_context: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        """`create_call_context` returns each call's context, such as one that limits the cache's size."""
        self._extractor, self._name, self._layer, self._create_call_context = (
            extractor,
            name,
            layer,
            create_call_context,
        )

    def score(self, texts: Texts, given: Texts | None = None, separator: str | None = None) -> FloatArray:
        """Return each text's log-probability in nats or, for a masked model, its pseudo-log-likelihood.

        `given` is a context for each text, or one string for all. It is not scored. `separator` stands
        between the two. By default that is one space, or nothing next to whitespace, before closing
        punctuation, after opening punctuation and in a script without spaces.
        """
        answers = self._score_spans(_build_spans(texts, given, separator))
        return np.array([tokens.log_probs.sum() for tokens in answers], np.float64)

    def tokens(self, texts: Texts, given: Texts | None = None, separator: str | None = None) -> pd.DataFrame:
        """Return the terms of `score`, with a row for each token. The parameters are those of `score`.

        The column `text` is an index into `texts`, and `start` and `end` are character offsets in that text.
        """
        spans = _build_spans(texts, given, separator)
        return self._build_frame(spans, self._score_spans(spans), "token")

    def score_words(
        self, texts: Texts, given: Texts | None = None, separator: str | None = None
    ) -> pd.DataFrame:
        """Return each word's log-probability in nats, with the columns of `tokens`, but `word` for `token`.

        Words are split at whitespace. For a causal model, a word's probability includes that it ends there.
        For a masked model, it is the sum of the word's terms in the pseudo-log-likelihood.
        """
        spans = _build_spans(texts, given, separator)
        self._require_ability({Ability.CAUSAL, Ability.MASKED}, "score")
        with self._create_call_context():
            results = self._extractor.compute_word_log_probs(spans) if spans else []
        for index, (span, words) in enumerate(zip(spans, results, strict=True)):
            if np.isnan(words.log_probs).all():  # the model cannot read the text
                ranges = span.find_words()
                results[index] = Tokens(np.arange(len(ranges)), np.full(len(ranges), np.nan), ranges)
        return self._build_frame(spans, results, "word")

    def _build_frame(self, spans: list[Span], results: list[Tokens], unit: str) -> pd.DataFrame:
        rows = []
        for index, (span, tokens) in enumerate(zip(spans, results, strict=True)):
            if tokens.ranges is None:
                raise Incompatible(f"{self._name} does not say where its tokens stand in a text.")
            ranges = (tokens.ranges - span.start).clip(min=0).tolist()
            for (start, end), log_prob in zip(ranges, tokens.log_probs.tolist(), strict=True):
                rows.append((index, span.covered[start:end], start, end, log_prob))
        return pd.DataFrame(rows, columns=["text", unit, "start", "end", "log_prob"])

    def embed(
        self, words: Texts, layer: int | Literal["all"] | None = None, template: Texts | None = None
    ) -> FloatArray:
        """Return each word's mean vector over sentences like `This is a/an {source}.`, as (words, width).

        `layer` 0 is the embeddings; the default is the last, or the one given to `load`. `layer="all"` gives
        the shape (words, layers, width). `template` replaces the sentences, and `"{source}"` embeds each word
        or whole text alone.
        """
        self._require_ability({Ability.VECTORS}, "embed")
        layer = self._layer if layer is None else layer
        has_all_layers = isinstance(layer, str) and layer == ALL_LAYERS
        if not (has_all_layers or isinstance(layer, Integral)):
            raise ObjectloreError(f"layer={layer!r} must be one whole number, or {ALL_LAYERS!r}.")
        listed_words = _parse_words(words, "words")
        templates = {} if template is None else {"source": _parse_texts(template, "template")}
        # One word is embedded for an empty list, to determine the width.
        relation = _build_relation(listed_words or ["thing"], [], templates)
        layers = self._extractor.layers() if has_all_layers else [int(layer)]
        with self._create_call_context():
            means = [relation.vectors(self._extractor, "source", index).mean(axis=1) for index in layers]
        if len({vectors.shape for vectors in means}) > 1:
            raise Incompatible(f"The layers of {self._name} differ in width. Embed one layer at a time.")
        return np.asarray(np.stack(means, axis=1) if has_all_layers else means[0])[: len(listed_words)]

    def rank(
        self, objects: Texts, targets: Texts, template: Texts, reference: Texts | None = None
    ) -> pd.DataFrame:
        """Return a distribution over `targets` for each of `objects`, as `measure=phrase` gives it.

        `template` is a sentence with `{source}` and `{target}`, or several. What a target gives to any object
        is measured on 40 everyday objects, or on `reference`. So no row depends on the other objects.
        """
        self._require_ability(Phrase.needs, "rank")
        sources, target_words = _parse_words(objects, "objects"), _parse_words(targets, "targets")
        default_words = (DATA_DIRECTORY / "everyday-objects.txt").read_text("utf-8").split()
        reference_words = default_words if reference is None else _parse_words(reference, "reference")
        for name, words in ("targets", target_words), ("reference", reference_words):
            if len({word.casefold() for word in words}) < max(2, len(words)):
                listed = format_names(words) or "none"
                raise ObjectloreError(f"{name} must be two or more different words, not {listed}.")
        if len(sources) * len(target_words) > limits.MAX_PAIRS:
            raise ObjectloreError(f"The limit is {limits.MAX_PAIRS:,} objects × targets.")
        templates = {"template": _parse_texts(template, "template")}
        relation = _build_relation(reference_words, target_words, templates)
        relation.wording()
        with self._create_call_context():
            values = Phrase().score_new(self._extractor, relation, sources) if sources else None
        index, columns = pd.Index(sources, name="source"), pd.Index(target_words, name="target")
        return pd.DataFrame(values, index, columns, dtype=float)

    def __repr__(self) -> str:
        abilities = sorted(ability.value for ability in self._extractor.abilities())
        return f"<{self._name}: {', '.join(abilities)}>"

    def _score_spans(self, spans: list[Span]) -> list[Tokens]:
        self._require_ability({Ability.CAUSAL, Ability.MASKED}, "score")
        with self._create_call_context():
            return self._extractor.log_probs([Likelihood(span) for span in spans]) if spans else []

    def _require_ability(self, abilities: Iterable[Ability], action: str) -> None:
        offered = self._extractor.abilities()
        if not offered & set(abilities):
            needed, has = (sorted(ability.value for ability in group) for group in (abilities, offered))
            raise Incompatible(
                f"{self._name} cannot {action}: that needs {' or '.join(needed)}, and it has only "
                f"{' and '.join(has)}."
            )


def _build_relation(sources: list[str], targets: list[str], templates: dict[str, list[str]]) -> Relations:
    relation = Relations(cache_dir=Path(), templates=templates)
    relation.gold = Gold(sources, targets, np.zeros((len(sources), len(targets))))
    return relation


def _build_spans(texts: Texts, given: Texts | None, separator: str | None) -> list[Span]:
    if not isinstance(separator, str | None):
        raise ObjectloreError(f"separator={separator!r} must be a string or None.")
    continuations = _parse_texts(texts, "texts")
    contexts = _parse_texts("" if given is None else given, "given", may_be_empty=True)
    if given is None or isinstance(given, str):
        contexts *= len(continuations)
    elif isinstance(texts, str):
        continuations *= len(contexts)
    if len(contexts) != len(continuations):
        raise ObjectloreError(
            f"There are {len(continuations)} texts, and given has {len(contexts)}. Give one for each."
        )
    pairs = enumerate(zip(contexts, continuations, strict=True))
    return [Span.after(context, text, f"texts[{i}]", separator) for i, (context, text) in pairs]


def _parse_words(words: Texts, name: str) -> list[str]:
    """Clean each word as a table's cell is cleaned. A whole text keeps its inner line breaks."""
    cleaned = [re.sub("[ \t]+", " ", clean_prose(word).strip()) for word in _parse_texts(words, name)]
    return _parse_texts(cleaned, name)


def _parse_texts(texts: Texts, name: str, may_be_empty: bool = False) -> list[str]:
    if isinstance(texts, pd.DataFrame | Mapping) or not isinstance(texts, Iterable):
        raise ObjectloreError(f"{name} must be a string or a list of them, not a {type(texts).__name__}.")
    items = [texts] if isinstance(texts, str) else list(texts)
    for i, text in enumerate(items):
        if not isinstance(text, str) or not (text.strip() or may_be_empty):
            raise ObjectloreError(f"{name}[{i}] is {text!r}, and must be a text that is not empty.")
    return [str(text) for text in items]
