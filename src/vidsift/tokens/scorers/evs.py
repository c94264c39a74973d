"""The rule of Efficient Video Sampling (arXiv 2510.14624), as a baseline. It scores after the
vision tower, so only the language model saves work."""

from __future__ import annotations

import math

from torch import Tensor
from torch.nn import functional

from vidsift.tokens.names import EVS
from vidsift.tokens.oracle import Objective
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens


class Evs(TokenScorer):
    identity, block = EVS, 1
    keeps_first_step = True

    def score(self, tokens: Tokens, block: int, objective: Objective) -> Tensor:
        seen, area = tokens.values.float(), tokens.grid.area
        change = 1 - functional.cosine_similarity(seen[:, area:], seen[:, :-area], dim=-1)
        return functional.pad(change, (area, 0), value=math.inf)
