"""The baseline that most methods lose to."""

from __future__ import annotations

import zlib

import numpy as np

from vidsift.tokens.arrays import Floats, Objective, as_numpy
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens


class Random(TokenScorer):
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.identity = f"random {seed}"

    def score(self, tokens: Tokens, block: int, objective: Objective) -> Floats:
        # The pixels join the seed, so a clip's draw is its own and depends on no other clip.
        samples = as_numpy(tokens.pixels[..., ::16, ::16])
        seeds = ([self._seed, zlib.crc32(sample.tobytes())] for sample in samples)
        draws = [np.random.default_rng(seed).random(tokens.count, np.float32) for seed in seeds]
        return np.stack(draws)


def load(name: str, backbone: Backbone, seed: int) -> Random:
    return Random(seed)
