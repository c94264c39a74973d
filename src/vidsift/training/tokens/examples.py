"""Training examples for a token scorer: a clip's oracle maps, and its tokens on demand."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidsift.cache import Cache
from vidsift.datasets.records import Clip
from vidsift.evaluation.footage import Footage
from vidsift.tokens.backbones.torch_base import TorchBackbone
from vidsift.tokens.names import ORACLES
from vidsift.tokens.pruner import Pruner
from vidsift.tokens.sequence import Grid

_KEPT_BYTES = 2 << 30


@dataclass(frozen=True)
class TokenExample:
    clip: Clip
    video: str
    key: str
    maps: NDArray[np.float32]  # (oracles, steps, rows, columns)
    outputs: NDArray[Any]  # of the full model

    @classmethod
    def stored(cls, footage: Footage, key: str, cache: Cache) -> TokenExample:
        return cls(footage.clip, footage.origin, key, cache[key], cache[f"{key} out"])

    @property
    def grid(self) -> Grid:
        return Grid(*self.maps.shape[1:])

    def values(self, oracle: str) -> Tensor:
        return torch.from_numpy(self.maps[ORACLES.index(oracle)])


class Source(Protocol):
    """A model with its oracle: a classifier or a captioner."""

    @property
    def model(self) -> str: ...
    @property
    def task(self) -> str: ...
    @property
    def frames(self) -> int: ...
    @property
    def seed(self) -> int: ...
    @property
    def backbone(self) -> TorchBackbone: ...

    def __call__(self, footage: Footage) -> TokenExample: ...

    def pixels_of(self, example: TokenExample) -> Tensor: ...

    def mark(self, example: TokenExample, pruner: Pruner, keep: float) -> tuple[float, float]:
        """Return the right answer's log-probability and top-1, from the tokens that stay."""


class Features:
    """The tokens before a block. They are too large to cache, so what memory cannot hold is
    decoded again in each epoch."""

    def __init__(self, source: Source, block: int) -> None:
        self._source, self._block = source, block
        self._kept: dict[str, Tensor] = {}

    def __getitem__(self, example: TokenExample) -> Tensor:
        backbone = self._source.backbone
        if (features := self._kept.get(example.key)) is None:
            with torch.no_grad():
                tokens = backbone.run(
                    backbone.embed(self._source.pixels_of(example)), 0, self._block
                )
                features = backbone.features(tokens).flatten(0, 1).clamp(-6e4, 6e4).half().cpu()
            if (len(self._kept) + 1) * features.nbytes <= _KEPT_BYTES:
                self._kept[example.key] = features
        return features.to(backbone.device).float()
