"""A video's scenes as plain data: the outline that `-k auto`, notes and search share."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import VideoError
from vidsift.frames.by_scene import choose_in, loaded_encoder
from vidsift.frames.choice import Choice, Spans, joined_choices, joined_spans, spans_of
from vidsift.frames.cover import Cover
from vidsift.frames.request import AUTO, Request, make_request
from vidsift.frames.scorers import load_scorer
from vidsift.frames.scorers.base import Options, Scorer
from vidsift.models.encoder import OnnxEncoder
from vidsift.progress import Progress, Steps
from vidsift.scenes.effort import MAX_CANDIDATES
from vidsift.scenes.outline import Outline
from vidsift.scenes.pool import Pool
from vidsift.scenes.schedule import Schedule
from vidsift.scenes.walk import walk
from vidsift.video.reader import Video
from vidsift.video.span import Span

METHOD = 4  # Raise it whenever other scenes or frames are found, so that stored ones are not used.
MAX_SECONDS = 100 * 3600

_PIECE_SECONDS = 3600  # A longer video is walked in pieces, so that memory stays flat.
_FEWEST_SAMPLES = 4
# Seconds of video for each sample, and what a further one must then show that no other does, in
# seconds times distance. So only busy footage gets the second budget.
_BUDGETS = (6.0, 0.1), (2.0, 0.3)


class Sample(NamedTuple):
    """A frame, and the stretches that it stands for."""

    time: float
    spans: Spans


@dataclass(frozen=True)
class Scene:
    time: float  # of the frame that shows its finished state
    spans: Spans
    samples: tuple[Sample, ...]  # that frame, and as many more as show what varies in the scene
    entrances: Spans  # each time that it follows another scene, the looks between which it does

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Scene:
        samples = (Sample(time, _spans(spans)) for time, spans in stored["samples"])
        return cls(
            stored["time"], _spans(stored["spans"]), tuple(samples), _spans(stored["entrances"])
        )


def every_scene(
    video: Video,
    span: Span,
    progress: Progress | None = None,
    find: Callable[[Video, Span, Progress], Sequence[Scene]] | None = None,
) -> list[Scene]:
    """Return the scenes in the order in which they first appear.

    `find` stands in for `scenes_in`, for a caller that stores each piece.
    """
    pieces = _pieces(span)
    steps, by_time = Steps(progress, span.length, len(pieces)), dict[float, Scene]()
    for piece in pieces:
        for scene in (find or scenes_in)(video, piece, steps.next()):
            earlier = by_time.get(scene.time)  # One frame may last from a piece into the next.
            by_time[scene.time] = _joined(earlier, scene) if earlier else scene
    return list(by_time.values())


def scenes_in(video: Video, piece: Span, progress: Progress) -> list[Scene]:
    """A piece of which no frame can be decoded has no scenes."""
    scorer, scenes = load_scorer("default", Options()), []
    for outline in _outlines(video, piece, progress):
        everything = replace(make_request(AUTO), max_frames=outline.scene_count)
        times = choose_in(outline, scorer, everything).times
        scenes += _scenes_of(outline, outline.times.searchsorted(times).tolist())
    return scenes


def choose_every_scene(
    video: Video, span: Span, scorer: Scorer, request: Request, progress: Progress | None
) -> Choice:
    """Choose for `-k auto`. By default, the frames are those of `every_scene`."""
    pieces, choices = _pieces(span), list[Choice]()
    steps, uncapped = (
        Steps(progress, span.length, len(pieces)),
        replace(request, max_frames=MAX_CANDIDATES),
    )
    for piece in pieces:
        report = steps.next() if len(pieces) > 1 else progress
        for outline in _outlines(
            video, piece, report, loaded_encoder(scorer), explains=request.explain
        ):
            if outline.edges[0] == span.start and outline.edges[-1] == span.end:
                return choose_in(outline, scorer, request)
            choices.append(replace(choose_in(outline, scorer, uncapped), pool=Pool(video, span)))
    if not choices:
        Pool(video, span).require_candidates()
    return joined_choices(choices, request.most_frames, "stages" if request.stages else "scenes")


def _pieces(span: Span) -> list[Span]:
    if span.length > MAX_SECONDS:
        raise VideoError(f"scenes are limited to {MAX_SECONDS // 3600} hours", "too_large")
    return span.cut(max(1, math.ceil(span.length / _PIECE_SECONDS)))


def _outlines(
    video: Video,
    piece: Span,
    progress: Progress | None,
    encoder: OnnxEncoder | None = None,
    *,
    explains: bool = False,
) -> Iterator[Outline]:
    """A busy piece is walked in parts. One of which no frame can be decoded is left out."""
    parts = Schedule(video, piece).parts()
    steps = Steps(progress, piece.length, len(parts))
    for part in parts:
        report = steps.next() if len(parts) > 1 else progress
        try:
            yield walk(video, part, None, report, encoder=encoder, explains=explains)
        except VideoError as error:
            if error.kind not in ("damaged", "no_frames"):
                raise


def _scenes_of(outline: Outline, finished: list[int]) -> list[Scene]:
    owners = _samples(outline, finished).tolist()
    spans = dict(zip(sorted(set(owners)), spans_of(owners, outline.edges.tolist()), strict=True))
    looks, entrances, scenes = outline.pool.candidates, defaultdict(list), []
    for last in np.flatnonzero(np.diff(outline.scene)):
        entrances[outline.scene[last + 1]].append((looks[last].until, looks[last + 1].time))
    for number in finished:
        own = [n for n in spans if outline.scene[n] == outline.scene[number]]
        samples = tuple(Sample(float(outline.times[n]), spans[n]) for n in own)
        whole = joined_spans([span for sample in samples for span in sample.spans])
        own_entrances = tuple(entrances[outline.scene[number]])
        scenes.append(Scene(float(outline.times[number]), whole, samples, own_entrances))
    return sorted(scenes, key=lambda scene: scene.spans)


def _samples(outline: Outline, finished: list[int]) -> NDArray[np.intp]:
    """Return, for each candidate, the number of the sample that stands for it.

    A picture that does not change costs one frame in all.
    """
    # A frame that lasts long must not outvote everything else, nor a blank one count at all.
    cover = Cover(outline, outline.seconds.clip(max=1) * outline.shows)
    cover.take(finished)
    for seconds_a_frame, least_gain in _BUDGETS:
        allowed = max(_FEWEST_SAMPLES, round(outline.seconds.sum() / seconds_a_frame))
        cover.extend(np.flatnonzero(outline.shows).tolist(), allowed, least_gain)
    picks, scene = np.array(sorted(cover.picks)), outline.scene
    owners = np.empty(len(scene), np.intp)
    for row in np.split(np.arange(len(scene)), np.flatnonzero(np.diff(scene)) + 1):
        own = picks[(row[0] <= picks) & (picks <= row[-1])]
        if not len(own):  # The scene has come back.
            elsewhere = picks[scene[picks] == scene[row[0]]]
            owners[row] = min(elsewhere, key=lambda number: cover.missed(number, row).sum())
            continue
        owners[row] = own[0]
        for before, after in pairwise(own):
            # The later pick takes over where that serves the candidates between them best.
            between = slice(before, after)
            regret = (cover.missed(before, between) - cover.missed(after, between)).cumsum()
            owners[before + regret.argmin() + 1 : row[-1] + 1] = after
    return owners


def _joined(earlier: Scene, later: Scene) -> Scene:
    spans: dict[float, Spans] = {}
    for time, own in (*earlier.samples, *later.samples):
        spans[time] = joined_spans([*spans.get(time, ()), *own])
    samples = tuple(Sample(*each) for each in spans.items())
    whole = joined_spans([*earlier.spans, *later.spans])
    return Scene(earlier.time, whole, samples, earlier.entrances + later.entrances)


def _spans(lists: Sequence[Sequence[float]]) -> Spans:
    return tuple((start, end) for start, end in lists)
