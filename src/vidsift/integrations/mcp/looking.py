"""`select_frames` and `get_frames`: pictures, each with the subtitles of its moment."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from vidsift.errors import VideoError
from vidsift.frames.frame import Frame
from vidsift.frames.selection import Selection
from vidsift.integrations.mcp.jobs import Job
from vidsift.integrations.mcp.reply import Reply, about, shown, size_of
from vidsift.times import format_spans, format_time
from vidsift.video.pictures.picture import Picture
from vidsift.video.reader import Video
from vidsift.words.cue import Cue
from vidsift.words.transcriber import Transcriber

_SUBTITLE_BYTES = 12_000  # for all the frames of a reply
_SECONDS_AROUND = 5.0  # a frame that was asked for by its time


def show_selection(
    selection: Selection, source: str, transcriber: Transcriber, *, grid: bool, is_even: bool
) -> Reply:
    frames = selection.frames
    said, notes = _subtitles(transcriber, source, frames)
    if not is_even:
        said = [f", stands for {format_spans(f.spans)}{said[n]}" for n, f in enumerate(frames)]
    warnings = (
        warning.replace("raise --max-frames", "use start and end to see the others")
        for warning in selection.warnings
    )
    return [*shown(frames, said, grid=grid), about(selection.duration, [*warnings, *notes])]


def show_times(
    job: Job, source: str, times: list[float], side: int, transcriber: Transcriber, *, grid: bool
) -> Reply:
    frames: list[Frame] = []

    def keep(picture: Picture) -> None:
        around = max(0, picture.time - _SECONDS_AROUND), picture.time + _SECONDS_AROUND
        frames.append(Frame(picture.image(side), picture.time, None, (around,)))
        job.progress(len(frames), len(times))

    with Video(source) as video:
        if max(times) > video.duration:
            late, length = format_time(max(times)), format_time(video.duration)
            raise VideoError(f"{late} is past the video's end, {length}", "out_of_range")
        video.map(times, keep)
        duration, warnings = video.duration, video.warnings
    if not frames:
        raise VideoError("no frame at those times can be decoded", "damaged")
    frames.sort(key=lambda frame: frame.time)
    said, notes = _subtitles(transcriber, source, frames)
    return [*shown(frames, said, grid=grid), about(duration, [*warnings, *notes])]


def _subtitles(
    transcriber: Transcriber, source: str, frames: Sequence[Frame]
) -> tuple[list[str], list[str]]:
    """Return a text to follow each frame's time, and notes. No speech is recognised for it."""
    edges = [time for frame in frames for span in frame.spans for time in span]
    try:
        transcript = replace(transcriber, recognise=False).transcribe(
            source, start=min(edges), end=max(edges)
        )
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
    parts, stamped = [], -every
    for cue in cues:
        if cue.start - stamped >= every:
            parts.append(f"[{format_time(int(stamped := cue.start), 0)}]")
        parts.append(cue.text)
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
