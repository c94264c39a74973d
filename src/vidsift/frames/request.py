"""What a caller asks of one selection, checked before any video is opened."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, TypeAlias

from vidsift.errors import UsageError
from vidsift.times import parse_time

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
    first = 0.0 if start is None else parse_time(start)
    last = None if end is None else parse_time(end)
    if last is not None and last <= first:
        raise UsageError(f"end ({last:g} s) must come after start ({first:g} s)")
    if pick not in PICKS:
        raise UsageError(f"pick must be one of {', '.join(PICKS)}, not {pick!r}")
    side = None if max_side is None else _whole("max_side", max_side, 1 << 16)
    return Request(
        _whole("k", k, MAX_K), first, last, parse_candidates(candidates), pick, side, strict
    )


def parse_candidates(value: int | str | None) -> CandidateCount:
    if value is None:
        return None
    if value == "all":
        return "all"
    number = (
        int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 12 else value
    )
    return _whole('candidates, unless "all",', number, MAX_CANDIDATES)


def _whole(name: str, value: object, limit: int) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and 1 <= int(value) <= limit:
        return int(value)
    raise UsageError(f"{name} must be a whole number from 1 to {limit}, not {value!r}")
