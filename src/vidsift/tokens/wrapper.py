"""Put LITE on a model that is loaded already."""

from __future__ import annotations

import os
from typing import Any

from vidsift.errors import needs_extra
from vidsift.tokens.names import DEFAULT, check_share

with needs_extra("torch", "wrapping a model"):
    from torch import Tensor, nn

    from vidsift.models.torch_runtime import fast_linear
    from vidsift.tokens.backbones import adapt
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
        with fast_linear(pixels.device):
            outputs = self._pruner(pixels, keep, own_prediction)
        return backbone.as_the_model_returns(outputs, **named)


def wrap(
    model: nn.Module,
    keep: float = 0.5,
    *,
    scorer: str | os.PathLike[str] = DEFAULT,
    block: int | None = None,
    seed: int = 0,
) -> Wrapped:
    """Return a module that runs `model` on a share of its tokens. The model stays as it is.

    Args:
        model: VideoMAE, ViViT or SigLIP from transformers, or Video Swin from torchvision.
        keep: The share of tokens that stays.
        scorer: A scorer's name, a trained folder or a hub id.
        block: Drop the tokens before this block.
        seed: For `random`.
    """
    check_share("keep", keep)
    return Wrapped(Pruner(adapt(model), os.fspath(scorer), block, seed), keep)
