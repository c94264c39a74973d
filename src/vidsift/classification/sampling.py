"""Which frames a model sees of a video."""

from __future__ import annotations

from dataclasses import dataclass

from vidsift.video.span import Span


@dataclass(frozen=True)
class Sampling:
    """With neither a stride nor a rate, the frames are spread over the whole video."""

    frames: int
    stride: int | None = None  # in the video's own frames
    rate: float | None = None  # frames a second

    def times(
        self, span: Span, video_rate: float, stretches: int
    ) -> tuple[list[list[float]], str | None]:
        """Return each stretch's times, and a warning if the video is shorter than a stretch."""
        step = self.stride / video_rate if self.stride else 1 / self.rate if self.rate else None
        if step and (slack := span.length - self.frames * step) >= -1e-6:
            shares = [0.5] if stretches == 1 else [n / (stretches - 1) for n in range(stretches)]
            starts = [span.start + share * max(0.0, slack) + 0.5 / video_rate for share in shares]
            return [[start + i * step for i in range(self.frames)] for start in starts], None
        slots = span.cut(self.frames * stretches)
        times = [[slot.centre for slot in slots[n::stretches]] for n in range(stretches)]
        if step:
            length = f"the {self.frames * step:.2f} s that the model sees"
            return (
                times,
                f"the clip is shorter than {length}, so its frames are spread over all of it",
            )
        if span.length * video_rate < self.frames - 0.5:
            return (
                times,
                f"the clip has fewer than the model's {self.frames} frames, so some repeat",
            )
        return times, None
