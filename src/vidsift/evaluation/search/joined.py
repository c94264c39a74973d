"""Join clips into one video, in which the place of each is known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from vidsift.datasets.records import Clip
from vidsift.errors import DatasetError, VideoError
from vidsift.video.pictures.picture import fit
from vidsift.video.reader import Video
from vidsift.video.span import span_of
from vidsift.video.writing.writer import VideoWriter

_MAX_SIDE = 640
_FRAMES_AT_ONCE = 64


@dataclass(frozen=True)
class Joined:
    path: Path
    clips: list[Clip]
    starts: list[float]  # of each clip in the joined video
    problems: list[str]  # why clips were left out

    def clip_at(self, time: float) -> int:
        return int(np.searchsorted(self.starts, time + 1e-4, side="right")) - 1


def join_clips(clips: Sequence[Clip], path: Path) -> Joined:
    """The video has the shape of the first clip, and every frame keeps its own timing."""
    joined, writer, offset = Joined(path, [], [], []), None, 0.0
    with av.open(str(path), "w", format="mp4") as container:
        for clip in clips:
            try:
                with Video(clip.video) as video:
                    span = span_of(video, clip.start or 0, clip.end)
                    times = video.frame_times(*span)
                    size = fit(video.size, _MAX_SIDE)
                    writer = writer or VideoWriter(container, size, video.rate)
                    joined.clips.append(clip)
                    joined.starts.append(start := offset)
                    offset += span.length
                    for first in range(0, len(times), _FRAMES_AT_ONCE):
                        some = times[first : first + _FRAMES_AT_ONCE]
                        for time, image in video.map(some, lambda p: (p.time, p.image(_MAX_SIDE))):
                            writer.add(image, start + max(0.0, time - times[0]))
            except VideoError as error:
                joined.problems.append(f"{clip.video}: {error.message}")
        if writer is None:
            raise DatasetError(f"no clip can be read: {joined.problems[0]}")
        writer.finish()
    return joined
