"""Temporary environment variables, for libraries that are configured through them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def set_environment(**values: str) -> Iterator[None]:
    """Set the variables in `values` for the duration of the block, then restore the previous state."""
    previous_values = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(previous_values)
