"""The k best candidates, wherever they lie."""

from __future__ import annotations

from vidsift.frames.picking import top_k
from vidsift.frames.scorers.base import Candidates, Scores


def pick(candidates: Candidates, scores: Scores) -> list[int]:
    return top_k(scores, candidates.k, candidates.usable)
