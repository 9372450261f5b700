"""The report's directory. A report replaces the files of the one before it, and touches no others."""

import json
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from ..core.errors import ObjectloreError, format_names
from ..core.files import write_bytes, write_json
from ..core.hashing import hash_bytes

# Lists the files that the last report here wrote, with their SHA-256.
MANIFEST_FILE = ".report-files.json"
FIGURE_DIRECTORY = "figures"
_REPORT_FILE_NAME = re.compile(rf"({FIGURE_DIRECTORY}/)?[\w-]+\.\w+")
_MAX_NAME_LENGTH = 60


class FileNames:
    """Creates file names from users' text. They are unique, even on a case-insensitive file system."""

    def __init__(self) -> None:
        self._used_names: set[str] = set()

    def create(self, text: str) -> str:
        """Return an unused name for `text`."""
        stem = re.sub(r"\W+", "_", text).strip("_")[:_MAX_NAME_LENGTH] or "dataset"
        # A file's name may hold 255 bytes, and is made of up to two of these.
        name = stem = stem.encode()[:100].decode(errors="ignore")
        number = 1
        while name.casefold() in self._used_names:
            number += 1
            name = f"{stem}_{number}"
        self._used_names.add(name.casefold())
        return name


def write_report(out: Path, files: Mapping[str, bytes]) -> list[str]:
    """Replace the previous report in `out` by `files`. Return the new names of its files that were edited."""
    earlier, edited = _read_manifest(out), []
    # A sweep writes the same table into its directory.
    replaceable = {*earlier, "overview.csv"} if (out / "sweep.csv").is_file() else set(earlier)
    if conflicts := [name for name in files if name not in replaceable and (out / name).exists()]:
        names = f"{format_names(conflicts)} in {out}, which no report wrote"
        raise ObjectloreError(f"The report would overwrite {names}. Choose another --out.")
    for path, digest in ((out / name, digest) for name, digest in earlier.items() if (out / name).is_file()):
        if hash_bytes(path.read_bytes()) == digest:
            path.unlink()
        else:
            edited.append(_rename_edited_file(path).name)
    # It comes first, so that a report that is stopped leaves no file unlisted.
    write_json(out / MANIFEST_FILE, {name: hash_bytes(content) for name, content in files.items()})
    for name, content in files.items():
        write_bytes(out / name, content)
    return edited


def _rename_edited_file(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.edited{number or ''}") for number in count())
    return path.rename(next(name for name in names if not name.exists()))


def _read_manifest(out: Path) -> dict[str, str]:
    try:
        listed_files = json.loads((out / MANIFEST_FILE).read_bytes())
        return {name: digest for name, digest in listed_files.items() if _REPORT_FILE_NAME.fullmatch(name)}
    except FileNotFoundError:
        return {}
    except ValueError, AttributeError:
        raise ObjectloreError(f"{out / MANIFEST_FILE} is damaged. Choose another --out.") from None
