"""Open the port, and answer on it until the user interrupts."""

from __future__ import annotations

import os
import socket
from collections.abc import Mapping

import uvicorn
from starlette.types import ASGIApp

from vidsift.errors import UsageError, first_line
from vidsift.server.guard import is_loopback

TOKEN_VARIABLE, SHORTEST_TOKEN = "VIDSIFT_SERVE_TOKEN", 16


def token_for(host: str, environment: Mapping[str, str] = os.environ) -> str | None:
    """It is no option of the command, as other users can read a command line."""
    token = environment.get(TOKEN_VARIABLE, "").strip()
    if not token and not is_loopback(host):
        raise UsageError(
            f"--host {host} lets other machines in, so it needs a token: set {TOKEN_VARIABLE} "
            f"to a password of {SHORTEST_TOKEN} characters or more"
        )
    if token and (len(token) < SHORTEST_TOKEN or not token.isprintable()):
        raise UsageError(
            f"{TOKEN_VARIABLE} must have {SHORTEST_TOKEN} printable characters or more"
        )
    return token or None


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # The latter is for a name that cannot be encoded.
        cause = first_line(error).partition(" (while")[0]
        raise UsageError(
            f"cannot listen on {host}, port {port}: {cause}; choose another --port or --host"
        ) from None
    # asyncio does not set this on a socket made here, and an answer's body would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def server_of(app: ASGIApp) -> uvicorn.Server:
    """It logs no request, since an address holds what the user searches for."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
    )
    return _ServerThatStopsAtOnce(config)


class _ServerThatStopsAtOnce(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # A paused player holds its request open for ever, and uvicorn would wait for it.
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)
