"""What a selector is: something that scores candidates. Shared code decodes and picks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import UsageError
from vidsift.frames.candidate_count import CandidateCount
from vidsift.frames.candidate_times import CandidateTimes, spread_candidates
from vidsift.frames.candidates import Candidates, Scores
from vidsift.models.encoder import Encoder
from vidsift.models.runtimes import check_runtime
from vidsift.system import check_device
from vidsift.video.reader import Video
from vidsift.video.span import Span


@dataclass(frozen=True)
class Options:
    query: str | None = None
    query_model: str | None = None
    seed: int = 0
    device: str = "auto"
    runtime: str = "auto"  # of the model that reads the query

    def __post_init__(self) -> None:
        check_device(self.device)
        check_runtime(self.runtime)
        if not isinstance(self.seed, int) or self.seed < 0:
            raise UsageError(f"seed must be a whole number from 0, not {self.seed!r}")
        if self.query is not None and not self.query.strip():
            raise UsageError("the query is empty")


class Scorer:
    encoder: Encoder | None = None
    has_shipped_encoder = False  # then the embeddings that find the scenes serve it too
    is_query = False
    is_blind = False  # takes the planned frames whatever they show, and gives no scores
    runtime: str | None = None  # of its large model, if it has a choice
    # A selector that judges only whole sets has no scores, and brings the picker that does it.
    set_picker: Callable[[Candidates], tuple[list[int], Scores]] | None = None
    identity = ""  # besides its name, what decides its picks

    def spread_over_bins(
        self, video: Video, span: Span, k: int, count: CandidateCount
    ) -> CandidateTimes:
        return spread_candidates(video, span, k, count)

    def score(self, candidates: Candidates) -> Scores:
        """Return one finite score a candidate; higher is better."""
        return np.zeros(len(candidates.times))


def unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / length.clip(min=1e-12), np.float32)
