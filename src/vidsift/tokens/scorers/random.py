"""The baseline that most methods lose to."""

from __future__ import annotations

import zlib

import numpy as np
import torch
from torch import Tensor

from vidsift.tokens.oracle import Objective
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens


class Random(TokenScorer):
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.identity = f"random {seed}"

    def score(self, tokens: Tokens, block: int, objective: Objective) -> Tensor:
        # The pixels join the seed, so a clip's draw is its own and depends on no other clip.
        samples = tokens.pixels[..., ::16, ::16].detach().float().cpu().contiguous().numpy()
        seeds = ([self._seed, zlib.crc32(sample.tobytes())] for sample in samples)
        draws = [np.random.default_rng(seed).random(tokens.count, np.float32) for seed in seeds]
        return torch.from_numpy(np.stack(draws)).to(tokens.places.device)
