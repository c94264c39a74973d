"""The tokens whose pixels change most. It needs no training, so it serves any checkpoint."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from vidsift.tokens.oracle import Objective
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens


class Motion(TokenScorer):
    identity = "motion"

    def score(self, tokens: Tokens, block: int, objective: Objective) -> Tensor:
        pixels = tokens.pixels.detach().float()
        if pixels.shape[1] == 1:
            pixels = pixels.expand(-1, 2, -1, -1, -1)
        change = (pixels[:, 1:] - pixels[:, :-1]).abs_().mean(dim=2)
        change = torch.cat([change[:, :1], change], dim=1)  # the first frame has none before it
        by_token = functional.adaptive_avg_pool3d(change[:, None].cpu(), tokens.grid).flatten(1)
        return by_token.to(tokens.places.device).gather(1, tokens.places)
