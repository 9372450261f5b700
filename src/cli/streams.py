"""Standard streams that ignore a broken pipe, so that `objectlore -m ... | head` writes its results."""

import io
import sys
from collections.abc import Buffer


class _PipeTolerantFile(io.FileIO):
    """Discards its output once the reader has closed the pipe."""

    def write(self, data: Buffer, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return memoryview(data).nbytes


def configure_standard_streams() -> None:
    """Make stdout and stderr fail neither on a closed pipe nor on a character that they cannot encode."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not getattr(sys, f"__{name}__") or stream is None:  # already replaced, or closed
            continue
        stream.reconfigure(errors="backslashreplace")
        if not stream.isatty():
            stream.flush()
            buffer = io.BufferedWriter(_PipeTolerantFile(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True))
