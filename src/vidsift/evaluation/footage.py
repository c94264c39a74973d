"""A clip's frames by way of the cache, and the pass over a data set's captioned clips."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Literal, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from vidsift.corpus.cache import Cache, key_of
from vidsift.datasets.check import video_problem
from vidsift.datasets.records import Clip, Dataset, Problem
from vidsift.errors import DatasetError, VideoError
from vidsift.frames.plan import centres, dense_plan, span_of
from vidsift.video.picture import Picture
from vidsift.video.reader import Video

T = TypeVar("T")
Report: TypeAlias = Callable[[int, int, str], None]  # done, total, stage
Grid: TypeAlias = int | Literal["all"]  # that many evenly spaced frames, or PEEK's 2 a second


class Footage:
    """Opens the video only when the cache lacks something."""

    def __init__(self, clip: Clip, cache: Cache) -> None:
        self.clip, self._cache = clip, cache
        self.digest = cache.digest(clip.video)
        self.origin = clip.origin or self.digest  # shared by the clips of one recording
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @cached_property
    def _video(self) -> Video:
        return self._opened.enter_context(Video(self.clip.video))

    def grid_times(self, grid: Grid) -> list[float]:
        """Return the true times of the clip's candidates."""

        def find() -> NDArray[np.float64]:
            span = span_of(self._video, self.clip.start or 0, self.clip.end)
            wanted = dense_plan(span, 1).times if grid == "all" else centres(span, grid)
            if not (times := self._video.map(wanted, lambda picture: picture.time)):
                raise VideoError("no frame of the segment can be decoded", "damaged")
            return np.array(times)

        key = key_of("grid", self.digest, self.clip.start, self.clip.end, grid)
        times: list[float] = self._cache.remember(key, find).tolist()
        return times

    def map(self, times: Sequence[float], work: Callable[[Picture], T]) -> list[T]:
        """Like `Video.map`, for the true times of intact frames: one result each."""
        results = dict(self._video.map(times, lambda picture: (picture.time, work(picture))))
        if any(time not in results for time in times):
            raise VideoError("a frame could not be decoded again", "damaged")
        return [results[time] for time in times]


def over_clips(
    dataset: Dataset, cache: Cache, work: Callable[[Footage], T], report: Report, stage: str
) -> tuple[list[T], list[Problem]]:
    """Return the results, and every reason why a row of the data set gave none."""
    results, problems = [], list(dataset.problems)
    for done, clip in enumerate(dataset.clips, 1):
        try:
            if clip.captions:
                with Footage(clip, cache) as footage:
                    results.append(work(footage))
            else:
                problems.append(Problem("no_caption", f"{clip.video} has no caption", clip.line))
        except VideoError as error:
            problems.append(video_problem(clip, error))
        report(done, len(dataset.clips), stage)
    if not results:
        raise _nothing_usable(dataset, problems)
    return results, problems


def require_captions(dataset: Dataset) -> None:
    """Refuse a hopeless data set before any model is fetched."""
    if not dataset.clips:
        raise _nothing_usable(dataset, dataset.problems)
    if not any(clip.captions for clip in dataset.clips):
        raise DatasetError(f"{dataset.path}: its clips have no captions, which the teacher needs")


def _nothing_usable(dataset: Dataset, problems: Sequence[Problem]) -> DatasetError:
    cause = f"{len(problems)} left out; the first: {problems[0]}"
    return DatasetError(f"{dataset.path}: no clip has both a video and a caption ({cause})")
