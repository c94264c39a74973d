"""Share out work that takes about a millisecond an item."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from vidsift.system import core_count

Item = TypeVar("Item")
T = TypeVar("T")


def map_on_threads(work: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
    """The calling thread takes part, and no item needs a future. A failure stops all threads."""
    if (helpers := min(core_count(), len(items)) - 1) < 1:
        return [work(item) for item in items]
    waiting = deque(enumerate(items))
    results: dict[int, T] = {}

    def work_through() -> None:
        try:
            while True:
                try:
                    number, item = waiting.popleft()
                except IndexError:
                    return
                results[number] = work(item)
        finally:
            waiting.clear()

    with ThreadPoolExecutor(helpers) as threads:
        started = [threads.submit(work_through) for _ in range(helpers)]
        work_through()
        for helper in started:
            helper.result()
    return [results[number] for number in range(len(items))]
