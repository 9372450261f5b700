"""Errors that the user can fix. They are printed without a traceback."""

from collections.abc import Iterable


class ObjectloreError(Exception):
    """Invalid input or a failure of the environment. The message names the cause and the remedy."""


class Incompatible(ObjectloreError):
    """A combination of model, measure and dataset that cannot run. A sweep skips such a job."""


class NoHead(Incompatible):
    """Probabilities were requested from weights that have no language-model head."""


class NotAnswering(Incompatible):
    """The model does not answer questions, as when most of its probability falls on other words."""


def format_names(names: Iterable[object], max_count: int = 8) -> str:
    """Return the first `max_count` of `names`, quoted for a message, and the count of the others."""
    quoted = [repr(str(name)) for name in names]
    suffix = f" and {len(quoted) - max_count} more" if len(quoted) > max_count else ""
    return ", ".join(quoted[:max_count]) + suffix
