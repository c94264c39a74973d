"""Training examples for a token selector: a clip's oracle maps, and its tokens on demand."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidsift.datasets.records import Clip
from vidsift.evaluation.footage import Footage
from vidsift.evaluation.token_runs import OnClips
from vidsift.tokens.names import ORACLES
from vidsift.tokens.oracle import oracle_maps

_KEPT_BYTES = 2 << 30


@dataclass(frozen=True)
class TokenExample:
    clip: Clip
    video: str
    key: str
    maps: NDArray[np.float32]  # (oracles, steps, rows, columns)
    outputs: NDArray[np.float32]  # of the full model

    def values(self, oracle: str) -> Tensor:
        return torch.from_numpy(self.maps[ORACLES.index(oracle)])


@dataclass(frozen=True)
class OraclePass(OnClips):
    def __call__(self, footage: Footage) -> TokenExample:
        clip, backbone = footage.clip, self.checkpoint.backbone
        key = self.key(footage, "oracle", self.targets.objective_key(clip))
        if key not in self.cache:
            with torch.no_grad():
                tokens = backbone.embed(self.pixels(footage))
                maps, outputs = oracle_maps(backbone, tokens, partial(self.targets.objective, clip))
            both = torch.cat([maps[name] for name in ORACLES]).view(-1, *tokens.grid)
            self.cache.put({key: both.cpu().numpy(), f"{key} out": outputs.float().cpu().numpy()})
        return TokenExample(clip, footage.origin, key, self.cache[key], self.cache[f"{key} out"])

    def pixels_of(self, example: TokenExample) -> Tensor:
        with Footage(example.clip, self.cache) as footage:
            return self.pixels(footage)


class Features:
    """The tokens before a block. They are too large to cache, so what memory cannot hold is
    decoded again in each epoch."""

    def __init__(self, source: OraclePass, block: int) -> None:
        self._source, self._block = source, block
        self._kept: dict[str, Tensor] = {}

    def __getitem__(self, example: TokenExample) -> Tensor:
        backbone = self._source.checkpoint.backbone
        if (features := self._kept.get(example.key)) is None:
            with torch.no_grad():
                tokens = backbone.run(
                    backbone.embed(self._source.pixels_of(example)), 0, self._block
                )
                features = backbone.features(tokens)[0].clamp(-6e4, 6e4).half().cpu()
            if (len(self._kept) + 1) * features.nbytes <= _KEPT_BYTES:
                self._kept[example.key] = features
        return features.to(backbone.device).float()
