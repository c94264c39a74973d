"""A stretch of a video's time."""

from __future__ import annotations

import math
from typing import NamedTuple

from vidsift.errors import VideoError
from vidsift.times import format_time
from vidsift.video.reader import Video


class Span(NamedTuple):
    start: float
    end: float

    def cut(self, count: int) -> list[Span]:
        length = (self.end - self.start) / count
        return [Span(self.start + i * length, self.start + (i + 1) * length) for i in range(count)]

    @property
    def centre(self) -> float:
        return (self.start + self.end) / 2

    @property
    def length(self) -> float:
        return self.end - self.start


def span_of(video: Video, start: float, end: float | None) -> Span:
    if start >= video.duration:
        late, length = format_time(start), format_time(video.duration)
        raise VideoError(f"the start, {late}, is past the video's end, {length}", "out_of_range")
    if end is not None and end <= video.first_time:
        early, first = format_time(end), format_time(video.first_time)
        raise VideoError(f"the end, {early}, is before the first frame, {first}", "out_of_range")
    return Span(max(start, video.first_time), min(video.duration, end or math.inf))
