"""One video's record: its outline, thumbnails, text, speech and embeddings."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any, Self, TypeVar

from vidsift.cache import Parts
from vidsift.errors import VideoError
from vidsift.frames.every_scene import METHOD, Scene, every_scene, scenes_in
from vidsift.frames.moments import FRAMES_AT_ONCE
from vidsift.progress import Progress
from vidsift.record.frame_parts import THUMBNAIL, FramePart, picture_part, text_part
from vidsift.times import format_time
from vidsift.video.pictures.picture import Picture
from vidsift.video.reader import Video
from vidsift.video.recording import Recording
from vidsift.video.sources.source import VideoInput
from vidsift.video.span import Span, span_of
from vidsift.words.cue import Cue
from vidsift.words.printed.box import TextBox
from vidsift.words.transcriber import Transcriber
from vidsift.words.transcript import Transcript

T = TypeVar("T")

_PIXELS_AT_ONCE = 20_000_000  # of decoded frames, which is two in 4K


class Record:
    """What is known of a video, or of the stretch from `start` to `end`.

    A part is computed when it is first asked for, and stored a little at a time under the video's
    content, its method and its settings. Nothing else decides its value. A sound file has no
    scenes.

    With `stored_only` nothing is computed. Each part then gives what has been stored so far, and
    `has_gaps` tells whether any was incomplete.
    """

    def __init__(
        self,
        video: VideoInput | Video,
        start: float = 0.0,
        end: float | None = None,
        *,
        stored_only: bool = False,
    ) -> None:
        self.recording = Recording(video)
        self.name, self.duration = self.recording.name, self.recording.duration
        self.start, self.end, self.stored_only, self.has_gaps = start, end, stored_only, False
        self._scenes: list[Scene] | None = None
        self._warnings = list(self.recording.warnings)
        if start >= self.duration:
            self.close()
            late, length = format_time(start), format_time(self.duration)
            cause = f"the start, {late}, is past the video's end, {length}"
            raise VideoError(cause, "out_of_range")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.recording.__exit__()

    @property
    def span(self) -> Span:
        return Span(self.start, min(self.duration, self.end or math.inf))

    @property
    def warnings(self) -> list[str]:
        """The damage that shows on opening the file, and that the walk met."""
        return list(dict.fromkeys(self._warnings))

    @cached_property
    def parts(self) -> Parts:
        return Parts(self.recording.content_id)

    def scenes(self, progress: Progress | None = None) -> list[Scene]:
        """Return them in the order in which they first appear."""
        video = self.recording.video
        if video is None or self.start >= video.duration:
            return []
        if self._scenes is None:
            span = span_of(video, self.start, self.end)
            self._scenes = every_scene(video, span, progress, self._scenes_in)
        if not self._scenes and not self.stored_only:
            kind = "damaged" if self._warnings else "no_frames"
            raise VideoError("no frame of the video can be decoded", kind)
        return self._scenes

    def speech(
        self,
        transcriber: Transcriber,
        progress: Progress | None = None,
        on_cue: Callable[[Cue], None] | None = None,
    ) -> Transcript:
        """The transcriber stores what it hears in `parts`. Subtitles are read anew each time."""
        if self.stored_only:
            found, heard_until = transcriber.stored(self.recording, start=self.start, end=self.end)
            self.has_gaps |= heard_until is not None
            return found
        return transcriber.transcribe(
            self.recording, start=self.start, end=self.end, progress=progress, on_cue=on_cue
        )

    def text(
        self, times: Collection[float], progress: Progress | None = None
    ) -> dict[float, list[TextBox]]:
        """Return every box that was read in the frames of these true times."""
        return self.of_frames(text_part(), times, progress)

    def of_frames(
        self, part: FramePart[T], times: Collection[float], progress: Progress | None = None
    ) -> dict[float, T]:
        (found,) = self.of_frames_together({part: times}, progress)
        return found

    def of_frames_together(
        self, wanted: Mapping[FramePart[Any], Collection[float]], progress: Progress | None = None
    ) -> list[dict[float, Any]]:
        """Return each part by its frames' true times. A frame is decoded once for all of them."""
        found = {
            part: self.parts.get_arrays({time: (*part.key, time) for time in times})
            for part, times in wanted.items()
        }
        missing = {part: set(times) - found[part].keys() for part, times in wanted.items()}
        pending, video = sorted(set().union(*missing.values())), self.recording.video
        if self.stored_only:
            self.has_gaps |= bool(pending)
        elif video:
            # Beside decoding, a thumbnail is free, and it spares a later job from decoding again.
            missing[THUMBNAIL] = set(pending)
            # So is the picture for the notes, of a frame that is read at its full size.
            read = (times for part, times in missing.items() if part.side is None)
            missing[picture_part(None)] = set().union(*read)
            at_once = max(1, min(FRAMES_AT_ONCE, _PIXELS_AT_ONCE // video.pixels))
            for first in range(0, len(pending), at_once):
                if progress:
                    progress(first, len(pending))
                for part, new in self._compute(video, pending[first : first + at_once], missing):
                    found.get(part, {}).update(new)
        return [
            {time: part.unpack(found[part][time]) for time in times if time in found[part]}
            for part, times in wanted.items()
        ]

    def _compute(
        self, video: Video, times: list[float], missing: Mapping[FramePart[Any], set[float]]
    ) -> list[tuple[FramePart[Any], dict[float, Any]]]:
        def images_of(picture: Picture) -> dict[FramePart[Any], Any]:
            parts = (part for part in missing if picture.time in missing[part])
            return {part: picture.image(part.side) for part in parts}

        frames = dict(zip(times, video.map_again(times, images_of), strict=True))
        computed = []
        for part in missing:
            if images := {time: own[part] for time, own in frames.items() if part in own}:
                arrays = part.compute(list(images.values()))
                computed.append((part, dict(zip(images, arrays, strict=True))))
        self.parts.put_arrays(
            ((*part.key, time), array) for part, new in computed for time, array in new.items()
        )
        return computed

    def _scenes_in(self, video: Video, piece: Span, progress: Progress) -> list[Scene]:
        def walk() -> dict[str, Any]:
            scenes = scenes_in(video, piece, progress)
            return {"scenes": list(map(asdict, scenes)), "warnings": video.warnings}

        look_up = self.parts.get if self.stored_only else partial(self.parts.remember, walk)
        if (stored := look_up("outline", METHOD, *map(float, piece))) is None:
            self.has_gaps = True
            return []
        self._warnings += stored["warnings"]
        return list(map(Scene.from_dict, stored["scenes"]))
