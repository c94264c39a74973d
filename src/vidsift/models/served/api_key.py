"""Which key a server may have."""

from __future__ import annotations

import os
from urllib.parse import parse_qsl, urlsplit

from vidsift.errors import UsageError
from vidsift.models.served.server import OWN_KEY

_OPENAI_KEY = "OPENAI_API_KEY"
_SHORTEST_SECRET = 6  # a shorter key is a stand-in, and may be an ordinary word


class ApiKey:
    """`OPENAI_API_KEY` was set for OpenAI or for `OPENAI_BASE_URL`, and goes nowhere else."""

    def __init__(self, url: str) -> None:
        self._query = urlsplit(url).query
        openais = os.environ.get(_OPENAI_KEY, "").strip() if _is_openais(url) else ""
        self.to_send = os.environ.get(OWN_KEY, "").strip() or openais
        if not (self.to_send.isascii() and self.to_send.isprintable()):
            raise UsageError("the API key in the environment holds characters that no key has")

    def blanked_in(self, complaint: str) -> str:
        """Servers quote a key that they reject, and some take it in the URL's query."""
        for secret in (self.to_send, *(value for _, value in parse_qsl(self._query))):
            if len(secret) >= _SHORTEST_SECRET:
                complaint = complaint.replace(secret, "[key]")
        return complaint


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
