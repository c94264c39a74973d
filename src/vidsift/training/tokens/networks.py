"""The learned scorers of LITE and of its supplement. The widths are ours, fitted to its GFLOPs."""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from vidsift.tokens.sequence import Grid

_CONTEXT_WIDTH, _HEAD_WIDTH = 64, 64


class TokenNetwork(nn.Module):
    """From (clips, tokens, width) features to a logit for each token."""

    centre: Tensor
    scale: Tensor

    def __init__(self, architecture: str, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        hidden = {
            "mlp": (384, 64),
            "global": (384, 64),
            "mlp5": (384, 192, 64, 32),
            "transformer": (),
        }
        self.block = _Block(width) if architecture == "transformer" else None
        self.context = _GlobalBranch(width) if architecture == "global" else None
        widths = width, *hidden[architecture], 1
        layers = [part for sizes in pairwise(widths) for part in (nn.Linear(*sizes), nn.GELU())]
        self.mlp = nn.Sequential(*layers[:-1])

    def forward(self, features: Tensor, grid: Grid) -> Tensor:
        values = (features.float() - self.centre) / self.scale
        logits: Tensor = self.mlp(self.block(values) if self.block else values)[..., 0]
        return logits + self.context(values, grid) if self.context else logits


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // _HEAD_WIDTH if width % _HEAD_WIDTH == 0 else 1
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.out = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, values: Tensor) -> Tensor:
        heads = self.qkv(values).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(heads[0], heads[1], heads[2])
        values = values + self.out(attended.transpose(1, 2).flatten(2))
        mixed: Tensor = values + self.mlp(values)
        return mixed


class _GlobalBranch(nn.Module):
    """3D convolutions for what is near, then self-attention for what is far."""

    def __init__(self, width: int) -> None:
        super().__init__()
        inner = _CONTEXT_WIDTH
        self.narrow = nn.Linear(width, inner)
        self.near = nn.Sequential(
            nn.Conv3d(inner, inner, 3, padding=1), nn.GELU(), nn.Conv3d(inner, inner, 3, padding=1)
        )
        self.far = nn.Sequential(_Block(inner), nn.Linear(inner, 1))

    def forward(self, values: Tensor, grid: Grid) -> Tensor:
        volume = self.narrow(values).transpose(1, 2).unflatten(2, grid)
        logits: Tensor = self.far((volume + self.near(volume)).flatten(2).transpose(1, 2))[..., 0]
        return logits
