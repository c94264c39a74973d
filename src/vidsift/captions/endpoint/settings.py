"""Where a served model is, and how to treat its server."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from vidsift.errors import UsageError
from vidsift.system import whole_number

OWN_KEY = "VIDSIFT_API_KEY"
_BY_TEMPLATE = {"chat_template_kwargs": {"enable_thinking": False}}
THINKING_OFF: dict[str, dict[str, Any]] = {
    "vllm": _BY_TEMPLATE,
    "llama.cpp": _BY_TEMPLATE,
    "ollama": {"reasoning_effort": "none"},
}
_PATH = "/chat/completions"


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server. Its key is read from the environment.

    Args:
        url: Its root, its `/v1`, or the whole path of its chat completions.
        concurrency: The most requests at one time.
        timeout: Seconds to wait for one answer.
        retries: How often to ask again after a 429, a 5xx or a time-out.
        thinking_off: `vllm`, `llama.cpp` or `ollama`: send that server's field for it.
        extra_body: More fields for each request.
        server_wait: Seconds to wait for a server that is loading or restarting, unless
            `retries` is 0.
    """

    url: str = field(repr=False)
    concurrency: int = 4
    timeout: float = 120
    retries: int = 3
    thinking_off: str | None = None
    extra_body: dict[str, Any] = field(default_factory=dict)
    server_wait: float = 300

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_usable = False
        if not is_usable:
            raise UsageError("the endpoint must be a URL, such as http://localhost:8000/v1")
        if "@" in parts.netloc:
            raise UsageError(f"the endpoint's URL holds a password: put the key in {OWN_KEY}")
        whole_number("concurrency", self.concurrency, 1024)
        whole_number("retries", self.retries, 100, lowest=0)
        if not 0 < self.timeout < math.inf:
            raise UsageError(f"a request's time limit must be above 0, not {self.timeout!r}")
        if not 0 <= self.server_wait < math.inf:
            raise UsageError(f"the wait for a server must be 0 or more, not {self.server_wait!r}")
        if self.thinking_off not in (None, *THINKING_OFF):
            raise UsageError(f"thinking_off must be one of {', '.join(THINKING_OFF)}")
        if not isinstance(self.extra_body, dict):
            raise UsageError("the extra body must be a JSON object")

    @property
    def chat_url(self) -> str:
        parts = urlsplit(self.url)
        root = parts.path.rstrip("/").removesuffix(_PATH) if parts.path.strip("/") else "/v1"
        return parts._replace(path=root + _PATH, fragment="").geturl()

    @property
    def name(self) -> str:
        """The URL without its query, where some services take a key."""
        return self.chat_url.partition("?")[0].removesuffix(_PATH)

    @property
    def fields(self) -> dict[str, Any]:
        return THINKING_OFF.get(self.thinking_off or "", {}) | self.extra_body

    @property
    def identity(self) -> str:
        return f"{self.name} {json.dumps(self.fields, sort_keys=True)}"
