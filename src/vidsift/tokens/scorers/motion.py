"""The tokens whose pixels change most. It needs no training, so it serves any model."""

from __future__ import annotations

import numpy as np

from vidsift.likeness import averaged
from vidsift.tokens.arrays import Floats, Objective, as_float32, as_numpy
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens


class Motion(TokenScorer):
    identity = "motion"

    def score(self, tokens: Tokens, block: int, objective: Objective) -> Floats:
        pixels = as_float32(tokens.pixels)
        if pixels.shape[1] == 1:
            return np.zeros(tokens.places.shape, np.float32)
        change = as_numpy(abs(pixels[:, 1:] - pixels[:, :-1]).mean(axis=2))
        change = averaged(change, tokens.grid[1:])
        # The first frame has none before it, so it takes the second one's change.
        change = np.concatenate([change[:, :1], change], axis=1)
        return tokens.at_places(averaged(change, tokens.grid))


def load(name: str, backbone: Backbone, seed: int) -> Motion:
    return Motion()
