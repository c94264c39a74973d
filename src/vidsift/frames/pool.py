"""The candidates of one video: decoded, looked at and embedded."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.blank import BLANK_CONTRAST, DIM_SHARE, Sketch, sketch_of
from vidsift.frames.candidate_times import cheap_times
from vidsift.models.encoder import Encoder
from vidsift.spacing import spread
from vidsift.system import core_count
from vidsift.video.picture import Picture
from vidsift.video.reader import Video
from vidsift.video.span import Span

T = TypeVar("T")
Progress: TypeAlias = Callable[[int, int], None]  # candidates done, candidates planned

_KEPT_BYTES = 80_000_000  # while all candidates fit, no winner is decoded twice
_DIM_CONTRAST = 64  # of 255
_BLANK_SPEED_UP = 12
_FEW, _SEVERAL, _MANY = 6, 32, 96  # further frames to look at in a bin


@dataclass(frozen=True)
class Candidate:
    time: float
    sketch: Sketch
    embedding: NDArray[np.float32] | None
    picture: Picture | None = None


Examine: TypeAlias = Callable[[Picture], Candidate]


def examine(picture: Picture, encoder: Encoder | None) -> Candidate:
    return Candidate(picture.time, sketch_of(picture), encoder.embed(picture) if encoder else None)


class Pool:
    def __init__(
        self, video: Video, span: Span, examine: Examine, progress: Progress | None = None
    ) -> None:
        self._video, self._span, self._examine, self._progress = video, span, examine, progress
        self._found: dict[float, Candidate] = {}
        self._tried: set[float] = set()
        self._planned = self._done = 0
        self._counting = threading.Lock()

    @property
    def candidates(self) -> list[Candidate]:
        return [self._found[time] for time in sorted(self._found)]

    def add(
        self,
        times: Sequence[float],
        only_if: Callable[[Picture], bool] | None = None,
        on_the_way: Sequence[float] = (),
    ) -> None:
        """`only_if` also sees the frames at the times `on_the_way`, in the same pass."""
        if not times and not on_the_way:
            return
        self._tried.update(times)
        self._planned += len(times)

        def admit(picture: Picture) -> Candidate | None:
            self._count()
            if only_if and not only_if(picture):
                return None
            if picture.time in self._found or picture.time < self._span.start:
                return None
            is_kept = self._planned * picture.bytes <= _KEPT_BYTES
            return replace(self._examine(picture), picture=picture if is_kept else None)

        for candidate in filter(None, self._video.map([*times, *on_the_way], admit)):
            self._found[candidate.time] = candidate

    def search_dim_bins(self, bins: Sequence[Span]) -> None:
        """Search the bins whose candidates were all spoiled, blank or very dim."""
        best = np.full(len(bins), -1.0)
        contrasts = [candidate.sketch.contrast for candidate in self._found.values()]
        np.maximum.at(best, bin_numbers(list(self._found), bins), contrasts)
        empty: list[float] = []
        again: list[float] = []
        for contrast, span in zip(best, bins, strict=True):
            # Blank footage decodes many times faster, so far more of it can be searched.
            is_blank = contrast < BLANK_CONTRAST
            if contrast < 0:
                empty += spread(self._video.frame_times(*span), _FEW)
            elif contrast >= _DIM_CONTRAST:
                continue
            elif self._video.is_cheap(span.length / (_BLANK_SPEED_UP if is_blank else 1)):
                again += spread(self._video.frame_times(*span), _MANY)
            else:
                again += cheap_times(self._video, span.cut(_SEVERAL if is_blank else _FEW), [span])

        def is_clearer(picture: Picture) -> bool:
            before = best[bin_numbers([picture.time], bins)[0]]
            return bool(sketch_of(picture).contrast >= max(BLANK_CONTRAST, before / DIM_SHARE))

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

    def map(self, chosen: Sequence[Candidate], work: Callable[[Picture], T]) -> list[T]:
        """Call `work` on the candidates' pictures, and decode again those that were not kept."""
        again = [candidate.time for candidate in chosen if candidate.picture is None]
        results = dict(zip(again, self._video.map_again(again, work), strict=True))
        kept = {candidate.time: candidate.picture for candidate in chosen if candidate.picture}
        with ThreadPoolExecutor(core_count()) as threads:
            results.update(zip(kept, threads.map(work, kept.values()), strict=True))
        return [results[candidate.time] for candidate in chosen]

    def _add_first_intact(self, times: list[float], k: int) -> None:
        if len(self._found) < k:
            intact = self._video.map(times, lambda picture: picture.time)
            new = [time for time in intact if time not in self._found and time >= self._span.start]
            self.add(spread(new, k - len(self._found)))

    def _count(self) -> None:
        if self._progress:
            with self._counting:
                self._done = min(self._done + 1, self._planned)
                self._progress(self._done, self._planned)


def bin_numbers(times: Sequence[float], bins: Sequence[Span]) -> NDArray[np.intp]:
    edges = [span.start - 1e-6 for span in bins[1:]]
    return np.searchsorted(edges, times, side="right")
