"""The k best candidates, wherever they lie."""

from __future__ import annotations

from vidsift.frames.picking import top_k
from vidsift.frames.scorers.base import Field, Scores


def pick(field: Field, scores: Scores) -> list[int]:
    return top_k(scores, field.k, field.usable)
