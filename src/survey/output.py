"""The survey's directory: the page's own files, and one that holds the scenarios and settings."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..affordances.stimuli import Stimulus
from ..core.errors import ObjectloreError, format_names
from ..core.files import write_bytes
from ..core.hashing import data_digest
from ..core.joining import choose_separator
from .settings import Settings

_SITE = Path(__file__).with_name("site")
_DATA_FILE, _DATA_PREFIX = "survey-data.js", b"const SURVEY = "


def write_survey(out: Path, stimuli: Sequence[Stimulus], lists: list[list[int]], settings: Settings) -> None:
    """Write the page into `out`. `lists` index `stimuli`. It never overwrites a user's file."""
    fields = "item", "condition", "setting", "critical"
    scenarios = [{field: getattr(stimulus, field) for field in fields} for stimulus in stimuli]
    # A browser resumes a stored session only for the same design.
    design = data_digest([scenarios, lists, settings.checks, settings.question, settings.scale])[:16]
    data = {"design": design, "settings": settings.model_dump(), "scenarios": scenarios, "lists": lists}
    data["separators"] = [choose_separator(stimulus.setting, stimulus.critical) for stimulus in stimuli]
    files = {str(path.relative_to(_SITE)): path.read_bytes() for path in _SITE.rglob("*") if path.is_file()}
    files[_DATA_FILE] = _DATA_PREFIX + json.dumps(data, separators=(",", ":")).encode() + b";\n"
    if conflicts := [name for name, content in files.items() if _is_user_file(out / name, content)]:
        names = format_names(conflicts)
        raise ObjectloreError(f"The survey would overwrite {names} in {out}. Move that or change --out.")
    for name, content in files.items():
        write_bytes(out / name, content)


def _is_user_file(path: Path, content: bytes) -> bool:
    """Only an earlier survey's data may be replaced, as it is made from the user's own files."""
    if not path.exists():
        return False
    existing = path.read_bytes()
    return not existing.startswith(_DATA_PREFIX) if path.name == _DATA_FILE else existing != content
