"""One request to the URL that the user named, and to no other."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

import httpx2

from vidsift.errors import VidsiftError, first_line
from vidsift.web import retry_after

MAX_REPLY_BYTES = 8 << 20
_NOT_CONNECTED = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.ProxyError,
    httpx2.InvalidURL,
    UnicodeError,  # from a host's name that cannot be encoded
)


class NoReplyError(VidsiftError):
    """Its kind is `unreachable`, `timeout` or `server_error`."""


@dataclass(frozen=True)
class Reply:
    status: int
    text: str
    retry_after: float | None


def post(client: httpx2.Client, url: str, timeout: float, content: dict[str, Any]) -> Reply:
    deadline, data = time.monotonic() + timeout, bytearray()
    try:
        with client.stream("POST", url, follow_redirects=False, **content) as response:
            for chunk in response.iter_raw():
                data += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(data) > MAX_REPLY_BYTES:
                    break
            wait = retry_after(response.headers.get("Retry-After"))
            return Reply(response.status_code, data.decode(errors="replace"), wait)
    except _NOT_CONNECTED as error:
        raise NoReplyError(first_line(error), "unreachable") from error
    except (httpx2.TimeoutException, TimeoutError) as error:
        cause = f"timed out after {timeout:g} s (--request-timeout)"
        raise NoReplyError(cause, "timeout") from error
    except (httpx2.HTTPError, OSError) as error:
        raise NoReplyError(first_line(error), "server_error") from error
