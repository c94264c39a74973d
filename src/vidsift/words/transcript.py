"""What is said in a video, as timed cues."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, TypeAlias

from vidsift.words import subtitle_writer
from vidsift.words.cue import WHOLE, Cue
from vidsift.words.subtitle_marks import Coverage

Origin: TypeAlias = Literal["subtitle_file", "subtitle_track", "recognised", "none"]

__all__ = ["Cue", "Origin", "Transcript"]


@dataclass(frozen=True)
class Transcript:
    """`origin_name` is the subtitle file, the track's number or the model, as `origin` says."""

    source: str
    cues: tuple[Cue, ...] = ()
    language: str | None = None
    origin: Origin = "none"
    origin_name: str | None = None
    warnings: tuple[str, ...] = ()
    needs_extra: bool = False  # there is sound, but no subtitles and no recogniser
    stretch: tuple[float, float | None] = WHOLE  # the part of the video that the cues cover

    @property
    def text(self) -> str:
        return " ".join(cue.text for cue in self.cues)

    @property
    def summary(self) -> str:
        """Say in a few words where the cues came from."""
        count = f"{len(self.cues)} cue{'s' * (len(self.cues) != 1)}"
        count += f" ({self.language})" if self.language else ""
        return {
            "subtitle_file": f"{count} from {self.origin_name}",
            "subtitle_track": f"{count} from subtitle track {self.origin_name}",
            "recognised": f"{count} recognised by {self.origin_name}",
            "none": "no subtitles, and no sound was heard",
        }[self.origin]

    def between(self, start: float, end: float | None) -> Transcript:
        """Keep the cues that overlap the stretch, each of them whole."""
        cues = tuple(cue for cue in self.cues if cue.overlaps(start, end))
        ends = [each for each in (end, self.stretch[1]) if each is not None]
        stretch = max(start, self.stretch[0]), min(ends, default=None)
        return replace(self, cues=cues, stretch=stretch)

    @property
    def _coverage(self) -> Coverage:
        return Coverage(*self.stretch, self.language)

    def to_vtt(self) -> str:
        return subtitle_writer.to_vtt(self.cues, coverage=self._coverage)

    def to_srt(self) -> str:
        return subtitle_writer.to_srt(self.cues, coverage=self._coverage)

    def to_text(self) -> str:
        """One cue a line, without times."""
        return "".join(f"{cue.line}\n" for cue in self.cues)

    def formatted(self, kind: str) -> str:
        return {"vtt": self.to_vtt, "srt": self.to_srt, "text": self.to_text}[kind]()

    def to_dict(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "language": self.language,
            "origin": self.origin,
            "origin_name": self.origin_name,
            "cues": [asdict(cue) for cue in self.cues],
            "warnings": list(self.warnings),
        } | ({} if self.stretch == WHOLE else {"stretch": list(self.stretch)})

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Transcript:
        return cls(
            record["source"],
            tuple(Cue(**cue) for cue in record["cues"]),
            record["language"],
            record["origin"],
            record["origin_name"],
            tuple(record["warnings"]),
            stretch=tuple(record.get("stretch", WHOLE)),
        )
