"""Command-line arguments as people type them."""

import re

from ..core.errors import ObjectloreError
from ..core.setting_syntax import quote_value

_ASSIGNMENT = re.compile(r"(\+{0,2}[\w./@]+=)(.*)", re.DOTALL)
# What Hydra's grammar takes only inside quotes: accents, a template's slots, and & or # in a file's name.
_NEEDS_QUOTES = re.compile(r"[^\x00-\x7f]|\{(source|target|relation|word)\}|[&#]|<.+>")


def quote_override(argument: str) -> str:
    """Return `argument` with the quotes that Hydra needs. Outside a template, commas separate values."""
    if (match := _ASSIGNMENT.fullmatch(argument)) is None:
        return argument
    key, value = match.groups()
    # Hydra saves the arguments before any job could refuse them.
    if key.lstrip("+") == "model.url=" and re.search("[@?]", value):
        raise ObjectloreError("model.url may hold no password or query. Put the key in $OBJECTLORE_API_KEY.")
    if key.endswith("columns=") and not re.search("[\"']", value):
        # The names in a user's file may hold any punctuation.
        return key + re.sub(r"(?<=:)[^,}]+", lambda name: quote_value(name[0]), value)
    if not _NEEDS_QUOTES.search(value) or re.search(r"""^\[?\s*["']|\$\{|^\w+\(""", value):
        return argument
    if value.startswith("[") and value.endswith("]"):
        return f"{key}[{','.join(map(quote_value, value[1:-1].split(',')))}]"
    return key + ",".join(map(quote_value, [value] if "{" in value else value.split(",")))
