"""What a caller asks of one selection, checked before any video is opened."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final, Literal

from vidsift.choices import did_you_mean
from vidsift.errors import UsageError
from vidsift.frames.candidate_count import CandidateCount, parse_candidates
from vidsift.frames.pickers import COVER, PICKERS
from vidsift.system import whole_number
from vidsift.times import parse_stretch

MAX_K = 1024
AUTO: Final = "auto"
MAX_FRAMES = 100  # the default cap of `k="auto"`


@dataclass(frozen=True)
class Request:
    k: int | Literal["auto"]
    start: float
    end: float | None
    candidates: CandidateCount
    pick: str | None  # None leaves it to the selector
    max_side: int | None
    strict: bool
    max_frames: int | None = None  # only with `k="auto"`
    count_frames: bool = False
    stages: bool = False  # only with `k="auto"`
    explain: bool = False

    @property
    def most_frames(self) -> int:
        return self.max_frames or MAX_FRAMES if self.k == AUTO else self.k


def make_request(
    k: int | str = 4,
    *,
    start: float | str | None = None,
    end: float | str | None = None,
    candidates: int | str | None = None,
    pick: str | None = None,
    max_side: int | None = None,
    strict: bool = False,
    max_frames: int | None = None,
    count_frames: bool = False,
    stages: bool = False,
) -> Request:
    first, last = parse_stretch(start, end)
    if pick is not None and pick not in PICKERS:
        raise UsageError(f"pick must be one of {', '.join(PICKERS)}, not {pick!r}")
    side = None if max_side is None else whole_number("max_side", max_side, 1 << 16)
    count = parse_candidates(candidates)
    if k != AUTO:
        if max_frames is not None:
            raise UsageError("a limit on the frames needs -k auto, as any other k is its own limit")
        if stages:
            raise UsageError("--stages needs -k auto: any other k gives its spare frames to stages")
        if isinstance(k, str) and (hint := did_you_mean(k, [AUTO])):
            raise UsageError(f'k is a number or "auto", not {k!r}{hint}')
        k = whole_number('k, unless "auto",', k, MAX_K)
        return Request(k, first, last, count, pick, side, strict, None, count_frames)
    if pick is not None and not PICKERS[pick].by_scene:
        raise UsageError(f"-k auto counts scenes, which --pick {pick} does not look for")
    most = whole_number("max_frames", MAX_FRAMES if max_frames is None else max_frames, MAX_K)
    return Request(
        AUTO, first, last, count, pick or COVER, side, strict, most, count_frames, stages
    )
