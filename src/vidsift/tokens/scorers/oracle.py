"""The oracle as a scorer. It runs the whole model first, so it shows a limit and saves nothing."""

from __future__ import annotations

from torch import Tensor

from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.oracle import Objective, oracle_maps
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens


class Oracle(TokenScorer):
    sees_answer = True

    def __init__(self, backbone: Backbone, kind: str) -> None:
        self._backbone, self.identity = backbone, kind

    def score(self, tokens: Tokens, block: int, objective: Objective) -> Tensor:
        return oracle_maps(self._backbone, tokens, objective, block)[0][self.identity]
