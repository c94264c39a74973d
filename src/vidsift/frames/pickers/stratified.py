"""PEEK's rule: the best candidate of each time bin."""

from __future__ import annotations

from vidsift.frames.picking import stratified
from vidsift.frames.scorers.base import Candidates, Scores


def pick(candidates: Candidates, scores: Scores) -> list[int]:
    return stratified(scores, candidates.k, candidates.bins, candidates.usable)
