"""What every format is read as."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

# A time as people type it, such as `00:0:05`, `1:05,5` or `00:00:05:500`.
TIME = r"-?\d{1,4}(?: ?: ?\d{1,4}){1,3}(?: ?[.,;] ?\d{1,9})?"
_DOTTED = re.compile(r"(\d+)\.(\d\d)\.(\d\d[.,]\d+)")


class Subtitle(NamedTuple):
    """What is on the screen for a while, as plain lines."""

    start: float
    end: float
    lines: tuple[str, ...]
    speaker: str | None = None


@dataclass
class Parsed:
    subtitles: list[Subtitle] = field(default_factory=list)
    bad_lines: list[int] = field(default_factory=list)  # those whose times cannot be read
    has_times: bool = False  # whether any start could be read

    def times(self, start: float | None, end: float | None, line: int) -> tuple[float, float]:
        """Make up for times that cannot be read, so that the cue follows the one before it."""
        self.has_times |= start is not None
        if start is None or end is None:
            self.bad_lines.append(line)
        if start is None:
            start = max(self.subtitles[-1][:2]) if self.subtitles else 0.0
        return start, start if end is None else end


def typed_seconds(time: str) -> float | None:
    time = _DOTTED.sub(r"\1:\2:\3", time.strip())
    if not re.fullmatch(rf"{TIME}|\d{{1,6}}[.,]\d{{1,9}}", time):
        return None
    clock, _, fraction = re.sub("[,;]", ".", time.replace(" ", "")).partition(".")
    parts = clock.removeprefix("-").split(":")
    if len(parts) == 4:  # 00:00:05:500
        fraction = parts.pop()
    whole: int = sum(int(part) * 60**power for power, part in enumerate(reversed(parts)))
    return (-1 if time.startswith("-") else 1) * (whole + float(f"0.{fraction}"))
