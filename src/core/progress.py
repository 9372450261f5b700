"""Progress of long tasks: a bar on a terminal, and otherwise an occasional log line."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

log = logging.getLogger(__name__)

_FIRST_LINE_SECONDS = 2.0
_NEXT_LINE_SECONDS = 60.0
_BAR_FORMAT = "{desc} {percentage:3.0f}%|{bar:30}| {elapsed} gone, {remaining} left"
_is_tracking: ContextVar[bool] = ContextVar("is_tracking_progress", default=False)


@contextmanager
def track_progress(total: float, description: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that adds an amount to the completed part of `total`.

    `description` labels the bar or log line. Of nested tasks, only the outermost is displayed.
    """
    if _is_tracking.get():
        yield lambda _: None
        return
    start_time = time.monotonic()
    next_line_time = start_time + _FIRST_LINE_SECONDS
    completed = 0.0
    on_terminal = sys.stderr.isatty()
    bar = tqdm(
        None, description, total, disable=not on_terminal, leave=False, delay=1, bar_format=_BAR_FORMAT
    )

    def advance(amount: float) -> None:
        nonlocal completed, next_line_time
        completed += amount
        bar.update(min(amount, total - bar.n))
        now = time.monotonic()
        if not on_terminal and now >= next_line_time and 0 < completed < total:
            remaining = tqdm.format_interval((now - start_time) * (total - completed) / completed)
            log.info("%s: %.0f%%, about %s left", description, 100 * completed / total, remaining)
            next_line_time = now + _NEXT_LINE_SECONDS

    token = _is_tracking.set(True)
    try:
        yield advance
    finally:
        _is_tracking.reset(token)
        bar.close()
