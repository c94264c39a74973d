"""How many candidates a caller asks for."""

from __future__ import annotations

from typing import Literal, TypeAlias

from vidsift.system import whole_number

MAX_CANDIDATES = 100_000

CandidateCount: TypeAlias = int | Literal["all"] | None


def parse_candidates(value: int | str | None) -> CandidateCount:
    if value is None:
        return None
    if value == "all":
        return "all"
    return whole_number('candidates, unless "all",', parse_count(value), MAX_CANDIDATES)


def parse_count(value: int | str) -> int | str:
    """Read a typed whole number, and leave any other word as it is."""
    try:
        return int(value) if isinstance(value, str) else value
    except ValueError:
        return value
