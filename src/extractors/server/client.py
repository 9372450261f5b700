"""The HTTP side of a server: the key, timeouts and retries."""

import os
import re
from typing import Any

from ...core.errors import ObjectloreError

_MAX_RETRY_AFTER_SECONDS = 300
_MIN_KEY_FRAGMENT_LENGTH = 4


class Unreachable(ObjectloreError):
    """Nothing answers at the server's address."""


class BadRequest(ObjectloreError):
    """The server returned status 400 or 422, for example for an unknown field."""


class Client:
    """Sends JSON requests to `url`, authorised by the key in the environment variable `key_env`."""

    def __init__(self, url: str, key_env: str, timeout: float, retries: int, workers: int) -> None:
        import requests
        from urllib3 import Retry

        self._url, self._key_env, self._timeout = url, key_env, timeout
        self._key = os.environ.get(key_env, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ObjectloreError(f"${key_env} holds characters that no API key has.")
        retry = Retry(
            total=retries,
            connect=min(retries, 1),
            allowed_methods={"POST"},
            status_forcelist={408, 429, 500, 502, 503, 504},
            backoff_factor=0.5,
            retry_after_max=_MAX_RETRY_AFTER_SECONDS,
            raise_on_status=False,
        )
        self._session = requests.Session()
        self._session.auth = self._add_authorization
        self._session.mount(self._url, requests.adapters.HTTPAdapter(max_retries=retry, pool_maxsize=workers))

    def post(self, body: dict[str, Any], name: str) -> Any:
        """Send `body`, and return the parsed reply. `name` identifies the request in error messages.

        Raises `Unreachable` if there is no connection, `BadRequest` for status 400 or 422, and
        `ObjectloreError` for any other failure.
        """
        import requests

        timeouts = min(self._timeout, 5), self._timeout  # to connect, and to read
        try:
            reply = self._session.post(self._url, json=body, timeout=timeouts, allow_redirects=False)
        except requests.RequestException as error:
            if "Read timed out" in str(error):
                message = f"{self._url} timed out after model.timeout={self._timeout:g} s."
                raise ObjectloreError(message) from None
            error_type = Unreachable if isinstance(error, requests.ConnectionError) else ObjectloreError
            message = f"{self._url} did not answer ({type(error).__name__}). Is the server running?"
            raise error_type(message) from None
        if reply.status_code == 200:
            try:
                content = reply.json()
            except ValueError:
                raise ObjectloreError(f"The reply of {self._url} for {name} is not JSON.") from None
            if not (isinstance(content, dict) and content.get("error")):  # some proxies send one with 200
                return content
        if reply.status_code in (401, 403):  # such a reply often quotes part of the key
            reason = f"check the key in ${self._key_env}"
        else:
            reason = " ".join(self._redact_key(reply.text[:2000]).split())[:300]
        error_type = BadRequest if reply.status_code in (400, 422) else ObjectloreError
        raise error_type(f"{self._url} answered {reply.status_code} for {name}: {reason}")

    def _redact_key(self, text: str) -> str:
        """A reply may quote any fragment of the key, such as its start and its end."""
        length = min(_MIN_KEY_FRAGMENT_LENGTH, len(self._key))
        characters = list(text)
        for start in range(len(text) - length + 1) if length else ():
            if text[start : start + length] in self._key:
                characters[start : start + length] = "*" * length
        return re.sub(r"\*{3,}", "***", "".join(characters))

    def _add_authorization(self, request: Any) -> Any:
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request
