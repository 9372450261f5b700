"""Settings in Hydra's override grammar, as an error message suggests them for the command line."""

import re
import shlex
from collections.abc import Collection, Mapping


def quote_value(text: str) -> str:
    """Return `text` as one quoted string in Hydra's override grammar."""
    return '"' + re.sub(r'(\\*)("|$)', lambda m: 2 * m[1] + ('\\"' if m[2] else ""), text.strip()) + '"'


def format_list_setting(key: str, values: Collection[str]) -> str:
    """Return the argument that sets `key` to `values`, quoted for the shell."""
    are_plain = all(re.fullmatch(r"[A-Za-z][\w.]*", value, re.ASCII) for value in values)
    return shlex.quote(f"{key}=[{','.join(values if are_plain else map(quote_value, values))}]")


def format_mapping_setting(key: str, values: Mapping[str, str]) -> str:
    """Return the argument that sets `key` to `values`, quoted for the shell. Hydra allows no quoted keys."""
    entries = [re.sub(r"[\\()\[\]{}:=,]", r"\\\g<0>", name) + f": {value}" for name, value in values.items()]
    return shlex.quote(f"{key}={{{', '.join(entries)}}}")
