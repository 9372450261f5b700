"""Measure what a language model knows about everyday objects."""

from importlib import import_module
from typing import TYPE_CHECKING

from .core.errors import Incompatible, ObjectloreError

__all__ = ["Incompatible", "Model", "ObjectloreError", "Result", "load", "read_runs", "run"]

# A type checker must not see `__getattr__`, or it would accept any name.
if TYPE_CHECKING:
    from .api import Model, Result, load, read_runs, run
else:

    def __getattr__(name: str) -> object:
        """Import the API on first use, so that `objectlore --help` does not wait for pandas."""
        if name in __all__:
            return getattr(import_module(".api", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
