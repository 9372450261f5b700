"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("OBJECTLORE_SHARED", ROOT.parent / "shared"))
THINGS, CODA = SHARED / "user-data/things-categories.csv", SHARED / "user-data/coda-colours.csv"
BIN = Path(sys.executable).parent


def measure_time[T](work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The fastest of some repeats, in seconds, and the result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def process(directory: Path, program: str, *arguments: object) -> tuple[float, float]:
    """Seconds and peak GB of one command, with W&B offline."""
    started = time.perf_counter()
    environment = os.environ | {"WANDB_MODE": "offline"}
    with subprocess.Popen(
        [BIN / program, *map(str, arguments)], cwd=directory, env=environment, stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{program} {arguments} failed")
    return time.perf_counter() - started, convert_to_gigabytes(usage.ru_maxrss)


def convert_to_gigabytes(maxrss: int) -> float:
    return maxrss / (2**30 if sys.platform == "darwin" else 2**20)
