"""The `objectlore-cache` command."""

import argparse
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path, PurePath

import pandas as pd

from ..core.errors import ObjectloreError, format_names
from ..core.formatting import format_table
from ..extractors.cache.eviction import CacheFile, list_shards_by_model, remove_file
from ..runs.compose import compose_config


def main() -> None:
    """Run the `objectlore-cache` command with the arguments in `sys.argv`."""
    description = "Show what the cache holds for each model, or clear one model."
    parser = argparse.ArgumentParser(prog="objectlore-cache", description=description)
    parser.add_argument("--clear", metavar="MODEL", help="a listed name, its last part, or a config's name")
    parser.add_argument("--dir", type=Path, metavar="DIR", help="the cache_dir, if it is not the default")
    arguments = parser.parse_args()
    root = (arguments.dir or Path(compose_config({})[0].cache_dir)).expanduser()
    shards_by_model = list_shards_by_model(root)
    if arguments.clear is None:
        _show(root, shards_by_model)
        return
    try:
        name = _resolve_model_name(arguments.clear, [model for model in shards_by_model if model])
    except ObjectloreError as error:
        sys.exit(f"Error: {error}")
    if undeletable := [shard for shard in shards_by_model[name] if not remove_file(shard)]:
        sys.exit(f"Error: {len(undeletable)} files cannot be removed, such as {undeletable[0].path}.")
    print(f"Cleared {_count_megabytes(shards_by_model[name]):,.1f} MB of {name}.")


def _show(root: Path, shards_by_model: dict[str, list[CacheFile]]) -> None:
    megabytes = {name: _count_megabytes(shards) for name, shards in shards_by_model.items()}
    rows = []
    for name in sorted(megabytes, key=lambda name: -megabytes[name]):
        last_used = f"{datetime.fromtimestamp(max(shards_by_model[name]).last_used):%Y-%m-%d %H:%M}"
        rows.append({"model": name or "(no one model)", "MB": megabytes[name], "last used": last_used})
    print(f"{root} holds {sum(megabytes.values()):,.1f} MB of vectors and log-probabilities.")
    if rows:
        print(format_table(pd.DataFrame(rows)))
    if (root / "downloads").is_dir():
        print(f"The files in {root / 'downloads'} do not count towards the limit, and are never removed.")


def _resolve_model_name(argument: str, names: list[str]) -> str:
    if argument in names:
        return argument
    candidates: set[str | None] = {str(Path(argument).expanduser().resolve())}
    with suppress(ObjectloreError):
        model = compose_config({"model": argument})[0].model
        candidates |= {model.get("name"), (model.get("download") or {}).get("file")}
    matches = [name for name in names if name in candidates or PurePath(name).name in {argument, *candidates}]
    if len(matches) != 1:
        problem = "may mean" if matches else "is not in the cache, which holds"
        raise ObjectloreError(f"{argument!r} {problem} {format_names(matches or names) or 'no model'}.")
    return matches[0]


def _count_megabytes(shards: list[CacheFile]) -> float:
    return sum(shard.size for shard in shards) / 1e6
