"""The candidates of one video: decoded once, and kept for as long as memory allows."""

from __future__ import annotations

import heapq
import threading
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import VideoError
from vidsift.progress import Progress
from vidsift.scenes.blank import is_blank
from vidsift.scenes.effort import JUST, Costs
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import Thumbnail, thumbnail_of
from vidsift.spacing import spread
from vidsift.video.decoding.threads import map_on_threads
from vidsift.video.pictures.picture import Picture
from vidsift.video.reader import Video
from vidsift.video.span import Span

T = TypeVar("T")
Examine: TypeAlias = Callable[[Picture], Thumbnail]  # it may note more of the picture

_KEPT_BYTES = 48_000_000  # of decoded frames, so that few winners are decoded twice
_MOST_WORTH_KEEPING = 800  # candidates; among more, hardly any winner would be a kept one
_DIM_CONTRAST = 64  # of 255
_BLANK_SPEED_UP = 12  # blank footage decodes so many times faster
_FEW, _SEVERAL, _MANY = 6, 32, 96  # further frames to look at in a bin


@dataclass(slots=True)
class Candidate:
    time: float
    until: float  # it is known to be still on show then, as one frame may last long
    thumbnail: Thumbnail


class Pool:
    def __init__(
        self,
        video: Video,
        span: Span,
        examine: Examine = thumbnail_of,
        progress: Progress | None = None,
    ) -> None:
        self._video, self._span, self._examine, self._progress = video, span, examine, progress
        self.costs = Costs(video, span)
        self._found: dict[float, Candidate] = {}
        self._tried: set[float] = set()
        self._room = _KEPT_BYTES
        self._kept: list[tuple[float, float, Picture]] = []  # a heap by the seconds from a keyframe
        self._planned = self._done = 0
        self._lock = threading.Lock()

    @property
    def candidates(self) -> list[Candidate]:
        return [self._found[time] for time in sorted(self._found)]

    def require_candidates(self) -> list[Candidate]:
        if not self._found:
            kind = "damaged" if self._video.warnings else "no_frames"
            raise VideoError("no frame of the video can be decoded", kind)
        return self.candidates

    def add(
        self,
        times: Sequence[float],
        only_if: Callable[[Picture], bool] | None = None,
        *,
        skips_repeats: bool = False,
    ) -> None:
        """Add the frame on show at each time, in one pass.

        With `skips_repeats`, which is for the first pass, a repeat only lengthens its candidate.
        """
        if not (times := sorted(times)):
            return
        self._tried.update(times)
        self._planned += len(times)
        if self._planned > _MOST_WORTH_KEEPING:
            self._kept, self._room = [], 0

        def admit(picture: Picture) -> tuple[float, Thumbnail | None]:
            self._count()
            is_new = picture.time not in self._found and picture.time >= self._span.start
            if not is_new or (only_if and not only_if(picture)):
                return picture.time, None
            thumbnail = self._examine(picture)
            self._keep(picture)
            return picture.time, thumbnail

        shown = self._video.map(times, admit, skips_repeats=skips_repeats)
        for (time, thumbnail), (following, _) in zip(
            shown, [*shown[1:], (np.inf, None)], strict=False
        ):
            if thumbnail:
                self._found[time] = Candidate(time, time, thumbnail)
            if candidate := self._found.get(time):
                last_asked = times[max(0, bisect_left(times, following - JUST) - 1)]
                candidate.until = max(candidate.until, last_asked)
        if skips_repeats and self._progress:
            self._done = self._planned
            self._progress(self._done, self._planned)

    def search_dim_bins(self, bins: Sequence[Span]) -> None:
        """Search the bins whose candidates were all spoiled, blank or very dim."""
        best = np.full(len(bins), -1.0)
        contrasts = [candidate.thumbnail.contrast for candidate in self._found.values()]
        np.maximum.at(best, bin_numbers(list(self._found), bins), contrasts)
        empty: list[float] = []
        again: list[float] = []
        for contrast, span in zip(best, bins, strict=True):
            is_flat = contrast < THRESHOLDS.blank_contrast
            if contrast < 0:
                empty += spread(self._video.frame_times(*span), _FEW)
            elif contrast >= _DIM_CONTRAST:
                continue
            elif self._video.is_cheap(span.length / (_BLANK_SPEED_UP if is_flat else 1)):
                again += spread(self._video.frame_times(*span), _MANY)
            else:
                again += self.costs.cheap_times(span.cut(_SEVERAL if is_flat else _FEW), [span])

        def is_clearer(picture: Picture) -> bool:
            before = best[bin_numbers([picture.time], bins)[0]]
            seen = thumbnail_of(picture)
            return not is_blank(seen) and bool(seen.contrast > before / THRESHOLDS.dim_share)

        self.add(empty)
        self.add(again, is_clearer)

    def fill_to(self, k: int, bins: Sequence[Span]) -> None:
        """Add frames, the nearest to the centres of empty bins first, until there are k."""
        if len(self._found) >= k:
            return
        times = np.array(self._video.frame_times(*self._span))
        untried = ~np.isin(times, [*self._tried, *self._found])
        taken = set(bin_numbers(list(self._found), bins).tolist())
        wishes = [span.centre for j, span in enumerate(bins) if j not in taken]
        stride = 1
        while (missing := k - len(self._found)) > 0 and untried.any():
            batch = []
            for wish in wishes[:missing]:
                left = np.flatnonzero(untried)
                if len(left):
                    # After a miss, step further out: damage comes in stretches.
                    nearest = left[np.argsort(abs(times[left] - wish), kind="stable")]
                    chosen = nearest[(stride - 1) % len(nearest)]
                    untried[chosen] = False
                    batch.append(float(times[chosen]))
            self.add(batch)
            stride *= 2
            if stride > 2 * len(times):
                self._add_first_intact(times[untried].tolist(), k)
                break
        if not self._found and not len(times):  # the stretch lies inside one frame's showing
            self._span = Span(0.0, self._span.end)
            self.add([bins[0].start])

    def map(self, times: Sequence[float], work: Callable[[Picture], T]) -> list[T]:
        """Call `work` on these candidates' pictures, and decode again those that were not kept."""
        wanted = set(times)
        kept = {time: picture for _, time, picture in self._kept if time in wanted}
        done = map_on_threads(work, list(kept.values()), self._video.pixels)
        results = dict(zip(kept, done, strict=True))
        again = sorted(wanted - kept.keys())
        results.update(zip(again, self._video.map_again(again, work), strict=True))
        return [results[time] for time in times]

    def _keep(self, picture: Picture) -> None:
        """When memory is short, let go of the pictures that are cheapest to decode again."""
        with self._lock:
            depth = self.costs.seconds_from_known_keyframe(picture.time)
            heapq.heappush(self._kept, (depth, picture.time, picture))
            self._room -= picture.bytes
            while self._room < 0:
                self._room += heapq.heappop(self._kept)[2].bytes

    def _add_first_intact(self, times: list[float], k: int) -> None:
        if len(self._found) < k:
            intact = self._video.map(times, lambda picture: picture.time)
            new = [time for time in intact if time not in self._found and time >= self._span.start]
            self.add(spread(new, k - len(self._found)))

    def _count(self) -> None:
        if self._progress:
            with self._lock:
                self._done = min(self._done + 1, self._planned)
                self._progress(self._done, self._planned)


def bin_numbers(times: Sequence[float], bins: Sequence[Span]) -> NDArray[np.intp]:
    edges = [span.start - 1e-6 for span in bins[1:]]
    return np.searchsorted(edges, times, side="right")
