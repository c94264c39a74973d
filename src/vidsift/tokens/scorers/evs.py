"""The rule of Efficient Video Sampling (arXiv 2510.14624), as a baseline. It scores after the
vision tower, so only the language model saves work."""

from __future__ import annotations

import numpy as np

from vidsift.tokens.arrays import Floats, Objective, as_numpy, cosine
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens


class Evs(TokenScorer):
    identity, block = "evs", 1
    keeps_first_step = True

    def score(self, tokens: Tokens, block: int, objective: Objective) -> Floats:
        seen, area = as_numpy(tokens.values), tokens.grid.area
        change = 1 - cosine(seen[:, area:], seen[:, :-area])
        return np.pad(change, ((0, 0), (area, 0)), constant_values=np.inf)


def load(name: str, backbone: Backbone, seed: int) -> Evs:
    return Evs()
