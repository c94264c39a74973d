"""Where to look: candidate times spread over the bins, taken where decoding is cheap."""

from __future__ import annotations

import math
from dataclasses import dataclass

from vidsift.errors import VideoError
from vidsift.frames.candidate_count import MAX_CANDIDATES, CandidateCount
from vidsift.scenes.effort import JUST, Costs
from vidsift.video.reader import Video
from vidsift.video.span import Span

CANDIDATES_A_BIN = 3
MIN_CANDIDATES = 24
DENSE_RATE = 2  # PEEK's candidates a second


@dataclass(frozen=True)
class CandidateTimes:
    times: list[float]
    bins: list[Span]


def spread_candidates(video: Video, span: Span, k: int, count: CandidateCount) -> CandidateTimes:
    if count == "all":
        return dense_candidates(span, k)
    slots = span.cut(max(k, count or k * max(CANDIDATES_A_BIN, math.ceil(MIN_CANDIDATES / k))))
    bins = _bins([slot.start for slot in slots], span, k)
    return CandidateTimes(Costs(video, span).cheap_times(slots, bins), bins)


def dense_candidates(span: Span, k: int) -> CandidateTimes:
    """Take the frames that FFmpeg's `fps=2` gives PEEK: the last before each 0.25 s + i / 2."""
    count = max(1, math.floor(span.length * DENSE_RATE + 0.5))
    if count > MAX_CANDIDATES:
        cause = f"{count} candidates are more than the limit of {MAX_CANDIDATES}"
        raise VideoError(f"{cause}: ask for a number of them, or a shorter stretch", "too_large")
    limits = [min(span.end, span.start + (i + 0.5) / DENSE_RATE) for i in range(count)]
    bins = _bins([span.start, *limits[:-1]], span, k) if count >= k else span.cut(k)
    return CandidateTimes([max(span.start, limit - JUST) for limit in limits], bins)


def centres(span: Span, count: int) -> list[float]:
    return [slot.centre for slot in span.cut(count)]


def _bins(slot_starts: list[float], span: Span, k: int) -> list[Span]:
    """Give bin j of k the slots from floor(jT/k) up to floor((j+1)T/k), as PEEK does."""
    edges = [slot_starts[j * len(slot_starts) // k] for j in range(k)]
    return [Span(*pair) for pair in zip(edges, [*edges[1:], span.end], strict=True)]
