"""`select_frames` and `get_frames`: pictures, each with the words of its moment."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from PIL import Image

from vidsift.errors import UsageError, VideoError, install_hint
from vidsift.frames.frame import Frame
from vidsift.frames.moments import joined_spans
from vidsift.frames.selection import Selection, shrunk
from vidsift.integrations.mcp.jobs import Job
from vidsift.integrations.mcp.reply import Reply, about, shown, size_of
from vidsift.record.record import Record
from vidsift.times import format_spans, format_time
from vidsift.video.pictures.picture import Picture
from vidsift.video.reader import Video
from vidsift.video.span import Span, span_of
from vidsift.words.cue import Cue
from vidsift.words.printed.box import TextBox
from vidsift.words.printed.reader import can_read_text
from vidsift.words.printed.views import searchable_lines
from vidsift.words.transcriber import Transcriber

_SUBTITLE_BYTES = 6_000  # for all the frames of a reply
_SECONDS_AROUND = 5.0  # a frame that was asked for by its time
_WHOLE = 0, 0, 1, 1


@dataclass(frozen=True)
class Zoom:
    """What `get_frames` gives of each frame."""

    max_side: int
    region: Sequence[float] | None  # left, top, right and bottom, as shares of the frame
    with_text: bool
    grid: bool

    def __post_init__(self) -> None:
        left, top, right, bottom = self.region or _WHOLE
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise UsageError(
                "region is [left, top, right, bottom], as shares of the frame from 0 to 1: "
                "[0.5, 0, 1, 0.5] is its upper right quarter"
            )

    def image(self, picture: Picture) -> Image.Image:
        if not self.region:
            return picture.image(self.max_side)
        whole = picture.image()
        left, top, right, bottom = (s * n for s, n in zip(self.region, whole.size * 2, strict=True))
        box = math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)
        return shrunk(whole.crop(box), self.max_side)

    def text(self, boxes: Sequence[TextBox], size: tuple[int, int]) -> str:
        """A line that reaches into the region is given whole."""
        left, top, right, bottom = self.region or _WHOLE
        width = size[0] / size[1]  # Boxes are measured in the frame's height.
        across = (box for box in boxes if left * width < box.right and box.left < right * width)
        lines = searchable_lines([box for box in across if top < box.bottom and box.top < bottom])
        return "\n".join(["\nText in it:", *lines]) if lines else "\nNo text was read in it."


def show_selection(
    selection: Selection, source: str, transcriber: Transcriber, *, grid: bool
) -> Reply:
    frames = selection.frames
    said, notes = _subtitles(transcriber, source, frames)
    details = [f", stands for {format_spans(f.spans)}{said[n]}" for n, f in enumerate(frames)]
    warnings = (
        warning.replace("raise --max-frames", "use start and end to see the others")
        for warning in selection.warnings
    )
    return [about(selection.duration, [*warnings, *notes]), *shown(frames, details, grid=grid)]


def show_times(
    job: Job, source: str, times: list[float], zoom: Zoom, transcriber: Transcriber
) -> Reply:
    with Video(source) as video:
        if max(times) > video.duration:
            late, length = format_time(max(times)), format_time(video.duration)
            raise VideoError(f"{late} is past the video's end, {length}", "out_of_range")
        around = [Span(max(0, time - _SECONDS_AROUND), time + _SECONDS_AROUND) for time in times]
        return _show(job, video, source, dict(zip(times, around, strict=True)), zoom, transcriber)


def show_stretch(
    job: Job,
    source: str,
    stretch: tuple[float, float | None],
    count: int,
    zoom: Zoom,
    transcriber: Transcriber,
) -> Reply:
    with Video(source) as video:
        spans = {span.centre: span for span in span_of(video, *stretch).cut(count)}
        return _show(job, video, source, spans, zoom, transcriber)


def _show(
    job: Job,
    video: Video,
    source: str,
    spans: dict[float, Span],
    zoom: Zoom,
    transcriber: Transcriber,
) -> Reply:
    """`spans` gives each wanted time the stretch whose subtitles go with it."""
    images: dict[float, Image.Image] = {}
    sizes: dict[float, tuple[int, int]] = {}

    def keep(picture: Picture) -> None:
        images[picture.time], sizes[picture.time] = zoom.image(picture), picture.size
        job.progress(len(images), len(spans))

    video.map(spans, keep)
    if not (times := sorted(images)):
        raise VideoError("no frame at those times can be decoded", "damaged")
    # A frame that is held may be on show at several of the times.
    own: dict[float, list[Span]] = {time: [] for time in times}
    for wanted, span in spans.items():
        own[times[max(0, bisect_right(times, wanted + 0.001) - 1)]].append(span)
    frames = [Frame(images[time], time, None, joined_spans(own[time])) for time in times]
    details, notes = _subtitles(transcriber, source, frames)
    if zoom.with_text and not can_read_text():
        notes.append(f"the frames' text cannot be read: {install_hint('words')}")
    elif zoom.with_text:
        job.begin("reading the text in the frames")
        with Record(video) as record:
            boxes = record.text(times, job.progress)
        details = [zoom.text(boxes[t], sizes[t]) + details[n] for n, t in enumerate(times)]
    status = about(video.duration, [*video.warnings, *notes])
    return [status, *shown(frames, details, grid=zoom.grid)]


def _subtitles(
    transcriber: Transcriber, source: str, frames: Sequence[Frame]
) -> tuple[list[str], list[str]]:
    """Return a text to follow each frame's time, and notes. No speech is recognised for it."""
    edges = [time for frame in frames for span in frame.spans for time in span]
    try:
        of_subtitles = replace(transcriber, model=None, endpoint=None, recognise=False)
        transcript = of_subtitles.transcribe(source, start=min(edges), end=max(edges))
    except VideoError as error:  # The frames are still worth having.
        return [""] * len(frames), [f"the subtitles cannot be read: {error.message}"]
    notes = list(transcript.warnings)
    if transcript.origin == "none":
        notes.append("there are no subtitles; read_video can tell what is said")
    cues: list[list[Cue]] = [[] for _ in frames]
    for cue in transcript.cues:
        overlaps = [(_overlap(cue, f), -_distance(cue, f.time), n) for n, f in enumerate(frames)]
        seconds, _, number = max(overlaps)
        if seconds > 0:
            cues[number].append(cue)
    kept = _nearest(cues, [frame.time for frame in frames])
    if kept != cues:
        notes.append("only the subtitles nearest each frame are given; read_video has them all")
    return [f"\nSaid: {timed(own)}" if own else "" for own in kept], notes


def timed(cues: Sequence[Cue], every: float = 20) -> str:
    """Join cues, with a time before the first and then now and again."""
    parts, stamped, speaker = [], -every, None
    for cue in cues:
        if cue.start - stamped >= every:
            parts.append(f"[{format_time(int(stamped := cue.start), 0)}]")
        if cue.speaker and cue.speaker != speaker:
            parts.append(f"{cue.speaker}:")
        parts.append(cue.text)
        speaker = cue.speaker
    return " ".join(parts)


def _overlap(cue: Cue, frame: Frame) -> float:
    end = max(cue.end, cue.start + 0.01)
    return sum(max(0, min(end, last) - max(cue.start, first)) for first, last in frame.spans)


def _distance(cue: Cue, time: float) -> float:
    return max(0, cue.start - time, time - cue.end)


def _nearest(cues: list[list[Cue]], times: list[float]) -> list[list[Cue]]:
    """Let the frames take turns at keeping their nearest cue, until the room is used."""
    turns = [
        (turn, cue)
        for own, time in zip(cues, times, strict=True)
        for turn, cue in enumerate(sorted(own, key=partial(_distance, time=time)))
    ]
    kept, room = set(), _SUBTITLE_BYTES
    for _, cue in sorted(turns):
        kept.add(cue)
        if (room := room - size_of(cue.text) - 1) <= 0:
            break
    return [[cue for cue in own if cue in kept] for own in cues]
