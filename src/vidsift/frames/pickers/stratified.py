"""PEEK's rule: the best candidate of each time bin."""

from __future__ import annotations

from vidsift.frames.picking import stratified
from vidsift.frames.scorers.base import Field, Scores


def pick(field: Field, scores: Scores) -> list[int]:
    return stratified(scores, field.k, field.bins, field.usable)
