"""What downloading a video and asking a model server share: the client, and when to ask again.

httpx2 is imported only when a client is made, so a run on local files does not wait for it.
"""

from __future__ import annotations

import math
import random
import time
from contextlib import suppress
from ipaddress import ip_address
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import httpx2

FIRST_WAIT = 0.5  # seconds
LONGEST_WAIT = 120.0
PASSING_STATUSES = {408, 425, 429, *range(500, 600)} - {501, 505}


def new_client(timeout: float) -> httpx2.Client:
    """Return a client that keeps its connections alive, and that threads may share.

    It follows a redirect only when a request asks for that. `timeout` limits each wait on the
    socket and not the whole reply, so the caller must give up on a reply that trickles.
    """
    import httpx2

    # Callers limit how many requests run at one time, so none has to wait for the pool.
    # Many servers close an idle connection after 5 s, and a request sent just then would be lost.
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=4)
    pools: dict[str | None, httpx2.HTTPTransport] = {}

    # httpx2's own reading of the environment sends loopback to the proxy, and fails for every
    # URL when any variable names a kind of proxy that it lacks.
    class Router(httpx2.BaseTransport):
        def handle_request(self, request: httpx2.Request) -> httpx2.Response:
            proxy = proxy_for(request.url.scheme, request.url.host, request.url.port)
            if proxy not in pools:
                try:
                    pools.setdefault(proxy, httpx2.HTTPTransport(proxy=proxy, limits=limits))
                except (ImportError, ValueError, httpx2.InvalidURL):
                    # The library's message may quote the proxy's password.
                    cause = f"{request.url.scheme}_proxy must name an HTTP proxy"
                    raise httpx2.ProxyError(cause) from None
            return pools[proxy].handle_request(request)

        def close(self) -> None:
            for pool in pools.values():
                pool.close()

    # A compressed reply would shift the offsets of a range, and could unpack to any size.
    headers = {"User-Agent": "vidsift", "Accept-Encoding": "identity"}
    return httpx2.Client(transport=Router(), headers=headers, timeout=timeout)


def proxy_for(scheme: str, host: str, port: int | None = None) -> str | None:
    """Return the proxy that the environment names for a host. This machine never has one."""
    from urllib.request import getproxies, proxy_bypass

    proxy = None if is_this_machine(host) else getproxies().get(scheme)
    if not proxy or proxy_bypass(f"{host}:{port}" if port else host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def is_this_machine(host: str) -> bool:
    """Tell whether a client that names this host reaches its own machine. No name is looked up.

    Servers print `0.0.0.0` or `::` as their address, and people paste that.
    """
    import socket

    host = host.lower().strip("[]").removesuffix(".")
    with suppress(OSError, ValueError):
        host = socket.inet_ntoa(socket.inet_aton(host))  # Resolvers also take `0` and `127.1`.
    try:
        address = ip_address(host)
    except ValueError:
        names = "localhost", "localhost.localdomain", "ip6-localhost", socket.gethostname().lower()
        return host in names or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def retry_after(header: str | None) -> float | None:
    """Read a `Retry-After` header, which holds seconds or a date, as seconds from now."""
    from email.utils import mktime_tz, parsedate_tz

    with suppress(ValueError):
        return max(0.0, seconds) if math.isfinite(seconds := float(header or "")) else None
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return max(0.0, mktime_tz(date) - time.time())
    return None


def back_off(failures: int, asked: float | None = None) -> float | None:
    """Return the seconds to wait after so many failures in a row, the first being 1.

    `asked` is the server's `Retry-After`. None means that it asks for too long: give up.
    """
    if asked is not None:
        return asked if asked <= LONGEST_WAIT else None
    # The random part keeps workers that failed together from asking again together.
    return min(LONGEST_WAIT, FIRST_WAIT * 2.0 ** min(failures - 1, 32) * random.uniform(1, 1.5))
