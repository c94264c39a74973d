"""A module that stands in for a model, and runs it on a share of its tokens."""

from __future__ import annotations

from typing import Any

from torch import Tensor, nn

from vidsift.tokens.backbones.torch_base import TorchBackbone
from vidsift.tokens.names import check_share
from vidsift.tokens.pruner import Pruner


class Wrapped(nn.Module):
    """Takes the model's own inputs and returns its own kind of output. `keep` may be changed."""

    def __init__(self, backbone: TorchBackbone, pruner: Pruner, keep: float) -> None:
        super().__init__()
        self.model, self.keep = backbone.model, keep
        self._backbone, self._pruner = backbone, pruner
        self.training = self.model.training

    @property
    def config(self) -> Any:
        return self.model.config

    def forward(self, *inputs: Any, **named: Any) -> Any:
        backbone, keep = self._backbone, check_share("keep", self.keep)
        if keep == 1 and backbone.model_takes_clips:
            return self.model(*inputs, **named)

        def own_prediction(outputs: Tensor) -> Tensor:
            return backbone.logits_in(backbone.as_the_model_returns(outputs, **named)).amax(dim=-1)

        pixels = backbone.pixels_of(*inputs, **named)
        outputs = self._pruner(pixels, keep, own_prediction)
        return backbone.as_the_model_returns(outputs, **named)
