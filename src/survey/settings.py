"""A survey's texts and numbers: `defaults.yaml`, with the user's own file over it."""

import re
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..core.errors import ObjectloreError, format_names
from ..core.settings import Language
from ..templates.files import read_yaml

DEFAULTS = Path(__file__).with_name("defaults.yaml")
# More buttons would not fit side by side on a phone.
_MAX_SCALE_POINTS = 11


def _parse_null(value: object) -> object:
    return None if value in ("", "null", "~") else value


def _validate_link(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]\S*", text):
        raise ValueError("it must start with https:// or http://, and hold no space")
    if "=XXXX" in text:
        raise ValueError("put {id} in place of XXXX")
    return text


def _validate_address(text: str) -> str:
    if re.match(r"\w+://[^/?#]*@", text):
        raise ValueError("it may hold no password, as every participant can read it")
    is_relative = re.fullmatch(r"\.{0,2}/[^\s/]\S*|[\w-]+\.php", text)
    return text if is_relative else _validate_link(text)


def _validate_scale(labels: dict[int, str]) -> dict[int, str]:
    if len(labels) < 2 or max(labels) - min(labels) >= _MAX_SCALE_POINTS:
        raise ValueError(f"name its lowest and its highest rating, for 2 to {_MAX_SCALE_POINTS} points")
    return labels


def _validate_check_text(text: str) -> str:
    if "{rating}" not in text:
        raise ValueError("it must hold {rating}, where the rating to choose is put")
    return text


Text = Annotated[str, Field(pattern=r"\S")]
Link = Annotated[str, AfterValidator(_validate_link)]


class Settings(BaseModel):
    """A survey's settings. `defaults.yaml` explains each."""

    model_config = ConfigDict(extra="forbid")

    items: Annotated[Annotated[int, Field(ge=1)] | None, BeforeValidator(_parse_null)]
    checks: Annotated[int, Field(ge=0, le=100)]
    scale: Annotated[dict[int, str], AfterValidator(_validate_scale)]
    post_to: Annotated[Annotated[str, AfterValidator(_validate_address)] | None, BeforeValidator(_parse_null)]
    completion_link: Annotated[Link | None, BeforeValidator(_parse_null)]
    id_parameters: list[Text]
    language: Language
    title: Text
    consent: Text
    consent_button: Text
    instructions: Text
    start_button: Text
    question: Text
    check: Annotated[str, AfterValidator(_validate_check_text)]
    native_question: Text
    answer_yes: Text
    answer_no: Text
    saving: Text
    saved: Text
    not_sent: Text
    download_button: Text
    copy_instead: Text
    completion_button: Text


def read_settings(file: Path | None = None, items: int | None = None) -> Settings:
    """Return the defaults, overridden by `file` and `items`. Raises `ObjectloreError` for a bad setting."""
    values = _read(DEFAULTS) | (_read(file) if file else {}) | ({} if items is None else {"items": items})
    if unknown := [key for key in values if key not in Settings.model_fields]:
        raise ObjectloreError(f"A survey has no setting {format_names(unknown)}. --show-settings lists them.")
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        reason = "it is empty" if first.get("ctx", {}).get("pattern") == r"\S" else reason
        raise ObjectloreError(f"The survey's setting {first['loc'][0]} cannot be used: {reason}.") from None


def _read(file: Path) -> dict[str, Any]:
    """Parse all values as strings, so that YAML does not convert `No` to False."""
    return read_yaml(file, "setting", 'title: "A study of short texts"', yaml.BaseLoader)
