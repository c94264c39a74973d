"""Where a served model is, and how to treat its server."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from vidsift.errors import UsageError
from vidsift.models.served.server import Server
from vidsift.system import whole_number

_BY_TEMPLATE = {"chat_template_kwargs": {"enable_thinking": False}}
THINKING_OFF: dict[str, dict[str, Any]] = {
    "vllm": _BY_TEMPLATE,
    "llama.cpp": _BY_TEMPLATE,
    "ollama": {"reasoning_effort": "none"},
}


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
        _ = self.server  # which checks the URL and the limits
        whole_number("concurrency", self.concurrency, 1024)
        if self.thinking_off not in (None, *THINKING_OFF):
            raise UsageError(f"thinking_off must be one of {', '.join(THINKING_OFF)}")
        if not isinstance(self.extra_body, dict):
            raise UsageError("the extra body must be a JSON object")

    @property
    def server(self) -> Server:
        return Server(self.url, "/chat/completions", self.timeout, self.retries, self.server_wait)

    @property
    def name(self) -> str:
        return self.server.name

    @property
    def fields(self) -> dict[str, Any]:
        return THINKING_OFF.get(self.thinking_off or "", {}) | self.extra_body

    @property
    def identity(self) -> str:
        return f"{self.name} {json.dumps(self.fields, sort_keys=True)}"
