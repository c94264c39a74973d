"""A caption with the frames that it came from, and a long video's captions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from vidsift.captions.answer import KeptTokens
from vidsift.errors import UsageError, VidsiftError
from vidsift.frames.frame import Frame
from vidsift.frames.selection import Selection
from vidsift.times import format_time
from vidsift.words.cue import Cue
from vidsift.words.subtitle_writer import to_srt, to_vtt

if TYPE_CHECKING:
    from PIL import Image


@dataclass(frozen=True)
class Caption:
    text: str
    selection: Selection = field(repr=False)
    model: str
    prompt: str
    timings: dict[str, float]  # seconds: load, select and caption
    warnings: tuple[str, ...]
    seen: KeptTokens | None = None  # with `keep` below 1
    runtime: str | None = None  # `onnx` or `torch`, and None behind a server

    @property
    def frames(self) -> tuple[Frame, ...]:
        return self.selection.frames

    @property
    def start(self) -> float:
        return self.selection.start

    @property
    def end(self) -> float:
        return self.selection.end

    def token_picture(self) -> Image.Image:
        """Draw the frames with their dropped tokens whitened."""
        if not (seen := self.seen):
            raise UsageError("no token was dropped: see keep")
        from vidsift.tokens.picture import draw_kept

        _, rows, columns = seen.mask.shape  # a smaller picture shows only here
        title = f"{seen.tokens_kept} of {seen.tokens} tokens kept, on a grid of {columns} by {rows}"
        return draw_kept(self.selection.images, seen.mask, title)

    def to_dict(self) -> dict[str, Any]:
        """Return the record that `vidsift caption --json` prints."""
        return (
            {"source": self.selection.source, "caption": self.text}
            | self.selection.to_dict()
            | {"warnings": list(self.warnings), "model": self.model, "prompt": self.prompt}
            | ({"runtime": self.runtime} if self.runtime else {})
            | {"timings": self.timings}
            | _token_counts([self])
        )


@dataclass(frozen=True)
class MissingWindow:
    """The model gave no answer about it. Asking again may help."""

    start: float
    end: float
    error: VidsiftError

    @property
    def warning(self) -> str:
        return f"no caption at {format_time(self.start)}: {self.error.message}"

    def to_dict(self) -> dict[str, Any]:
        error = {"kind": self.error.kind, "message": self.error.message}
        return {"start": round(self.start, 6), "end": round(self.end, 6), "error": error}


@dataclass(frozen=True)
class Captions:
    """A caption for each window of a video."""

    windows: tuple[Caption, ...]
    warnings: tuple[str, ...]
    missing: tuple[MissingWindow, ...] = ()  # each has a warning too

    @property
    def text(self) -> str:
        return " ".join(window.text for window in self.windows)

    @property
    def frames(self) -> tuple[Frame, ...]:
        return tuple(frame for window in self.windows for frame in window.frames)

    @property
    def timings(self) -> dict[str, float]:
        stages = self.windows[0].timings
        return {name: round(sum(w.timings[name] for w in self.windows), 3) for name in stages}

    def to_vtt(self) -> str:
        return to_vtt(self._cues(), descriptions=True)

    def to_srt(self) -> str:
        return to_srt(self._cues(), descriptions=True)

    def to_dict(self) -> dict[str, Any]:
        records = [window.to_dict() for window in self.windows]
        windows = [
            {
                "start": round(w.start, 6),
                "end": round(w.end, 6),
                "caption": w.text,
                "frames": r["frames"],
            }
            for w, r in zip(self.windows, records, strict=True)
        ]
        missing, told = [w.to_dict() for w in self.missing], {w.warning for w in self.missing}
        return (
            records[0]
            | {
                "caption": self.text,
                "frames": [frame for record in records for frame in record["frames"]],
                "warnings": [warning for warning in self.warnings if warning not in told],
                "candidates": sum(record["candidates"] for record in records),
                "timings": self.timings,
                "windows": windows,
            }
            | _token_counts(self.windows)
            | ({"missing_windows": missing} if missing else {})
        )

    def _cues(self) -> list[Cue]:
        return [Cue(window.start, window.end, window.text) for window in self.windows]


def _token_counts(captions: Sequence[Caption]) -> dict[str, Any]:
    if not (seen := [caption.seen for caption in captions if caption.seen]):
        return {}
    kept, tokens = sum(each.tokens_kept for each in seen), sum(each.tokens for each in seen)
    return {"tokens_kept": kept, "tokens": tokens, "scorer": seen[0].scorer}
