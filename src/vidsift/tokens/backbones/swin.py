"""Video Swin from torchvision.

A token here is one cell of the last stage, with all the finer tokens that merge into it. So merging
never meets a gap, and every stage shrinks by the same share.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from vidsift.errors import UsageError
from vidsift.models.swin import load_swin
from vidsift.models.torch_runtime import torch_device
from vidsift.tokens.backbones.pretrained import Pretrained
from vidsift.tokens.backbones.swin_attention import ShiftedAttention
from vidsift.tokens.backbones.torch_base import TorchBackbone, WatchedLayer
from vidsift.tokens.sequence import Grid, Tokens


class Swin(TorchBackbone):
    """Values are (clips, tokens, side, side, width), and each merge halves the side."""

    family = "swin3d"
    has_flow_oracle = False

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        stages, merges = list(model.features[::2]), [*model.features[1::2], None]
        self._blocks = [
            (block, merge if block is stage[-1] else None)
            for stage, merge in zip(stages, merges, strict=True)
            for block in stage
        ]
        self.depth, self._side = len(self._blocks), 2 ** (len(stages) - 1)
        frames, height, width = model.patch_embed.tuple_patch_size
        self.cell = frames, height * self._side, width * self._side
        self.cam_layer = WatchedLayer(self._blocks[-1][0].mlp, "output")

    def embed(self, pixels: Tensor) -> Tokens:
        grid, side = self.grid_of(pixels), self._side
        fine = self.model.patch_embed(pixels.transpose(1, 2))
        if fine.shape[2:4] != (grid.rows * side, grid.columns * side):
            raise UsageError(f"Swin's picture must be a multiple of {self.cell[1]} pixels a side")
        grid = grid._replace(steps=fine.shape[1])
        cells = fine.unflatten(3, (-1, side)).unflatten(2, (-1, side)).transpose(3, 4)
        return Tokens.whole(cells.flatten(1, 3), grid, pixels)

    def run(self, tokens: Tokens, first: int, stop: int) -> Tokens:
        values = tokens.values
        layouts: dict[object, ShiftedAttention] = {}
        for block, merge in self._blocks[first:stop]:
            side, attention = values.shape[2], block.attn
            if (key := (side, *attention.shift_size)) not in layouts:
                fine = Grid(tokens.grid.steps, tokens.grid.rows * side, tokens.grid.columns * side)
                layouts[key] = ShiftedAttention(_coordinates(tokens, side), fine, attention)
            flat = values.flatten(0, 3)
            flat = flat + layouts[key].attend(block.norm1(flat), attention)
            values = (flat + block.mlp(block.norm2(flat))).view_as(values)
            if merge is not None:
                values = merge(values)
        return replace(tokens, values=values)

    def pool(self, tokens: Tokens) -> Tensor:
        logits: Tensor = self.model.head(self.model.norm(tokens.values).mean(dim=(1, 2, 3)))
        return logits

    def features(self, tokens: Tokens) -> Tensor:
        spread, mean = torch.std_mean(tokens.values, dim=(2, 3), correction=0)
        return torch.cat([mean, spread], dim=-1)

    def telling_weights(self) -> list[Tensor]:
        return [
            self.model.patch_embed.proj.weight,
            self._blocks[-1][0].attn.qkv.weight,
            self.model.head.weight,
        ]

    def pixels_of(self, *inputs: Any, **named: Any) -> Tensor:
        (pixels,) = (*inputs, *named.values())
        return torch.as_tensor(pixels).transpose(1, 2)

    def as_the_model_returns(self, output: Tensor, **named: Any) -> Any:
        return output


def _coordinates(tokens: Tokens, side: int) -> Tensor:
    """Return the clip, step, row and column of each fine token, in the order of the values."""
    places = torch.as_tensor(tokens.places, device=tokens.values.device)
    step, row, column = (part[..., None, None] for part in torch.unravel_index(places, tokens.grid))
    inside = torch.arange(side, device=step.device)
    clip = torch.arange(len(step), device=step.device).view(-1, 1, 1, 1)
    parts = torch.broadcast_tensors(
        clip, step, row * side + inside[:, None], column * side + inside
    )
    return torch.stack(parts, dim=-1).flatten(0, 3)


def load(source: Path | str, device: str) -> Pretrained:
    swin = load_swin(source)
    return Pretrained(
        Swin(swin.model.to(torch_device(device))),
        swin.prepare,
        (swin.crop, swin.crop),
        swin.frames,
        rate=swin.rate,
        classes=swin.classes,
    )
