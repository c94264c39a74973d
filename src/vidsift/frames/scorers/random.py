"""A seeded random candidate from each bin."""

from __future__ import annotations

import zlib

import numpy as np

from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.scorers.base import Options, Scorer


class Random(Scorer):
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.identity = f"seed {seed}"

    def score(self, candidates: Candidates) -> Scores:
        # The times join the seed, or every video would be picked at the same places.
        generator = np.random.default_rng([self._seed, zlib.crc32(candidates.times.tobytes())])
        return generator.random(len(candidates.times))


def load(name: str, options: Options) -> Scorer:
    return Random(options.seed)
