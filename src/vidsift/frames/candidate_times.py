"""Where to look: candidate times spread over the bins, taken where decoding is cheap."""

from __future__ import annotations

import math
from dataclasses import dataclass

from vidsift.errors import VideoError
from vidsift.frames.candidate_count import MAX_CANDIDATES, CandidateCount
from vidsift.video.reader import Video
from vidsift.video.span import Span

CANDIDATES_A_BIN = 3
MIN_CANDIDATES = 24
DENSE_RATE = 2  # PEEK's candidates a second

_STRIDE_PIXELS = 20_000_000  # the most to decode for one more candidate: 22 frames of 720p
_JUST = 0.001  # seconds; less than a frame, more than any rounding


@dataclass(frozen=True)
class CandidateTimes:
    times: list[float]
    bins: list[Span]


def spread_candidates(video: Video, span: Span, k: int, count: CandidateCount) -> CandidateTimes:
    if count == "all":
        return dense_candidates(span, k)
    slots = span.cut(max(k, count or k * max(CANDIDATES_A_BIN, math.ceil(MIN_CANDIDATES / k))))
    bins = _bins([slot.start for slot in slots], span, k)
    return CandidateTimes(cheap_times(video, slots, bins), bins)


def dense_candidates(span: Span, k: int) -> CandidateTimes:
    """Take the frames that FFmpeg's `fps=2` gives PEEK: the last before each 0.25 s + i / 2."""
    count = max(1, math.floor(span.length * DENSE_RATE + 0.5))
    if count > MAX_CANDIDATES:
        cause = f"{count} candidates are more than the limit of {MAX_CANDIDATES}"
        raise VideoError(f"{cause}: ask for a number of them, or a shorter stretch", "too_large")
    limits = [min(span.end, span.start + (i + 0.5) / DENSE_RATE) for i in range(count)]
    bins = _bins([span.start, *limits[:-1]], span, k) if count >= k else span.cut(k)
    return CandidateTimes([max(span.start, limit - _JUST) for limit in limits], bins)


def centres(span: Span, count: int) -> list[float]:
    return [slot.centre for slot in span.cut(count)]


def cheap_times(video: Video, slots: list[Span], bins: list[Span]) -> list[float]:
    """Choose a time in or before each slot, and always in the slot's bin.

    A keyframe in the slot is best, as it costs one frame. Any other frame costs all those since
    its keyframe, so it follows closely on the candidate before it.
    """
    if video.is_cheap(slots[-1].end - slots[0].start):
        return [slot.centre for slot in slots]
    stride = max(2 / video.rate, _STRIDE_PIXELS / (video.rate * video.pixels))
    times: list[float] = []
    remaining = iter(bins)
    current = None
    for slot in slots:
        while current is None or (slot.centre > current.end and current is not bins[-1]):
            current = next(remaining)
            # Frames on the way to the next bin are decoded in any case.
            decoded_from = math.inf if current is bins[-1] else video.keyframe_before(current.end)
        key = video.keyframe_before(slot.centre)
        if key < slot.start:
            key = video.keyframe_before(max(slot.centre, slot.end - _JUST))
        if key >= slot.start:
            times.append(key)
        elif key >= decoded_from:
            times.append(slot.centre)
        else:
            earliest = min(slot.centre, current.start + 1 / video.rate)
            after = max([key, *times[-1:]]) + min(stride, slot.length)
            times.append(min(slot.centre, max(earliest, after)))
    return times


def _bins(slot_starts: list[float], span: Span, k: int) -> list[Span]:
    """Give bin j of k the slots from floor(jT/k) up to floor((j+1)T/k), as PEEK does."""
    edges = [slot_starts[j * len(slot_starts) // k] for j in range(k)]
    return [Span(*pair) for pair in zip(edges, [*edges[1:], span.end], strict=True)]
