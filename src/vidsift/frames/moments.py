"""The moments of a video: the few frames that the large model sees, and what each stands for.

The small encoder sees a frame a second, so no scene of two seconds is missed. The video is taken
a part at a time, so memory does not grow with its length.
"""

from __future__ import annotations

import math
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.errors import VideoError
from vidsift.frames.choice import Spans, spans_of
from vidsift.frames.pool import Progress
from vidsift.frames.representatives import representatives
from vidsift.frames.scenes.grouping import group_scenes
from vidsift.frames.scenes.hints import hints_in
from vidsift.frames.scenes.sample import Sample, appearance_of
from vidsift.frames.scenes.search import edges_between
from vidsift.frames.scenes.thumbnail import thumbnail_of
from vidsift.models.encoder import Encoder
from vidsift.models.selector_folder import shipped_folder
from vidsift.video.picture import Picture
from vidsift.video.reader import Video
from vidsift.video.span import Span

Embed: TypeAlias = Callable[[Sequence[Image.Image]], NDArray[np.float32]]

VERSION = 1  # Raise it when other frames are chosen, so that cached moments are found again.
MODEL_SIDE = 512  # A frame waits for the large model at this size, which is above its input's.
FRAMES_AT_ONCE = 8
MAX_SECONDS = 100 * 3600

_PART_SECONDS = 120
_FEWEST_SAMPLES = 8


@dataclass(frozen=True, slots=True)
class Moment:
    time: float  # of its frame
    spans: Spans
    embedding: NDArray[np.floating]
    scene: int = 0
    is_finished: bool = True
    is_still: bool = False
    image: Image.Image | None = field(default=None, compare=False, repr=False)  # as embedded


def find_moments(
    video: Video, span: Span, embed: Embed, progress: Progress | None = None
) -> Iterator[Moment]:
    """Yield the moments in time order. `progress` counts the video's seconds."""
    if span.length > MAX_SECONDS:
        raise VideoError(
            f"a search is limited to {MAX_SECONDS // 3600} hours of a video", "too_large"
        )
    encoder, scenes_before = shipped_encoder(), 0
    held: Moment | None = None
    for part in span.cut(math.ceil(span.length / _PART_SECONDS)):

        def report(share: float, part: Span = part) -> None:
            if progress:
                done = part.start - span.start + share * part.length
                progress(math.ceil(round(done, 3)), math.ceil(round(span.length, 3)))

        moments = _moments_in(video, part, encoder, embed, report)
        for moment in moments:
            if held and held.time == moment.time:  # One frame lasts from one part into the next.
                held = replace(held, spans=joined_spans([*held.spans, *moment.spans]))
                continue
            if held:
                yield held
            held = replace(moment, scene=scenes_before + moment.scene)
        scenes_before += len(moments)
    if held is None:
        kind = "damaged" if video.warnings else "no_frames"
        raise VideoError("no frame of the video can be decoded", kind)
    yield held


@cache
def shipped_encoder() -> Encoder:
    return shipped_folder().encoder("cpu")


def joined_spans(spans: Sequence[tuple[float, float]]) -> Spans:
    """Sort stretches, and make one of those that touch."""
    joined: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return tuple(joined)


def sample_times(span: Span) -> list[float]:
    """Return a time for each second, or more in a clip of a few seconds."""
    if span.length < _FEWEST_SAMPLES:
        return [slot.centre for slot in span.cut(_FEWEST_SAMPLES)]
    return [n + 0.5 for n in range(math.ceil(span.start - 0.5), math.ceil(span.end - 0.5))]


def _moments_in(
    video: Video, part: Span, encoder: Encoder, embed: Embed, report: Callable[[float], None]
) -> list[Moment]:
    samples, images = _sampled(video, part, encoder, lambda: report(0))
    if not samples:
        return []
    edges = edges_between(samples, part, hints_in(video.packet_sizes(*part))).clip(*part)
    scenes = group_scenes(samples, edges)
    owners = representatives(samples, scenes).tolist()
    picks, embeddings = sorted(set(owners)), []
    for first in range(0, len(picks), FRAMES_AT_ONCE):
        embeddings += list(embed([images[n] for n in picks[first : first + FRAMES_AT_ONCE]]))
        report(len(embeddings) / len(picks))
    return [
        Moment(
            samples[number].time, spans, embedding, int(scenes.scene[number]), image=images[number]
        )
        for number, spans, embedding in zip(
            picks, spans_of(owners, edges.tolist()), embeddings, strict=True
        )
    ]


def _sampled(
    video: Video, part: Span, encoder: Encoder, may_stop: Callable[[], None]
) -> tuple[list[Sample], list[Image.Image]]:
    """Return each candidate's sample, and its picture in case it is chosen."""
    reporting = threading.Lock()

    def examine(picture: Picture) -> tuple[Sample, Image.Image]:
        with reporting:
            may_stop()
        thumbnail, embedding = thumbnail_of(picture), encoder.embed(picture)
        appearance = appearance_of(embedding, thumbnail)
        sample = Sample(picture.time, picture.time, thumbnail, embedding, appearance)
        return sample, picture.image(MODEL_SIDE)

    times = sample_times(part)
    found = video.map(times, examine)
    samples = [sample for sample, _ in found]
    for number, after in enumerate(samples[1:]):
        # At a varying rate one frame is on show at several of the times, and nothing moves in it.
        sample, last_asked = samples[number], times[max(0, bisect_left(times, after.time) - 1)]
        is_lasting = last_asked > sample.time + 1
        later = sample.thumbnail if is_lasting else after.thumbnail
        samples[number] = replace(sample, until=max(sample.time, last_asked), later=later)
    return samples, [image for _, image in found]
