"""The base classes of models, measures and datasets, and the values that they exchange."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import Incompatible
from .joining import choose_separator
from .text import count_words

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
Metrics = dict[str, float]
# For each file name, a function that draws the figure when it is needed.
type Figures = dict[str, Callable[[], Figure]]
_WORD = re.compile(r"\S+")


@dataclass(frozen=True, slots=True)
class Span:
    """The characters `text[start:end]`. `name` identifies the text in error messages."""

    text: str
    start: int
    end: int
    name: str = ""
    # If True, the text before `start` is a context, and no token of the span may include a part of it.
    is_continuation: bool = False

    @classmethod
    def whole(cls, text: str, name: str = "") -> Span:
        """Return the span that covers all of `text`."""
        return cls(text, 0, len(text), name)

    @classmethod
    def after(cls, context: str, text: str, name: str = "", separator: str | None = None) -> Span:
        """Return the span of `text` after `context`. `separator=None` applies `choose_separator`."""
        if not context:
            return cls.whole(text, name)
        prefix = context + (choose_separator(context, text) if separator is None else separator)
        return cls(prefix + text, len(prefix), len(prefix) + len(text), name, is_continuation=True)

    def add_prefix(self, prefix: str) -> Span:
        """Return the span of the same characters in `prefix + text`."""
        if not prefix:
            return self
        return replace(
            self, text=prefix + self.text, start=len(prefix) + self.start, end=len(prefix) + self.end
        )

    @property
    def covered(self) -> str:
        """The characters inside the span."""
        return self.text[self.start : self.end]

    def find_words(self) -> IntArray:
        """Return the start and end in `text` of each word, split at whitespace, of shape (words, 2)."""
        return np.array([match.span() for match in _WORD.finditer(self.text, self.start, self.end)])

    @property
    def key(self) -> tuple[object, ...]:
        """The fields that identify the span in a cache key."""
        key = (self.text, self.start, self.end)
        return (*key, "continuation") if self.is_continuation else key

    def __str__(self) -> str:
        return self.name or repr(self.text[:80])


@dataclass(frozen=True, slots=True)
class Likelihood:
    """A request for the log-probability of each token of `span`.

    A causal model sees exactly one BOS token and all tokens before the scored one. A masked model sees the
    whole text, except the scored token and the rest of its word.
    """

    span: Span
    # If False, a model that cannot score a text's first token may leave it out.
    need_first: bool = True

    @property
    def key(self) -> tuple[object, ...]:
        return "likelihood", *self.span.key


@dataclass(frozen=True, slots=True)
class Masked:
    """A request for the log-probability of each token of `span`, with all of them masked at once.

    Only a masked model supports it.
    """

    span: Span

    @property
    def key(self) -> tuple[object, ...]:
        return "masked", *self.span.key


@dataclass(frozen=True, slots=True)
class Cloze:
    """A request for the log-probability of one token of `span`, as the filler of a gap at that position.

    `token` selects the span's first (0) or last (-1) token. A causal model sees the text before the gap, with
    a BOS token only if its tokenizer adds one. A masked model sees the gap as `masks` mask tokens and
    predicts the first. `hidden` is the start and end of another range, which is replaced by one mask token.
    """

    span: Span
    token: Literal[0, -1] = 0
    hidden: tuple[int, int] | None = None
    masks: int = 1

    @property
    def key(self) -> tuple[object, ...]:
        return "cloze", *self.span.key, self.token, self.hidden, self.masks


@dataclass(frozen=True, slots=True)
class Question:
    """A request for the probability that the model's reply starts with each of `answers`, in any spelling.

    `span` covers the whole question. The resulting `Tokens` have one entry for each answer, which is -inf if
    the model does not report that answer. A model without probabilities returns 0 for the answer that it
    gave.
    """

    span: Span
    answers: tuple[str, ...] = ("yes", "no")

    @property
    def key(self) -> tuple[object, ...]:
        return "question", self.span.text, self.answers


Request = Likelihood | Masked | Cloze | Question


def needs_masks(request: Request) -> bool:
    """Return whether only a masked model supports `request`."""
    is_masked_cloze = isinstance(request, Cloze) and (request.hidden is not None or request.masks > 1)
    return is_masked_cloze or isinstance(request, Masked)


class Tokens(NamedTuple):
    """A span's token ids and their natural log-probabilities, each of shape (tokens,).

    `log_probs` is a single NaN if the model cannot encode the text.
    """

    ids: IntArray
    log_probs: FloatArray
    # Each token's start and end offset in the text, of shape (tokens, 2).
    ranges: IntArray | None = None

    @classmethod
    def from_answers(cls, log_probs: Sequence[float]) -> Tokens:
        """Return the result of a `Question`, with one entry of `log_probs` for each answer."""
        count = len(log_probs)
        return cls(np.arange(count), np.array(log_probs, np.float64), np.zeros((count, 2), np.int64))


# The id in `Tokens.ids` of a token that consists only of whitespace, and so does not identify its word.
WHITESPACE_TOKEN = -1


class Ability(Enum):
    """A capability of a model. The value names it in error messages."""

    VECTORS = "word vectors"
    CONTEXT = "vectors that depend on the sentence"
    MASKED = "a masked language-model head"
    CAUSAL = "next-token probabilities"
    ANSWERS = "answers to questions"


# The value of `model.layer` that evaluates each layer.
ALL_LAYERS = "all"
# The note that a model with random weights adds to a run.
RANDOM_WEIGHTS_NOTE = "the model's weights are random (seed {seed}), so it knows nothing"


class Extractor(ABC):
    """The base class of a kind of model.

    A subclass implements `abilities`, `identity`, and at least one of `embed` and `log_probs`.
    """

    @abstractmethod
    def abilities(self) -> frozenset[Ability]:
        """Return the model's capabilities, without loading its weights."""

    @abstractmethod
    def identity(self) -> dict[str, str]:
        """Return the fields that identify the model in a record. `revision` must change with the weights."""

    def notes(self) -> list[str]:
        """Return the notes on how the model was loaded, which are printed with the run."""
        return []

    def layers(self) -> list[int]:
        """Return the indices of the layers that an all-layer probe reads."""
        return [0]

    def compute_input_keys(self, texts: Sequence[str]) -> Sequence[Hashable]:
        """Return a key for each of `texts`. Texts with equal keys are the same input to the model."""
        return texts

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """Return the length of each of `texts` in the model's tokens or, by default, in words."""
        return [count_words(text) for text in texts]

    def embed(self, spans: Sequence[Span], layer: int = -1) -> FloatArray:
        """Return the vectors of `spans` in `layer`, of shape (spans, width).

        A span that the model cannot encode gets a row of NaN. A layer in the model's own settings overrides
        `layer`. Raises `Incompatible` if the model has no vectors.
        """
        raise Incompatible(f"this model has no {Ability.VECTORS.value}")

    def log_probs(self, requests: Sequence[Request]) -> list[Tokens]:
        """Return one `Tokens` for each of `requests`, in the same order.

        Raises `Incompatible`, before any computation, if the model does not support one of the requests.
        """
        raise Incompatible("this model gives no probabilities")

    def compute_word_log_probs(self, spans: Sequence[Span]) -> list[Tokens]:
        """Return a `Tokens` for each of `spans`, with an entry for each word instead of each token.

        Raises `Incompatible` if the model lacks the whole distribution that the word boundaries need.
        """
        raise Incompatible(
            "this model does not give the probability that a word ends, which a word's score needs"
        )


class Refit(NamedTuple):
    """A function that refits a probe on permuted gold, and the blocks of those permutations."""

    # Maps permutations of shape (permutations, sources) to held-out scores, (targets, permutations, sources).
    scores: Callable[[IntArray], FloatArray]
    # Each source's block index. A permutation moves a source only within its block.
    blocks: IntArray


@dataclass(frozen=True)
class Scores:
    """The output of a measure.

    `values` has the shape that the dataset expects, with NaN where the model cannot encode a row.
    """

    values: FloatArray
    # The run merges `metrics`, `notes` and `tables` into those of the `Evaluation`.
    metrics: dict[str, float] = field(default_factory=dict)
    loss_curve: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Whether `values` come from a probe that was trained on the other rows' gold.
    trained: bool = False
    refit: Refit | None = None
    # Pairs of shuffled gold and the scores of a probe that was trained on it.
    controls: list[tuple[FloatArray, FloatArray]] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    # The values that each template gives alone, by its text.
    by_template: dict[str, FloatArray] = field(default_factory=dict)
    # A probe's estimate of the gold itself, if `values` have another scale.
    predicted_gold: FloatArray | None = None
    # For each row, an index that it shares with the rows that have the same vector.
    duplicates: IntArray | None = None
    # The length of each row's text, in the model's tokens.
    token_counts: IntArray | None = None
    # Each row's surprisal divided by its length in characters, however `values` are normalised.
    per_character: FloatArray | None = None

    def with_notes(self, *notes: str) -> Scores:
        """Return a copy with `notes` appended."""
        return replace(self, notes=[*self.notes, *notes])


@dataclass(frozen=True)
class Evaluation:
    """A dataset's evaluation of `Scores`. It is the only input of the console output, W&B and the report."""

    # Saved as scores.csv.
    scores: pd.DataFrame
    metrics: dict[str, float]
    # The table that the run prints, such as one with a row for each target.
    summary: pd.DataFrame | None = None
    figures: Figures = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The names of the rows that the model could not score.
    left_out: list[str] = field(default_factory=list)
    # The metrics that represent the run in a table; by default, the first. Runs are ranked by the first of
    # them, and larger is better. The metrics `x_low` and `x_high` are shown as the interval of `x`.
    headline: list[str] = field(default_factory=list)
    # Sentences that state the result, printed above `summary`.
    findings: list[str] = field(default_factory=list)
    # A value for each independent unit, such as an item, for the paired test of two runs. The series
    # is named after the metric that is its mean, and its index after the unit.
    units: pd.Series[float] | None = None
    # Each is saved as <name>.csv. One named `related`, with the columns unit, key and sign (1 or -1), says
    # which `units` are not independent.
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    # Returns `findings` for other metrics, such as those that allow for the choice of the best layer.
    write_findings: Callable[[Metrics], list[str]] | None = None


class Dataset(ABC):
    """The base class of a kind of dataset: its rows, and the evaluation of their scores.

    A subclass sets `kind`, and implements `digest` and `evaluate`.
    """

    # Matched against `Measure.kind`. A DataFrame is read with the config named after this string's last word.
    kind: ClassVar[str]
    # Other kinds whose tables can have the same layout as this kind's.
    confusable_kinds: ClassVar[tuple[str, ...]] = ()
    # The metric that a search maximises, if not the headline.
    objective: str | None = None

    @abstractmethod
    def digest(self) -> str:
        """Read and validate the data, and return its hash. Raises `ObjectloreError` if it is invalid."""

    def is_plausible(self) -> bool:
        """Return False if the table can be read as this kind, but its values show that it is another."""
        return True

    def describe_input(self) -> list[str]:
        """Return a line on how each input table was read, which the run prints and records."""
        return []

    def wording(self) -> dict[str, list[str]]:
        """Read and validate the templates, and return their texts by the name of their use."""
        return {}

    def wording_used(self) -> dict[str, list[str]]:
        """Return the part of `wording` that the measure read. It is called after scoring."""
        return self.wording()

    def side_inputs(self) -> dict[str, str]:
        """Read and validate the inputs besides the evaluated data, and return a hash of each by name."""
        return {}

    def scored_by(self, measure: Measure, model: Extractor) -> Scores:
        """Return the scores that `measure` gives this dataset with `model`."""
        return measure.score(model, self)

    @abstractmethod
    def evaluate(self, scores: Scores) -> Evaluation:
        """Return the metrics, tables and figures for `scores`."""


class Measure[Data: Dataset = Any](ABC):
    """The base class of a measure, which computes one score for each row of a dataset.

    A subclass sets `kind` and `needs`, and implements `score`.
    """

    # The `Dataset.kind` that it scores.
    kind: ClassVar[str]
    # Further kinds that it scores, whose classes derive from the class of `kind`.
    other_kinds: ClassVar[tuple[str, ...]] = ()
    # The model must have at least one of these abilities. The empty set accepts every model.
    needs: ClassVar[frozenset[Ability]] = frozenset()
    # If False, the model is never loaded, and the run's record does not identify it.
    uses_model: ClassVar[bool] = True

    def check(self, dataset: Data) -> None:  # noqa: B027  Overriding it is optional.
        """Raise `Incompatible` if `dataset` lacks something that the measure needs, such as a template."""

    @abstractmethod
    def score(self, model: Extractor, dataset: Data) -> Scores:
        """Return the scores of all rows of `dataset`, computed with `model`."""
