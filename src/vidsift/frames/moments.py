"""The moments of a video: the few frames that the large model sees, and what each stands for.

The walk sees a frame a second, so no scene of two seconds is missed. The video is taken
a part at a time, so memory does not grow with its length.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.errors import VideoError
from vidsift.frames.choice import Spans, spans_of
from vidsift.frames.representatives import representatives
from vidsift.progress import Progress
from vidsift.scenes.blank import is_blank
from vidsift.scenes.effort import Effort
from vidsift.scenes.outline import Outline
from vidsift.scenes.walk import walk
from vidsift.video.pictures.picture import Picture
from vidsift.video.reader import Video
from vidsift.video.span import Span

Embed: TypeAlias = Callable[[Sequence[Image.Image]], NDArray[np.float32]]

VERSION = 3  # Raise it when other frames are chosen, so that cached moments are found again.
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
    scene: int = 0  # the same for a scene's stages, and for its returns within two minutes or so
    is_finished: bool = True  # each scene has one such moment, which shows its finished state
    is_still: bool = False  # a slide, a screen or a board, and not moving footage
    image: Image.Image | None = field(default=None, compare=False, repr=False)  # as embedded


def find_moments(
    video: Video, span: Span, embed: Embed, progress: Progress | None = None
) -> Iterator[Moment]:
    """Yield the moments in time order. `progress` counts the video's seconds."""
    if span.length > MAX_SECONDS:
        raise VideoError(
            f"a search is limited to {MAX_SECONDS // 3600} hours of a video", "too_large"
        )
    scenes_before = 0
    held: list[Moment] = []  # of the part before, whose last scene may go on
    overlap: float | None = None  # the time of that part's last candidate
    open_scene: int | None = None  # and its scene, unless the finished state came earlier
    for part in span.cut(math.ceil(span.length / _PART_SECONDS)):

        def report(share: float, part: Span = part) -> None:
            if progress:
                done = part.start - span.start + share * part.length
                progress(math.ceil(round(done, 3)), math.ceil(round(span.length, 3)))

        try:
            outline, images = _outline(video, part, overlap, lambda *_: report(0))
        except VideoError as error:
            if error.kind not in ("damaged", "no_frames"):
                raise
            continue
        numbers = np.arange(outline.scene_count) + scenes_before
        scenes_before += outline.scene_count
        if open_scene is not None and outline.times[0] == overlap:
            numbers[outline.scene[0]] = open_scene
        moments = _moments_in(outline, numbers, images, embed, report)
        for moment in held:
            own = [n for n, each in enumerate(moments) if each.time == moment.time]
            if own:  # one frame lasts from one part into the next
                spans = joined_spans([*moment.spans, *moments[own[0]].spans])
                moments[own[0]] = replace(moments[own[0]], spans=spans)
            else:
                goes_on = any(each.scene == moment.scene for each in moments)
                yield replace(moment, is_finished=moment.is_finished and not goes_on)
        held, overlap = moments, float(outline.times[-1])
        open_scene = int(numbers[outline.scene[-1]]) if outline.finished[-1] else None
    if not held:
        kind = "damaged" if video.warnings else "no_frames"
        raise VideoError("no frame of the video can be decoded", kind)
    yield from held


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


def _outline(
    video: Video, part: Span, overlap: float | None, may_stop: Progress
) -> tuple[Outline, dict[float, Image.Image]]:
    """Also return each candidate's picture, in case it is chosen.

    `overlap` is the time of the last candidate before the part. It tells whether a scene goes on.
    """
    images: dict[float, Image.Image] = {}

    def keep(picture: Picture) -> None:
        images[picture.time] = picture.image(MODEL_SIDE)

    times = [*([] if overlap is None else [overlap]), *sample_times(part)]
    reach = Span(min(part.start, times[0]), part.end)
    outline = walk(video, reach, Effort.at(times), may_stop, also=keep)
    is_inside = np.array([each.until >= part.start for each in outline.pool.candidates])
    shows = outline.shows & is_inside if (outline.shows & is_inside).any() else outline.shows
    outline = replace(outline, edges=outline.edges.clip(*part), shows=shows)
    return _with_brief_shots(outline, is_inside), images


def _with_brief_shots(outline: Outline, is_inside: NDArray[np.bool_]) -> Outline:
    """The walk passes over a shot that briefly interrupts a scene, but it may be searched for.

    So what it has left out for two looks in a row, and is not blank, becomes a scene.
    """
    is_filled = np.array([not is_blank(each.thumbnail) for each in outline.pool.candidates])
    left_out = np.flatnonzero(~outline.shows & is_filled & is_inside)
    scene, stage = outline.scene.copy(), outline.stage.copy()
    is_added = np.zeros(len(scene), bool)
    for run in np.split(left_out, np.flatnonzero(np.diff(left_out) > 1) + 1):
        if len(run) > 1:
            scene[run], stage[run], is_added[run] = scene.max() + 1, stage.max() + 1, True
    shows, finished = outline.shows | is_added, outline.finished | is_added
    return replace(outline, scene=scene, stage=stage, shows=shows, finished=finished)


def _moments_in(
    outline: Outline,
    scene_numbers: NDArray[np.intp],
    images: dict[float, Image.Image],
    embed: Embed,
    report: Callable[[float], None],
) -> list[Moment]:
    standing_for, finished_frames = representatives(outline)
    owners = standing_for.tolist()
    picks, moments = sorted(set(owners)), []
    spans = dict(zip(picks, spans_of(owners, outline.edges.tolist()), strict=True))
    for first in range(0, len(picks), FRAMES_AT_ONCE):
        batch = picks[first : first + FRAMES_AT_ONCE]
        pictures = [images[outline.times[number]] for number in batch]
        for number, image, embedding in zip(batch, pictures, embed(pictures), strict=True):
            time, scene = float(outline.times[number]), int(scene_numbers[outline.scene[number]])
            is_finished, is_still = number in finished_frames, bool(outline.still[number])
            moments.append(
                Moment(time, spans[number], embedding, scene, is_finished, is_still, image)
            )
        report(len(moments) / len(picks))
    return moments
