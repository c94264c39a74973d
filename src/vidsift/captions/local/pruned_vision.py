"""What a local model sees of its frames: choose the groups, run the tower, cut the prompt."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from vidsift.captions.answer import KeptTokens, Ranking, Remember
from vidsift.captions.local.prompts import Prompt, cut_prompt
from vidsift.captions.pruning import Pruning
from vidsift.tokens.names import FEWER_FRAMES
from vidsift.tokens.pruner import Pruner
from vidsift.tokens.towers.torch_base import TorchTower

_PRUNERS = 16


class Sight:
    def __init__(self, tower: TorchTower, identity: str) -> None:
        self.tower, self._identity = tower, identity
        self._pruner = lru_cache(_PRUNERS)(lambda scorer, seed, _: Pruner(tower, scorer, seed=seed))

    def pruner(self, pruning: Pruning) -> Pruner:
        pruning = pruning if pruning.drops else Pruning(scorer=FEWER_FRAMES)
        return self._pruner(pruning.scorer, pruning.seed, pruning.files)  # files may change

    def prompt(
        self,
        inputs: Mapping[str, Tensor],
        frames: int,
        pruner: Pruner,
        keep: float,
        remember: Remember | None = None,
        ranking: Ranking = (),
    ) -> tuple[Prompt, KeptTokens]:
        """`inputs` are the processor's for one prompt."""
        tower = self.tower
        pixels = tower.pixels_in(inputs, frames)
        with tower.remembering(remember and partial(self._recall, remember)):
            chosen = pruner.choose(pixels, keep, ranking=ranking)
            tokens = tower.run(chosen, pruner.block, tower.depth)
        whole = tower.grid_of(pixels)
        seen = KeptTokens(
            tokens.places.size, len(pixels) * whole.size, pruner.name, tokens.mask()[-1]
        )
        return cut_prompt(tower, inputs["input_ids"][0], whole, tokens), seen

    def _recall(self, remember: Remember, pixels: Tensor, see: Callable[[], Tensor]) -> Tensor:
        content = hashlib.sha256(pixels.float().cpu().numpy().tobytes()).hexdigest()[:32]
        key = f"tower {self._identity} {pixels.dtype} {content}"
        return torch.tensor(remember(key, lambda: np.asarray(see().float().cpu()))).to(pixels)
