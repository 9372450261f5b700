"""Hydra's long errors as short ones."""

import difflib
import re

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import OmegaConfBaseException

from ..core.errors import ObjectloreError


def describe_error(error: Exception) -> str:
    """Return a short message for `error`, with a remedy where one is known."""
    first_line = str(error).strip().partition("\n")[0]
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        if (group, name) == ("hydra/sweeper", "optuna"):
            return "Optuna is not installed. Install objectlore with its [optuna] extra."
        if group.startswith("model/"):
            return f"For a model of the hub or a directory, write model=hf model.name={group[6:]}/{name}"
        options = sorted(error.options or [])
        guess = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name, options, 1))
        choices = f"\nChoose from: {', '.join(options)}" if options else ""
        return f"There is no {group} {name!r}.{guess}{choices}"
    if isinstance(error, OverrideParseException):
        return (
            f"Cannot read the argument {error.override!r}. Write key=value, and quote a value with brackets "
            """or other punctuation twice: 'dataset.template="The {source} is {target}."'"""
        )
    if match := re.match(r"Could not override '(.+?)'", first_line):
        return f"There is no setting {match[1]!r} in this run. Add --cfg job, without -m, to list them."
    if "Ambiguous value" in first_line:
        return f"{first_line}. Add -m to sweep over the values, or quote them twice if they are one text."
    if isinstance(error, ObjectloreError | HydraException | OmegaConfBaseException | OSError):
        return first_line
    return f"{type(error).__name__}: {first_line} (set OBJECTLORE_DEBUG=1 for the traceback)"
