"""What the cases of `speed.py` share."""

import resource
from pathlib import Path
from typing import Any

from benchmarks.common import convert_to_gigabytes
from objectlore.relations.dataset import Relations

BERT, GPT2 = "google-bert/bert-base-uncased", "openai-community/gpt2"
Row = dict[str, Any]


def build_row(seconds: float) -> Row:
    return {
        "ours s": seconds,
        "peak GB": convert_to_gigabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss),
    }


def compare_with_peer(row: Row, peer: str, seconds: float, difference: float, allowed: float) -> Row:
    if not difference <= allowed:
        raise SystemExit(f"{peer} gives other numbers: they differ by {difference}, and {allowed} is allowed")
    return (
        {"peer": peer, "ratio": seconds / row["ours s"], "peer s": seconds}
        | row
        | {"differ by": f"{difference:.0e}"}
    )


def load_relation(directory: Path, table: str | Path) -> Relations:
    return (
        Relations(cache_dir=directory, bundled=table)
        if isinstance(table, str)
        else Relations(cache_dir=directory, path=table)
    )
