"""Cut a long video into the windows that are captioned one by one."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Final, Literal, TypeAlias

from vidsift.choices import did_you_mean
from vidsift.errors import UsageError, VideoError
from vidsift.times import parse_time

if TYPE_CHECKING:
    from vidsift.video.reader import Video
    from vidsift.video.span import Span

SCENE: Final = "scene"
Every: TypeAlias = float | Literal["scene"]

MIN_WINDOW, MAX_WINDOWS = 0.1, 20_000
_UNITS = {"m": 60, "h": 3600}


def parse_window(every: float | str) -> Every:
    """Read `scene`, a time as `--start` does, or minutes or hours: `2m`, `1h`."""
    if every == SCENE:
        return SCENE
    if near := did_you_mean(every, [SCENE]):
        raise UsageError(f"--every takes a length or {SCENE}, not {every!r}{near}")
    if (
        isinstance(every, str)
        and every[-1:] in _UNITS
        and every[:-1].replace(".", "", 1).isdecimal()
    ):
        every = float(every[:-1]) * _UNITS[every[-1]]
    if (seconds := parse_time(every)) < MIN_WINDOW:
        raise UsageError(f"a window must last at least {MIN_WINDOW} s, not {seconds:g} s")
    return seconds


def windows_of(video: Video, span: Span, every: Every) -> list[tuple[float, float]]:
    if every == SCENE:
        return scene_windows(video, span)
    return cut_windows(span, every)


def scene_windows(video: Video, span: Span) -> list[tuple[float, float]]:
    """A scene that comes back gets a window each time, which begins at the very frame."""
    from vidsift.record.record import Record
    from vidsift.scenes.cuts import exact_cut
    from vidsift.video.span import Span

    with Record(video, *span) as record:
        scenes = record.scenes()
    cuts = {exact_cut(video, Span(*gap)) for scene in scenes for gap in scene.entrances}
    inside = sorted(cut for cut in cuts if span.start < cut < span.end)
    return list(pairwise([span.start, *inside, span.end]))


def cut_windows(span: Span, seconds: float) -> list[tuple[float, float]]:
    """A last window too short to read joins the one before it."""
    count = max(1, math.ceil((span.length - min(0.5, seconds / 4)) / seconds))
    if count > MAX_WINDOWS:
        raise VideoError(f"{count} windows are over the limit of {MAX_WINDOWS}", "too_large")
    starts = [span.start + number * seconds for number in range(count)]
    return list(zip(starts, [*starts[1:], span.end], strict=True))
