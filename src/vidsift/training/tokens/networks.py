"""The weights of a token scorer's network, as a module that PyTorch can train."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from vidsift.tokens.network import layer_shapes, token_logits
from vidsift.tokens.sequence import Grid


class TokenNetwork(nn.Module):
    """From (clips, tokens, width) features to a logit for each token."""

    centre: Tensor
    scale: Tensor

    def __init__(self, architecture: str, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        for name, shape in layer_shapes(architecture, width).items():
            *path, last = name.split(".")
            parent: nn.Module = self
            for part in path:
                if not hasattr(parent, part):
                    parent.add_module(part, nn.Module())
                parent = parent.get_submodule(part)
            parent.add_module(last, _new_layer(shape))

    def forward(self, features: Tensor, grid: Grid) -> Tensor:
        logits: Tensor = token_logits(self.state_dict(keep_vars=True), features.float(), grid)
        return logits


def _new_layer(shape: tuple[int, ...]) -> nn.Module:
    if len(shape) == 1:
        return nn.LayerNorm(shape[0])
    outputs, inputs, *kernel = shape
    if kernel:
        return nn.Conv3d(inputs, outputs, (kernel[0], 3, 3), padding="same")
    return nn.Linear(inputs, outputs)
