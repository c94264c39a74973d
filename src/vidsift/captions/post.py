"""One JSON request to the URL that the user named, and to no other."""

from __future__ import annotations

import json
import math
import re
import time
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import Any
from urllib.error import URLError
from urllib.parse import urlsplit

from vidsift.errors import VidsiftError, first_line

MAX_REPLY_BYTES = 8 << 20
_CONNECT_FAILURES = (ConnectionResetError, BrokenPipeError)  # something did answer, then hung up


class NoReplyError(VidsiftError):
    """Its kind is `unreachable`, `timeout` or `server_error`."""


@dataclass(frozen=True)
class Reply:
    status: int
    text: str
    retry_after: float | None

    @property
    def error_message(self) -> str:
        """Servers send it nested, flat, as a bare string, or as a page."""
        try:
            content = json.loads(self.text)
        except (ValueError, RecursionError):
            return re.sub(r"<[^<>]*>", " ", self.text[:10_000])
        while True:
            if isinstance(content, list) and content:
                content = content[0]
            elif isinstance(content, dict) and (inner := _first_of(content)):
                content = inner
            else:
                return content if isinstance(content, str) else json.dumps(content)


def post(url: str, body: dict[str, Any], key: str, timeout: float) -> Reply:
    opener = urllib.request.OpenerDirector()  # the default one follows redirects
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    if not re.fullmatch(r"localhost|127\.[\d.]+|::1", urlsplit(url).hostname or ""):
        opener.add_handler(urllib.request.ProxyHandler())
    headers = {"Content-Type": "application/json", "User-Agent": "vidsift"}
    headers |= {"Authorization": f"Bearer {key}"} if key else {}
    deadline, data = time.monotonic() + timeout, bytearray()
    try:
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with opener.open(request, timeout=timeout) as response:
            while len(data) < MAX_REPLY_BYTES and (chunk := response.read1(1 << 16)):
                data += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
            if response.length and len(data) < MAX_REPLY_BYTES:
                raise HTTPException("the connection closed early")
            wait = _seconds_until(response.headers.get("Retry-After"))
            return Reply(response.status, data.decode(errors="replace"), wait)
    except URLError as error:
        reason = error.reason if isinstance(error.reason, OSError) else error
        kind = "server_error" if isinstance(reason, _CONNECT_FAILURES) else "unreachable"
        raise NoReplyError(first_line(reason), kind) from None
    except TimeoutError:
        raise NoReplyError(
            f"timed out after {timeout:g} s (--request-timeout)", "timeout"
        ) from None
    except (OSError, HTTPException, ValueError) as error:
        raise NoReplyError(first_line(error), "server_error") from None


def _first_of(content: dict[str, Any]) -> Any:
    return next(filter(None, map(content.get, ("message", "error", "detail", "msg"))), None)


def _seconds_until(header: str | None) -> float | None:
    with suppress(TypeError, ValueError):
        return max(0.0, seconds) if math.isfinite(seconds := float(header or "")) else None
    with suppress(TypeError, ValueError):
        return max(0.0, parsedate_to_datetime(header or "").timestamp() - time.time())
    return None
