"""The blind baseline: the exact frame at each bin's centre."""

from __future__ import annotations

from vidsift.frames.candidate_count import CandidateCount
from vidsift.frames.candidate_times import CandidateTimes, centres
from vidsift.frames.scorers.base import Options, Scorer
from vidsift.video.reader import Video
from vidsift.video.span import Span


class Uniform(Scorer):
    is_blind = True

    def spread_over_bins(
        self, video: Video, span: Span, k: int, count: CandidateCount
    ) -> CandidateTimes:
        return CandidateTimes(centres(span, k), span.cut(k))


def load(name: str, options: Options) -> Scorer:
    return Uniform()
