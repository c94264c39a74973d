"""A module that stands in for a model, and runs it on a share of its tokens."""

from __future__ import annotations

from typing import Any

from torch import Tensor, nn

from vidsift.tokens.names import check_share
from vidsift.tokens.pruner import Pruner


class Wrapped(nn.Module):
    """Takes the model's own inputs and returns its own kind of output. `keep` may be changed."""

    def __init__(self, pruner: Pruner, keep: float) -> None:
        super().__init__()
        self.model, self.keep, self._pruner = pruner.backbone.model, keep, pruner
        self.training = self.model.training

    @property
    def config(self) -> Any:
        return self.model.config

    def forward(self, *inputs: Any, **named: Any) -> Any:
        backbone, keep = self._pruner.backbone, check_share("keep", self.keep)
        if keep == 1 and backbone.family != "siglip":  # which has no call for a clip
            return self.model(*inputs, **named)

        def own_prediction(outputs: Tensor) -> Tensor:
            return backbone.logits_in(backbone.as_the_model_returns(outputs, **named)).amax(dim=-1)

        pixels = backbone.pixels_of(*inputs, **named)
        outputs = self._pruner(pixels, keep, own_prediction)
        return backbone.as_the_model_returns(outputs, **named)
