"""The `objectlore` command: its arguments, jobs and sweeps."""

from .command import main

__all__ = ["main"]
