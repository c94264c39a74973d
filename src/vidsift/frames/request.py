"""What a caller asks of one selection, checked before any video is opened."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from vidsift.errors import UsageError
from vidsift.system import whole_number
from vidsift.times import parse_stretch

MAX_K = 1024
MAX_CANDIDATES = 100_000
PICKS = ("stratified", "topk")

CandidateCount: TypeAlias = int | Literal["all"] | None


@dataclass(frozen=True)
class Request:
    k: int
    start: float
    end: float | None
    candidates: CandidateCount
    pick: str
    max_side: int | None
    strict: bool


def make_request(
    k: int = 4,
    *,
    start: float | str | None = None,
    end: float | str | None = None,
    candidates: int | str | None = None,
    pick: str = "stratified",
    max_side: int | None = None,
    strict: bool = False,
) -> Request:
    first, last = parse_stretch(start, end)
    if pick not in PICKS:
        raise UsageError(f"pick must be one of {', '.join(PICKS)}, not {pick!r}")
    side = None if max_side is None else whole_number("max_side", max_side, 1 << 16)
    return Request(
        whole_number("k", k, MAX_K), first, last, parse_candidates(candidates), pick, side, strict
    )


def parse_candidates(value: int | str | None) -> CandidateCount:
    if value is None:
        return None
    if value == "all":
        return "all"
    number = (
        int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 12 else value
    )
    return whole_number('candidates, unless "all",', number, MAX_CANDIDATES)
