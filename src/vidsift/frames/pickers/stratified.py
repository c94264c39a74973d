"""PEEK's rule: the best candidate of each time bin."""

from __future__ import annotations

from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.picking import stratified


def pick(candidates: Candidates, scores: Scores) -> list[int]:
    return stratified(scores, candidates.k, candidates.bins, candidates.usable)
