"""Who may ask: this machine's own page, or whoever has the token."""

from __future__ import annotations

import base64
import hmac
import ipaddress
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vidsift.server.fields import json_answer

_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::\d{1,5})?")
_ON_EVERY_ANSWER = {
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def refusal(status: int, message: str) -> Response:
    return json_answer({"error": message}, status)


class Guard:
    """Any site that the user visits can make their browser call a server on loopback.

    A name that a site has pointed at loopback shows in `Host`, and a call from its page in
    `Origin` or `Sec-Fetch-Site`. With a token any `Host` will do, since a browser keeps a password
    for one origin only, and the names under which others reach this machine are not known.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _ON_EVERY_ANSWER.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        named = _HOST.fullmatch(host)
        if not named or not (self._token or is_loopback(named["ipv6"] or named["name"])):
            return refusal(403, "this server answers only as localhost or 127.0.0.1")
        origins = f"http://{host}", f"https://{host}"
        is_link_to_page = scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
        is_own = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if headers.get("origin", origins[0]) not in origins or not (is_own or is_link_to_page):
            return refusal(403, "this server answers only its own page")
        if self._token and not hmac.compare_digest(_token_in(headers), self._token.encode()):
            answer = refusal(401, "give the token as the password, with any user name")
            answer.headers["WWW-Authenticate"] = 'Basic realm="vidsift", charset="UTF-8"'
            return answer
        return None


def _token_in(headers: Headers) -> bytes:
    """A browser sends it as a password, which keeps it out of addresses and cookies."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.encode("latin-1")
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
