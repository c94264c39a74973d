"""A clip's frames by way of the cache."""

from __future__ import annotations

from contextlib import ExitStack
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vidsift.cache import Cache, key_of
from vidsift.datasets.records import Clip
from vidsift.errors import VideoError
from vidsift.frames.candidate_times import centres, dense_candidates
from vidsift.video.reader import Video
from vidsift.video.sources.digest import content_id
from vidsift.video.span import span_of

Grid: TypeAlias = int | Literal["all"]  # that many evenly spaced frames, or PEEK's 2 a second


class Footage:
    """Opens the video only when the cache lacks something."""

    def __init__(self, clip: Clip, cache: Cache) -> None:
        self.clip, self._cache = clip, cache
        self.digest = content_id(clip.video)
        self.origin = clip.origin or self.digest  # shared by the clips of one recording
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @cached_property
    def video(self) -> Video:
        return self._opened.enter_context(Video(self.clip.video))

    def grid_times(self, grid: Grid) -> list[float]:
        """Return the true times of the clip's candidates."""

        def find() -> NDArray[np.float64]:
            span = span_of(self.video, self.clip.start or 0, self.clip.end)
            wanted = dense_candidates(span, 1).times if grid == "all" else centres(span, grid)
            if not (times := self.video.map(wanted, lambda picture: picture.time)):
                raise VideoError("no frame of the segment can be decoded", "damaged")
            return np.array(times)

        key = key_of("grid", self.digest, self.clip.start, self.clip.end, grid)
        times: list[float] = self._cache.remember(key, find).tolist()
        return times
