"""Look at a few evenly spaced frames, and then again and again where the video seems to change.

Each change that is found pays for more looks, so the cost follows k and the scenes, not the length.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.candidate_times import cheap_times
from vidsift.frames.scenes.effort import Effort
from vidsift.frames.scenes.grouping import HELD_SECONDS
from vidsift.frames.scenes.hints import Hints, hints_in
from vidsift.frames.scenes.marks import Motion, is_same_picture
from vidsift.frames.scenes.sample import CUT, LATER_SECONDS, Sample, distance
from vidsift.frames.scenes.sampler import Sampler
from vidsift.frames.scenes.states import motion_of
from vidsift.frames.scenes.thumbnail import is_same_view
from vidsift.frames.scenes.transitions import is_blank
from vidsift.spacing import spread
from vidsift.video.reader import Video
from vidsift.video.span import Span

MAX_SAMPLES = 2048  # every pair of them is compared

_ROUNDS = 12
_FINEST_SECONDS = 2.0  # no gap as short as this is searched, but in a short video
_CUT_SECONDS = 0.4  # after a hint; its time is off by a few frames
_MOTION_SAMPLES = 8  # of one view
_LEAST_URGENCY = 0.05


class SearchLimits(NamedTuple):
    """In the units of `Effort`."""

    first_looks: int
    fewest_looks: int
    base: float
    a_change: float
    most: float

    @classmethod
    def for_frames(cls, k: int) -> SearchLimits:
        return cls(max(16, 2 * k), max(4, k), 25 * max(k, 8), 110, 150 * max(k, 4))

    @classmethod
    def for_every_scene(cls, most_frames: int) -> SearchLimits:
        return cls(32, 4, 700, 180, 150 * max(most_frames, 16))


class _Wish(NamedTuple):
    value: float
    time: float
    is_follow: bool = False  # asks what becomes of the sample at that time


def edges_between(samples: list[Sample], span: Span, hints: Hints) -> NDArray[np.float64]:
    """Return where each sample takes over from the one before: at a hint, or else halfway."""
    edges = []
    for before, after in pairwise(samples):
        hint = hints.within(before.until, after.time).strongest()
        edges.append(hint[0] if hint else min(after.time, (before.until + after.time) / 2))
    return np.array([span.start, *edges, span.end])


class Search:
    def __init__(self, video: Video, span: Span, sampler: Sampler, limits: SearchLimits) -> None:
        self._video, self._span, self._sampler, self._limits = video, span, sampler, limits
        packets = video.packet_sizes(*span)
        self._effort, self.hints = Effort(video, packets), hints_in(packets)
        self._slot = span.length / limits.first_looks
        self._finest = min(_FINEST_SECONDS, 0.75 * self._slot)
        self._spent = 0.0
        self._tried: set[tuple[float, bool]] = set()
        self._keys: dict[float, float] = {}

    def run(self) -> None:
        self._begin()
        for _ in range(_ROUNDS):
            if not self._go_on():
                break

    def run_on(self, times: list[float]) -> None:
        """Take these candidates and no others, but learn what moves in them."""
        self._sampler.sample(times)
        self._go_on(may_add=False)

    def _begin(self) -> None:
        slots = self._span.cut(self._limits.first_looks)
        times = cheap_times(self._video, slots, slots)
        times = [
            s.centre if self._is_cheap(s.centre) else t for s, t in zip(slots, times, strict=True)
        ]
        # Where keyframes are close together they are enough to begin with, and far cheaper.
        handy = [t for t in times if self._is_cheap(t) or self._key_before(t) == t]
        widest = np.diff([self._span.start, *handy, self._span.end]).max()
        if len(handy) >= self._limits.fewest_looks and widest <= HELD_SECONDS:
            times = handy
        # Where keyframes are rare, going back is dear, and the frames on the way are free.
        step = max(LATER_SECONDS + 0.2, self._slot / 5)
        lasts = {max(self._span.start, self._key_before(time)): time for time in times}
        far = {key: last for key, last in lasts.items() if last - key > 2 * self._slot + 10}
        free = [t for key, last in far.items() for t in np.arange(key, last, step).tolist()]
        times = [t for t in times if not any(key <= t < last for key, last in far.items())]
        self._sampler.sample([*times, *free], follow=free)

    def _go_on(self, *, may_add: bool = True) -> bool:
        """Look at the most promising places that the limits allow. Tell whether there were any."""
        if not (samples := self._sampler.samples):
            return False
        motion, limits = motion_of(samples), self._limits
        urgencies = [_urgency(*pair, motion) for pair in pairwise(samples)]
        changes = sum(urgency == 1 for urgency in urgencies)
        left = min(limits.most, limits.base + limits.a_change * changes) - self._spent
        wishes = [
            *self._follows(samples, motion),
            *(self._gaps(samples, urgencies) if may_add else ()),
        ]
        room = min(max(4, len(samples) // 2), MAX_SAMPLES - len(samples))
        taken: list[_Wish] = []
        reached: dict[float, float] = {}  # the effort of decoding from each keyframe
        for wish in sorted(wishes, reverse=True):
            if len(taken) >= room or left < self._effort.of_examining:
                break
            if wish[1:] in self._tried:
                continue
            time = wish.time + LATER_SECONDS * wish.is_follow
            key = self._key_before(time)
            decoding = max(reached.get(key, 0), self._effort.of_decoding(key, time))
            cost = decoding - reached.get(key, 0) + self._effort.of_examining / (1 + wish.is_follow)
            if cost <= left:
                left, self._spent, reached[key] = left - cost, self._spent + cost, decoding
                taken.append(wish)
                self._tried.add(wish[1:])
        self._sampler.sample(
            [wish.time for wish in taken if not wish.is_follow],
            [wish.time for wish in taken if wish.is_follow],
        )
        return bool(taken)

    def _follows(self, samples: list[Sample], motion: Motion) -> Iterator[_Wish]:
        """Two plain pictures of one view differ by a mark, or by something that never rests."""
        unlearnt, lone = [], []
        for number, sample in enumerate(samples):
            here = sample.thumbnail
            if sample.later or not here.is_plain or sample.time + LATER_SECONDS >= self._span.end:
                continue
            beside = [
                samples[n].thumbnail for n in (number - 1, number + 1) if 0 <= n < len(samples)
            ]
            in_view = [each for each in beside if is_same_view(here.cells, each.cells)]
            marked = [motion.marks(here, each).any() for each in in_view]
            if any(marked) and motion.samples_of(here).sum() < _MOTION_SAMPLES:
                unlearnt.append(sample.time)
            elif marked and all(marked):
                lone.append(sample.time)
        yield from (_Wish(np.inf, time, True) for time in spread(unlearnt, _MOTION_SAMPLES))
        yield from (_Wish(2 * self._finest, time, True) for time in lone)

    def _gaps(self, samples: list[Sample], urgencies: list[float]) -> Iterator[_Wish]:
        starts = [self._span.start, *(each.until for each in samples)]
        ends = [*(each.time for each in samples), self._span.end]
        blank = [False, *(is_blank(each.thumbnail) for each in samples)]
        for start, end, urgency, after_blank in zip(
            starts, ends, [0.5, *urgencies, 0.5], blank, strict=True
        ):
            length = end - start
            is_explained = len(self.hints.within(end - self._finest, end + _CUT_SECONDS).times) > 0
            if length <= self._finest * (1.5 if is_explained else 1):
                continue
            margin = min(self._finest / 2, length / 4)
            # A hint just before the gap's end is explained by the sample there.
            hint = self.hints.within(start + _CUT_SECONDS, end - self._finest).strongest()
            if after_blank and length > 4 * _FINEST_SECONDS and not hint:
                yield _Wish(length, start + 0.75 * _FINEST_SECONDS)  # a title may be fading in
            if hint and (urgency < 1 or length < 4 * self._slot * hint[1]):
                value = length * urgency + hint[1] * self._slot * (urgency < 1)
                soon = hint[0] + min(_CUT_SECONDS, margin)
                yield _Wish(value, self._cheap(soon, hint[0] - 0.05, min(soon + 2, end - margin)))
            elif urgency > 0.5 or length * urgency > _LEAST_URGENCY * 1.4 * self._slot:
                centre = (start + end) / 2
                margin = max(margin, length / 6)
                yield _Wish(length * urgency, self._cheap(centre, start + margin, end - margin))

    def _cheap(self, time: float, earliest: float, latest: float) -> float:
        """Return `time` if it is cheap to reach, or else a keyframe between the limits.

        A keyframe is second best, as it often opens a shot and says little about the rest.
        """
        if self._is_cheap(time):
            return time
        keys = (self._key_before(each) for each in (time, (time + latest) / 2, latest))
        return next((key for key in keys if key >= earliest), time)

    def _is_cheap(self, time: float) -> bool:
        return self._effort.of_decoding(self._key_before(time), time) < self._effort.of_examining

    def _key_before(self, time: float) -> float:
        if time not in self._keys:
            self._keys[time] = self._video.keyframe_before(time)
        return self._keys[time]


def _urgency(before: Sample, after: Sample, motion: Motion) -> float:
    """Return 1 where the scene has changed, and less the more alike the two samples are."""
    first, second = before.thumbnail, after.thumbnail
    if is_same_picture(first, second):
        return _LEAST_URGENCY
    is_page = first.is_plain and is_same_view(first.cells, second.cells)
    if is_page and motion.marks(first, second).any():
        return 1
    return min(1, max(_LEAST_URGENCY, (distance(before, after) / CUT) ** 2))
