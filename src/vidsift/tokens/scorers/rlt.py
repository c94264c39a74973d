"""The rule of Run-Length Tokenization (arXiv 2411.05222), as a baseline: a patch goes if it
repeats the one a step earlier. A share takes the place of its threshold. Its code for a run's
length needs a model that was tuned with it, and is left out."""

from __future__ import annotations

import numpy as np

from vidsift.likeness import averaged
from vidsift.tokens.arrays import Floats, Objective, as_float32, as_numpy
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens


class Rlt(TokenScorer):
    identity, keeps_first_step = "rlt", True

    def score(self, tokens: Tokens, block: int, objective: Objective) -> Floats:
        pixels, grid = as_float32(tokens.pixels), tokens.grid
        span = pixels.shape[1] // grid.steps
        # The end of each step is set against the start of the step before it.
        starts, ends = pixels[:, ::span][:, : grid.steps - 1], pixels[:, 2 * span - 1 :: span]
        change = as_numpy(abs(ends[:, : grid.steps - 1] - starts).mean(axis=2))
        first = np.full((len(pixels), 1, *grid[1:]), np.inf, np.float32)
        return tokens.at_places(np.concatenate([first, averaged(change, grid[1:])], axis=1))


def load(name: str, backbone: Backbone, seed: int) -> Rlt:
    return Rlt()
