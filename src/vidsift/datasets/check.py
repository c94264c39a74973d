"""Open a data set's videos, and move the clips that they cannot give to its problems."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from vidsift.datasets.records import Clip, Dataset, Problem
from vidsift.errors import VideoError
from vidsift.urls import public_name
from vidsift.video.reader import Video

_END_SLACK = 1.0  # seconds; lists round their times, and count the sound's length


def check_videos(dataset: Dataset, progress: Callable[[int, int], None]) -> Dataset:
    names = list(dict.fromkeys(clip.video for clip in dataset.clips))
    lengths: dict[str, float | VideoError] = {}
    notes = list(dataset.notes)
    for done, name in enumerate(names, 1):
        try:
            with Video(name) as video:
                lengths[name] = video.duration
                notes += [f"{video.name}: {warning}" for warning in video.warnings]
        except VideoError as error:
            lengths[name] = error
        progress(done, len(names))

    clips, problems = [], list(dataset.problems)
    for clip in dataset.clips:
        length = lengths[clip.video]
        if isinstance(length, VideoError):
            problems.append(video_problem(clip, length))
        elif (clip.start or 0) >= length:
            cause = f"the segment starts at {clip.start:g} s, but the video ends at {length:g} s"
            problems.append(video_problem(clip, VideoError(cause, "out_of_range")))
        else:
            clips.append(clip)
            if (clip.end or 0) > length + _END_SLACK:
                name = public_name(clip.video)
                cause = f"the segment ends at {clip.end:g} s, but {name} at {length:g} s"
                notes.append(f"line {clip.line}: {cause}; the part that exists is used")
    problems.sort(key=lambda problem: problem.line or 0)
    return replace(dataset, clips=tuple(clips), problems=tuple(problems), notes=tuple(notes))


def video_problem(clip: Clip, error: VideoError) -> Problem:
    kind = "bad_segment" if error.kind == "out_of_range" else "unreadable_video"
    return Problem(kind, f"{public_name(clip.video)}: {error.message}", clip.line)
