"""Decode frames for the search, and embed only those that show something new."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from vidsift.frames.blank import sketch_of
from vidsift.frames.pool import Candidate, Pool, Progress
from vidsift.frames.scenes.marks import is_same_picture
from vidsift.frames.scenes.sample import LATER_SECONDS, Sample, appearance_of
from vidsift.frames.scenes.thumbnail import Thumbnail, thumbnail_of
from vidsift.frames.scenes.transitions import is_blank
from vidsift.models.encoder import Encoder
from vidsift.video.picture import Picture
from vidsift.video.reader import Video
from vidsift.video.span import Span

_JUST = 0.001  # seconds


class Sampler:
    """Fills a pool, and keeps a sample of each of its candidates."""

    def __init__(
        self, video: Video, span: Span, encoder: Encoder, progress: Progress | None
    ) -> None:
        self._samples: dict[float, Sample] = {}
        self._known: list[Candidate] = []  # before the pass in hand, so no race of threads decides
        # A method would tie a cycle with the pool, which keeps decoded frames in memory.
        examine = partial(_examine, encoder, self._samples, self._known)
        self.pool = Pool(video, span, examine, progress)

    @property
    def samples(self) -> list[Sample]:
        return [self._samples[each.time] for each in self.pool.candidates]

    @property
    def shows_anything(self) -> bool:
        return not all(is_blank(each.thumbnail) for each in self.samples)

    def sample(self, times: Sequence[float], follow: Sequence[float] = ()) -> None:
        """Add the frames at `times`, and see what becomes of those at the times to `follow`."""
        wanted, later = sorted(times), sorted(time + LATER_SECONDS for time in follow)
        asked, wanted_set, later_set = sorted([*wanted, *later]), set(wanted), set(later)
        thumbnails: dict[float, Thumbnail] = {}
        shown: list[float] = []

        def is_wanted(picture: Picture) -> bool:
            shown.append(picture.time)
            time = asked[min(bisect_left(asked, picture.time - _JUST), len(asked) - 1)]
            if time in later_set:
                thumbnails[picture.time] = thumbnail_of(picture)
            return time in wanted_set

        self.pool.add(wanted, is_wanted, later)
        self._known[:] = self.pool.candidates
        shown.sort()

        def on_show(time: float) -> float | None:
            return shown[place - 1] if (place := bisect_right(shown, time + _JUST)) else None

        for time in wanted:
            if (frame := on_show(time)) is not None and (sample := self._samples.get(frame)):
                self._samples[frame] = replace(sample, until=max(sample.until, time))
        known = [each.time for each in self._known]
        for time in follow:
            frame, place = on_show(time + LATER_SECONDS), bisect_right(known, time + _JUST)
            if place and frame is not None:
                sample = self._samples[known[place - 1]]
                after = thumbnails.get(frame) or self._samples.get(frame, sample).thumbnail
                self._samples[sample.time] = replace(sample, later=after)


def _examine(
    encoder: Encoder, samples: dict[float, Sample], known: list[Candidate], picture: Picture
) -> Candidate:
    """Add the picture to `samples`. If a neighbour in `known` is the same, take its embedding."""
    thumbnail, time = thumbnail_of(picture), picture.time
    place = bisect_left(known, time, key=lambda each: each.time)
    for neighbour in known[max(0, place - 1) : place + 1]:
        sample = samples[neighbour.time]
        if is_same_picture(sample.thumbnail, thumbnail):
            samples[time] = Sample(time, time, thumbnail, sample.embedding, sample.appearance)
            return replace(neighbour, time=time)
    embedding = encoder.embed(picture)
    samples[time] = Sample(time, time, thumbnail, embedding, appearance_of(embedding, thumbnail))
    return Candidate(time, sketch_of(picture), embedding)
