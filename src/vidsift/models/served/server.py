"""Where a served model is, and how long to bear with its server."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from vidsift.errors import UsageError
from vidsift.system import whole_number

OWN_KEY = "VIDSIFT_API_KEY"


@dataclass(frozen=True)
class Server:
    """One route, such as `/chat/completions`. `url` is the root, the `/v1`, or the whole path."""

    url: str = field(repr=False)
    route: str
    timeout: float = 120
    retries: int = 3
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
        whole_number("retries", self.retries, 100, lowest=0)
        if not 0 < self.timeout < math.inf:
            raise UsageError(f"a request's time limit must be above 0, not {self.timeout!r}")
        if not 0 <= self.server_wait < math.inf:
            raise UsageError(f"the wait for a server must be 0 or more, not {self.server_wait!r}")

    @property
    def route_url(self) -> str:
        parts = urlsplit(self.url)
        root = parts.path.rstrip("/").removesuffix(self.route) if parts.path.strip("/") else "/v1"
        return parts._replace(path=root + self.route, fragment="").geturl()

    @property
    def name(self) -> str:
        """The URL without its query, where some services take a key."""
        return self.route_url.partition("?")[0].removesuffix(self.route)
