"""Training examples for a classifier's scorer: each token's value to the right label."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidsift.cache import key_of
from vidsift.evaluation.footage import Footage
from vidsift.evaluation.tokens.runs import ClipWork
from vidsift.tokens.arrays import as_numpy
from vidsift.tokens.backbones.torch_base import TorchBackbone
from vidsift.tokens.names import ORACLES
from vidsift.tokens.oracle import oracle_maps
from vidsift.tokens.pruner import Pruner
from vidsift.training.tokens.examples import TokenExample


@dataclass(frozen=True)
class ClassOracle(ClipWork):
    @property
    def model(self) -> str:
        return self.setup.model

    @property
    def task(self) -> str:
        return self.targets.kind

    @property
    def frames(self) -> int:
        return self.loaded.sampling.frames

    @property
    def seed(self) -> int:
        return self.setup.seed

    @property
    def backbone(self) -> TorchBackbone:
        return cast(TorchBackbone, self.loaded.backbone)  # training runs on PyTorch

    def __call__(self, footage: Footage) -> TokenExample:
        clip, backbone = footage.clip, self.backbone
        key = self.key(footage, "three oracles", self.targets.objective_key(clip))
        if key not in self.cache:
            with torch.no_grad():
                tokens = backbone.embed(self.pixels(footage))
                objective, with_flow = (
                    partial(self.targets.objective, clip),
                    backbone.has_flow_oracle,
                )
                maps, outputs = oracle_maps(backbone, tokens, objective, with_flow=with_flow)
            every = torch.cat([maps[name] for name in ORACLES[: len(maps)]]).view(-1, *tokens.grid)
            self.cache.put({key: every.cpu().numpy(), f"{key} out": outputs.float().cpu().numpy()})
        return TokenExample.stored(footage, key, self.cache)

    def pixels_of(self, example: TokenExample) -> Tensor:
        with Footage(example.clip, self.cache) as footage:
            return cast(Tensor, self.pixels(footage))

    def outputs(self, example: TokenExample, pruner: Pruner, keep: float) -> NDArray[np.float32]:
        def run() -> NDArray[np.float32]:
            with torch.no_grad():
                return as_numpy(pruner(self.pixels_of(example), keep))

        return self.cache.remember(key_of("check", example.key, pruner.identity, keep), run)

    def mark(self, example: TokenExample, pruner: Pruner, keep: float) -> tuple[float, float]:
        outputs = self.outputs(example, pruner, keep)
        head = self.targets.heads[0]
        own = int(head.logits(torch.from_numpy(example.outputs)).argmax())
        right = self.targets.truths.get(example.clip, [own])[0]
        scores = head.logits(torch.from_numpy(outputs))[0].log_softmax(dim=0)
        return scores[right].item(), int(scores.argmax()) == right
