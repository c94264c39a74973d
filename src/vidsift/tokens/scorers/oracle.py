"""The oracle as a scorer. It runs the whole model first, so it shows a limit and saves nothing."""

from __future__ import annotations

from vidsift.errors import UsageError
from vidsift.tokens.arrays import Floats, Objective, as_numpy
from vidsift.tokens.backbones.torch_base import TorchBackbone
from vidsift.tokens.oracle import oracle_maps
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens


class Oracle(TokenScorer):
    sees_answer = True

    def __init__(self, backbone: TorchBackbone, kind: str) -> None:
        self._backbone, self.identity = backbone, kind

    def score(self, tokens: Tokens, block: int, objective: Objective) -> Floats:
        with_flow = self.identity == "flow"
        maps, _ = oracle_maps(self._backbone, tokens, objective, block, with_flow=with_flow)
        return as_numpy(maps[self.identity])


def load(name: str, backbone: TorchBackbone, seed: int) -> Oracle:
    if name == "flow" and not backbone.has_flow_oracle:
        raise UsageError(f"a {backbone.family} model has no flow oracle: use grad-norm")
    return Oracle(backbone, backbone.default_oracle if name == "oracle" else name)
