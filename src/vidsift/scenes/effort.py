"""How hard a walk looks, and what a look costs.

Costs are in about milliseconds of one core. They are fixed figures, not timed ones, so that every
machine looks at the same frames.
"""

from __future__ import annotations

import math
from bisect import bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vidsift.scenes.hints import Hints, hints_in
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import LARGE, SMALL, size_for
from vidsift.video.reader import Video
from vidsift.video.span import Span

JUST = 0.001  # seconds; less than a frame, more than any rounding
MAX_CANDIDATES = 8192  # of one walk

_EXAMINING = {SMALL: 5.0, LARGE: 12.0}  # to compare and embed a picture of that size
_SCALING, _DECODING = 1.5e-6, 0.5e-6  # a pixel
_BYTE = 8e-5
_USUAL_BYTES, _USUAL_KEY_BYTES = 0.015, 0.1  # a pixel, where the true sizes are not known
_STRIDE_PIXELS = 20_000_000  # the most to decode for one more candidate: 22 frames of 720p


@dataclass(frozen=True)
class Effort:
    """For a given k, a walk starts from evenly spread looks, and goes on while it can pay."""

    frames: int = 1  # the most that the caller can use; more scenes than that change nothing
    first_looks: int = 0
    allowance: float = 0  # for further looks, whatever the video shows
    allowance_per_scene: float = 0  # more for each scene in a fixed view, as others may hide there
    times: Sequence[float] | None = None  # then further looks only tell what moves in these

    @classmethod
    def for_frames(cls, k: int) -> Effort:
        return cls(k, max(12, 2 * k), 8 * max(k, 6), 100)

    @classmethod
    def at(cls, times: Sequence[float], k: int = 1) -> Effort:
        """Only these are eligible, unless they give fewer than k frames or only blank ones."""
        is_sparse = np.diff(times).max(initial=0) > THRESHOLDS.near_seconds
        return cls(k, allowance=300.0 * is_sparse, times=times)


class Costs:
    """Where one video's keyframes lie, and what it takes to reach a frame."""

    def __init__(self, video: Video, span: Span) -> None:
        self._video, self._span = video, span
        self.of_look = _EXAMINING[size_for(video.size[0])] + _SCALING * video.pixels
        self.hints: Hints = hints_in(None)
        self.has_read_sizes = False
        self._keys: dict[float, float] = {}
        self._known_keys = [-math.inf]
        self._bytes_before: tuple[NDArray[np.float64], NDArray[np.int64]] | None = None

    def read_sizes(self, *, at_any_cost: bool = False) -> None:
        """Learn the frames' true sizes and their hints. For an hour that costs about ten looks."""
        if not self.has_read_sizes:
            self.has_read_sizes = True
            packets = self._video.packet_sizes(*self._span, at_any_cost=at_any_cost)
            if packets is not None and len(packets.times):
                self.hints = hints_in(packets)
                self._bytes_before = packets.times, np.pad(packets.sizes.cumsum(), (1, 0))

    def keyframe_before(self, time: float) -> float:
        if time not in self._keys:
            self._keys[time] = key = self._video.keyframe_before(time)
            if self.seconds_from_known_keyframe(key):
                insort(self._known_keys, key)
        return self._keys[time]

    def seconds_from_known_keyframe(self, time: float) -> float:
        """Unlike `keyframe_before`, this never touches the file."""
        return time - self._known_keys[bisect_right(self._known_keys, time) - 1]

    def frame_after(self, time: float) -> float:
        """Return about when the next frame comes, or `time` itself if that is not known."""
        times = self._bytes_before[0] if self._bytes_before else np.empty(0)
        place = int(times.searchsorted(time + JUST))
        return float(times[place]) if place < len(times) else time

    def of_decoding(self, time: float) -> float:
        """Every frame from the keyframe on must be decoded."""
        key, pixels = self.keyframe_before(time), self._video.pixels
        if self._bytes_before is None or self._bytes_before[0][0] > key + 1:
            frames = 1 + (time - key) * self._video.rate
            size = pixels * (_USUAL_KEY_BYTES + _USUAL_BYTES * (frames - 1))
        else:
            times, totals = self._bytes_before
            first, last = times.searchsorted([key - JUST, time + JUST])
            frames, size = last - first, totals[last] - totals[first]
        return float(_DECODING * pixels * frames + _BYTE * size)

    def is_cheap(self, time: float) -> bool:
        return self.of_decoding(time) < 1.5 * self.of_look

    def cheap_times(self, slots: list[Span], bins: list[Span]) -> list[float]:
        """Choose a time in or before each slot, and always in the slot's bin.

        A keyframe in the slot is best, as it costs one frame. Any other frame costs all those since
        its keyframe, so it follows closely on the candidate before it.
        """
        video = self._video
        if video.is_cheap(slots[-1].end - slots[0].start):
            return [slot.centre for slot in slots]
        stride = max(2 / video.rate, _STRIDE_PIXELS / (video.rate * video.pixels))
        times: list[float] = []
        remaining = iter(bins)
        current = None
        for slot in slots:
            while current is None or (slot.centre > current.end and current is not bins[-1]):
                current = next(remaining)
                # Frames on the way to the next bin are decoded in any case.
                decoded_from = (
                    math.inf if current is bins[-1] else self.keyframe_before(current.end)
                )
            key = self.keyframe_before(slot.centre)
            if key < slot.start:
                key = self.keyframe_before(max(slot.centre, slot.end - JUST))
            if key >= slot.start:
                times.append(key)
            elif key >= decoded_from:
                times.append(slot.centre)
            else:
                earliest = min(slot.centre, current.start + 1 / video.rate)
                after = max([key, *times[-1:]]) + min(stride, slot.length)
                times.append(min(slot.centre, max(earliest, after)))
        return times
