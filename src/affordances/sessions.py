"""Finding a survey's results in a directory, a ZIP or a text file. Each is one JSON object."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Literal

from pydantic import AwareDatetime, BaseModel, NonNegativeFloat, ValidationError

from ..core import limits
from ..core.errors import ObjectloreError
from ..core.files import decode_text

_MARKER = "objectlore_survey"
_WORKBOOKS = {"[Content_Types].xml", "mimetype", "Index/Document.iwa"}


class Trial(BaseModel, frozen=True):
    """One participant's rating of one scenario."""

    item: str
    condition: str
    # As they were shown.
    setting: str
    critical: str
    rating: int
    rt_ms: NonNegativeFloat


class Check(BaseModel, frozen=True):
    """An attention check: the rating that was requested, and the one that was given."""

    asked: int
    rating: int


class Session(BaseModel, frozen=True, allow_inf_nan=False):
    """One participant's result, as the survey's page stores it."""

    # The version of this format.
    objectlore_survey: Literal[1]
    participant: str
    started: AwareDatetime
    seconds: NonNegativeFloat
    native: bool
    question: str
    labels: tuple[tuple[int, str], ...]
    scale: tuple[int, int]
    trials: tuple[Trial, ...]
    checks: tuple[Check, ...]


def contains_sessions(path: Path) -> bool:
    """Return whether `path` holds a survey's results, and not a table of ratings."""
    if not path.is_file():
        return path.is_dir()
    limits.validate_table_size(path, path.stat().st_size)
    if not zipfile.is_zipfile(path):
        return _count_markers(path.read_bytes()) > 0
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return _WORKBOOKS.isdisjoint(archive.namelist())
    return False


def read_sessions(path: Path) -> tuple[list[tuple[str, Session]], int]:
    """Return each session at `path` with its file's name, and the number of files that hold no session."""
    sessions, other_file_count = [], 0
    for name, content in _iter_files(path):
        if count := _count_markers(content):
            sessions += [(name, session) for session in _parse_sessions(name, content, count)]
        else:
            other_file_count += 1
    if not sessions:
        raise ObjectloreError(f"{path} holds no result of a survey. For a table of ratings, name its file.")
    return sessions, other_file_count


def _count_markers(content: bytes) -> int:
    return content.replace(b"\0", b"").count(_MARKER.encode())  # so in UTF-16 too


def _iter_files(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield each file's name and content, whatever its extension, as servers have no convention for it."""
    for file in sorted(path.rglob("*", recurse_symlinks=True)) if path.is_dir() else [path]:
        if not file.is_file() or (file != path and _is_hidden(file.relative_to(path))):
            continue
        if file.suffix == ".js":  # the page's own code
            continue
        limits.validate_table_size(file, file.stat().st_size)
        if zipfile.is_zipfile(file) or file.suffix.lower().endswith("zip"):
            yield from _iter_zip_members(file)
        else:
            yield str(file), file.read_bytes()


def _iter_zip_members(path: Path) -> Iterator[tuple[str, bytes]]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [info for info in archive.infolist() if not info.is_dir()]
            limits.validate_table_size(path, sum(info.file_size for info in members))
            for member in members:
                if member.filename.lower().endswith("zip"):
                    raise ObjectloreError(f"{path} holds another ZIP. Unpack it, and name the directory.")
                if not _is_hidden(PurePath(member.filename)):
                    yield f"{path}/{member.filename}", archive.read(member)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise ObjectloreError(f"{path} cannot be unpacked: {error}. Export it again.") from error


def _is_hidden(path: PurePath) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in path.parts)


def _parse_sessions(name: str, content: bytes, marker_count: int) -> list[Session]:
    """Return the sessions in `content`, which may also hold other text, such as further JATOS components."""
    text, decoder, objects, end = decode_text(content, name)[0], json.JSONDecoder(), [], 0
    while (start := text.find("{", end)) >= 0:
        end = start + 1
        with suppress(ValueError, RecursionError):
            value, stop = decoder.raw_decode(text, start)
            if _MARKER in value:
                objects.append(value)
                end = stop
    if len(objects) < marker_count:
        raise ObjectloreError(
            f"{name} holds a survey's result that is cut off or changed. Export it again, or remove it."
        )
    try:
        return [Session.model_validate(fields) for fields in objects]
    except ValidationError as error:
        first = error.errors()[0]
        raise ObjectloreError(
            f"{name} holds a survey's result whose {'.'.join(map(str, first['loc']))} cannot be used: "
            f"{first['msg']}. Export it again, or remove it."
        ) from None
