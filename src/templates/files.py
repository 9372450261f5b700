"""Reading a user's YAML file of templates or other named texts."""

from pathlib import Path
from typing import Any

import yaml

from ..core.errors import ObjectloreError, format_names
from ..core.files import read_text


def read_templates(file: Path | None) -> dict[str, Any]:
    """Return the templates in `file` by their use, or no templates if `file` is None."""
    return {} if file is None else read_yaml(file, "template", 'template: "The {source} is {target}."')


def read_yaml(file: Path, entry_name: str, example: str, loader: Any = yaml.SafeLoader) -> dict[str, Any]:
    """Return the mapping in the YAML `file`, parsed by `loader`.

    Raises `ObjectloreError` if the file is missing, is no mapping or has a duplicate key. The message calls
    an entry an `entry_name`, and shows `example`.
    """
    file = file.expanduser()
    if not file.is_file():
        raise ObjectloreError(f"There is no {entry_name} file {file.absolute()}.")
    text, _ = read_text(file)
    try:
        content, tree = yaml.load(text, loader), yaml.compose(text, loader)
    except yaml.YAMLError as error:
        reason = f"put quotes around each {entry_name}. {' '.join(str(error).split())}"
        raise ObjectloreError(f"{file} is not valid YAML; {reason}") from error
    if tree is None or not isinstance(content, dict):
        raise ObjectloreError(f"{file} must hold lines such as: {example}")
    keys = [key.value for key, _ in tree.value]
    for index, (key, _) in enumerate(tree.value):
        if key.value in keys[:index]:
            list_hint = f'For several sentences, write one list: {key.value}: ["…", "…"]'
            hint = list_hint if entry_name == "template" else "Keep one."
            raise ObjectloreError(
                f"{file}, line {key.start_mark.line + 1}: {key.value!r} stands twice. {hint}"
            )
    return content


def validate_uses(texts: dict[str, Any], uses: list[str]) -> None:
    """Raise `ObjectloreError` if `texts` has a key that is not in `uses`."""
    if unknown := [use for use in texts if use not in uses]:
        choices = format_names(uses, len(uses))
        raise ObjectloreError(f"There is no template {format_names(unknown)}. Use {choices}.")


def parse_sentences(use: str, value: Any) -> list[str]:
    """Return `value`, one string or a list of them, as a list. Otherwise raise an error that names `use`."""
    texts = value if isinstance(value, list) else [value]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise ObjectloreError(f"The {use!r} template is {value!r}. Give a sentence in quotes, or a list.")
    return texts
