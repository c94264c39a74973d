"""Which key a server may have, and when."""

from __future__ import annotations

import logging
import os
import threading
from urllib.parse import parse_qsl, urlsplit

from vidsift.captions.endpoint.settings import OWN_KEY
from vidsift.errors import UsageError

_OPENAI_KEY = "OPENAI_API_KEY"
_SHORTEST_SECRET = 6  # a shorter key is a stand-in, and may be an ordinary word


class ApiKey:
    """`OPENAI_API_KEY` was set for OpenAI, so another server gets it only by demanding a key."""

    def __init__(self, url: str) -> None:
        self._url = urlsplit(url)
        own = os.environ.get(OWN_KEY, "").strip()
        self._secret = own or os.environ.get(_OPENAI_KEY, "").strip()
        if not (self._secret.isascii() and self._secret.isprintable()):
            raise UsageError("the API key in the environment holds characters that no key has")
        self.to_send = self._secret if own or _is_openais(url) else ""
        self._releasing = threading.Lock()

    def release(self) -> bool:
        """Give the key to a server that has demanded one. Return whether there is any."""
        with self._releasing:
            if self._secret and not self.to_send:
                self.to_send = self._secret
                logging.getLogger("vidsift").warning(
                    f"{self._url.netloc} asks for a key, so it is sent {_OPENAI_KEY}: "
                    f"put this server's own key in {OWN_KEY}"
                )
        return bool(self._secret)

    def blanked_in(self, text: str) -> str:
        """Servers quote a key that they reject, and some take it in the URL's query."""
        for secret in (self._secret, *(value for _, value in parse_qsl(self._url.query))):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[key]")
        return text


def _is_openais(url: str) -> bool:
    scheme, host, _ = origin = _origin(url)
    if scheme == "https" and f".{host}".endswith(".api.openai.com"):  # or a region of it
        return True
    try:
        return origin == _origin(os.environ.get("OPENAI_BASE_URL", "").strip())
    except ValueError:
        return False


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
