"""A scorer only scores. Shared code drops the tokens."""

from __future__ import annotations

from abc import ABC, abstractmethod

from vidsift.tokens.aids import Aids
from vidsift.tokens.arrays import Floats, Objective
from vidsift.tokens.sequence import Tokens


class TokenScorer(ABC):
    identity: str  # what decides its scores, wherever its files are
    sees_answer = False
    keeps_first_step = False  # even where that takes more than the share
    block: int | None = None  # the only block before which it can score
    aids: Aids | None = None  # those that it was trained with, if it was trained

    @abstractmethod
    def score(self, tokens: Tokens, block: int, objective: Objective) -> Floats:
        """Return (clips, tokens) for the tokens as they are before `block`; higher stays."""
