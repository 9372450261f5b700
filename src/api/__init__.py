"""The Python API."""

from ..runs.result import Result
from .loading import load
from .model import Model
from .reading import read_runs
from .running import run

__all__ = ["Model", "Result", "load", "read_runs", "run"]
