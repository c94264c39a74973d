"""Bound one kind of slow work: how much of it runs at once, and how much may wait."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

T = TypeVar("T")

_CHECK_SECONDS = 0.05


class Lane:
    def __init__(self, name: str, at_once: int, waiting: int) -> None:
        self._name, self._room = name, at_once + waiting
        self._pool = ThreadPoolExecutor(at_once)

    async def run(self, request: Request, work: Callable[[Callable[[], None]], T]) -> T:
        """Work whose client has left is not begun. `work` gets a call that raises from then on."""
        if not self._room:
            raise HTTPException(503, f"too many {self._name} are under way: try again in a moment")
        has_left = threading.Event()

        def check_client() -> None:
            if has_left.is_set():
                raise ClientDisconnect

        self._room -= 1
        result = asyncio.wrap_future(self._pool.submit(work, check_client))
        try:
            while not (await asyncio.wait([result], timeout=_CHECK_SECONDS))[0]:
                if await request.is_disconnected():
                    raise ClientDisconnect
            return result.result()
        finally:
            self._room += 1
            has_left.set()
            result.cancel()
