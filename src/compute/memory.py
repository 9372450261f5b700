"""The memory that this process can still allocate."""

from contextlib import suppress
from pathlib import Path

from ..core.errors import ObjectloreError

_MIN_CHECKED_BYTES = 100e6
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def get_available_memory() -> int:
    """Return the available bytes, under the limits of the machine, the control groups and `ulimit -v`.

    Only this process's memory is subtracted from a control group's limit.
    """
    import psutil

    process = psutil.Process()
    memory_usage = process.memory_info()
    remainders = [psutil.virtual_memory().available]
    remainders += [limit - memory_usage.rss for limit in _read_cgroup_limits()]
    if psutil.LINUX and (address_space_limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        remainders.append(address_space_limit - memory_usage.vms)
    return max(0, int(min(remainders)))


def require_memory(required_bytes: float, description: str, hint: str) -> None:
    """Raise `ObjectloreError`, with `description` and `hint`, if `required_bytes` are not available.

    A request of at most `_MIN_CHECKED_BYTES` is not checked.
    """
    if required_bytes > _MIN_CHECKED_BYTES and required_bytes > (available_bytes := get_available_memory()):
        raise ObjectloreError(
            f"{description} needs about {format_gigabytes(required_bytes)} of memory, and "
            f"{format_gigabytes(available_bytes)} are available. {hint}"
        )


def format_gigabytes(byte_count: float) -> str:
    """Return `byte_count` in gigabytes, with one decimal and the unit."""
    return f"{byte_count / 1e9:,.1f} GB"


def _read_cgroup_limits() -> list[int]:
    """Return the memory limits of this process's control group and its ancestors, in cgroup v1 and v2."""
    files = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            group = Path(line.split(":", 2)[2].lstrip("/"))
            for ancestor in (group, *group.parents):
                files.append(_CGROUP_ROOT / ancestor / "memory.max")
                files.append(_CGROUP_ROOT / "memory" / ancestor / "memory.limit_in_bytes")
    limits = []
    for file in files:
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(file.read_text()))
    return limits
