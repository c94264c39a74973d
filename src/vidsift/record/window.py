"""A stretch of a record, for a reader who goes through a long video a part at a time."""

from __future__ import annotations

from dataclasses import replace

from vidsift.frames.every_scene import Scene, every_scene
from vidsift.progress import Progress
from vidsift.record.record import Record
from vidsift.video.reader import Video
from vidsift.video.span import Span, span_of


class Window(Record):
    """Its scenes are the whole video's, so every other job shares their frames and their text.

    A plain `Record` of a stretch walks only that stretch, and may find other frames.
    """

    def scenes(self, progress: Progress | None = None) -> list[Scene]:
        video, (first, last) = self.recording.video, self.span
        if video is None or first >= video.duration:
            return []

        def find(video: Video, piece: Span, progress: Progress) -> list[Scene]:
            is_needed = piece.start < last and first < piece.end
            return self._scenes_in(video, piece, progress) if is_needed else []

        within = []
        for scene in every_scene(video, span_of(video, 0, None), progress, find):
            spans = [(start, end) for start, end in scene.spans if start < last and first < end]
            if shown := tuple((max(start, first), min(end, last)) for start, end in spans):
                within.append(replace(scene, spans=shown))
        # Where none is left, the stretch's own walk says what is wrong with it.
        return sorted(within, key=lambda scene: scene.spans) or super().scenes(progress)
