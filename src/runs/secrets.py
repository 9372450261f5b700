"""Keeping keys and passwords out of records and logs."""

import os
import re
from functools import cache
from typing import Any, cast

# These patterns match a variable's name in upper case, with `_` between its words.
_SECRET_WORD = re.compile(r"KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(?<![A-Z])PASS$")
# Listed one by one, so that an unknown name errs towards a secret.
_OTHER_SENSE = re.compile(
    r"TOKENI[SZ]|TIKTOKEN|KEY(BOARD|WORD|MAP|RING|POINT|FRAME)|(?<![A-Z])(SORT_|PUBLIC_|MON|DON|TUR|HOT)KEY"
    r"|(?<![A-Z])(BOS|EOS|PAD|MASK|UNK|SEP|CLS|STOP|FIRST|START|END|SPECIAL|MAX|NUM|NEW|BATCH)_TOKEN"
)
# A last word that describes a secret, as in `HF_TOKEN_PATH`.
_DESCRIPTOR = re.compile(r"_(NAME|PATH|FILE|DIR|TYPE|COLUMN|FIELD|FORMAT|PATTERN)$")
_MIN_SECRET_LENGTH = 8


@cache
def is_secret_name(name: str) -> bool:
    """Return whether the environment variable `name` holds a key, a token or a password."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).upper()
    return bool(_SECRET_WORD.search(_OTHER_SENSE.sub("", words))) and not _DESCRIPTOR.search(words)


def redact_secrets[T](value: T) -> T:
    """Return a copy of `value` in whose strings the value of each secret environment variable is `***`."""
    values = (text for name, text in os.environ.items() if is_secret_name(name))
    secrets = [text for text in values if len(text) >= _MIN_SECRET_LENGTH]

    def redact(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: redact(inner) for key, inner in part.items()}
        if isinstance(part, list):
            return [redact(inner) for inner in part]
        for secret in secrets if isinstance(part, str) else ():
            part = part.replace(secret, "***")
        return part

    return cast(T, redact(value))
