"""How many threads work on a video. Each holds whole frames, so large pictures get fewer."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from av.video.codeccontext import VideoCodecContext

from vidsift.system import core_count

Item = TypeVar("Item")
T = TypeVar("T")

_PIXELS_AT_WORK = 2 * 1920 * 1200


class Limits(NamedTuple):
    """They aim at 300 MB for the command up to full HD, and 400 MB in 4K, on any machine."""

    decoders: int  # that run at once; each holds about six frames
    decoding_threads: int  # of all decoders together; each holds one more
    paused_runs: int  # a walk needs one for each time that it goes back over the same stretch
    queued_frames: int  # decoded, and waiting for a worker or with one


_LIMITS_BY_FRAME_BYTES = (
    (1_500_000, Limits(4, 8, 6, 12)),  # 720p
    (7_000_000, Limits(2, 4, 2, 4)),  # full HD, also in 10 bits
    (math.inf, Limits(1, 2, 1, 2)),
)


def limits_for(codec: VideoCodecContext) -> Limits:
    bits = codec.format.padded_bits_per_pixel if codec.format else 12
    frame_bytes = codec.width * codec.height * bits // 8
    limits = next(limits for most, limits in _LIMITS_BY_FRAME_BYTES if frame_bytes <= most)
    return limits._replace(
        decoders=min(core_count(), limits.decoders),
        decoding_threads=min(core_count(), limits.decoding_threads),
    )


def workers_for(pixels: int) -> int:
    """Return how many threads may convert pictures of that size, at 7 bytes a pixel."""
    return max(1, min(core_count(), _PIXELS_AT_WORK // max(1, pixels)))


def map_on_threads(work: Callable[[Item], T], items: Sequence[Item], pixels: int = 0) -> list[T]:
    """The calling thread takes part, and a failure stops all. `pixels` is each picture's size."""
    if (helpers := min(workers_for(pixels), len(items)) - 1) < 1:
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
