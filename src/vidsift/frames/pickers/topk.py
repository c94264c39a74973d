"""The k best candidates, wherever they lie."""

from __future__ import annotations

from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.picking import top_k


def pick(candidates: Candidates, scores: Scores) -> list[int]:
    return top_k(scores, candidates.k, candidates.usable)
