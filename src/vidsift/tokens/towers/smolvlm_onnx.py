"""SmolVLM's tower on ONNX Runtime. Its pictures are not tiled, so there is one tile."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vidsift.tokens.arrays import Floats, Integers
from vidsift.tokens.sequence import Grid, Tokens
from vidsift.tokens.towers.filling import FillingTower

if TYPE_CHECKING:
    from vidsift.models.onnx.smolvlm import OnnxSmolVlm


class OnnxSmolVlmTower(FillingTower):
    family = "smolvlm"

    def __init__(self, model: OnnxSmolVlm) -> None:
        self.model, self.image_token, self.merge = model, model.image_token, model.merge
        self.cell = 1, model.patch * model.merge, model.patch * model.merge

    @property
    def signature(self) -> list[float]:
        return self.model.signature

    def embed(self, pixels: Floats) -> Tokens:
        grid = self.grid_of(pixels)
        groups = self.model.embed_groups(pixels.reshape(-1, *pixels.shape[2:]))
        return Tokens.whole(groups.reshape(len(pixels), grid.size, *groups.shape[2:]), grid, pixels)

    def see(self, patches: Floats, places: Integers, grid: Grid) -> Floats:
        return self.model.see(patches)

    def encode_patches(self, patches: Floats, keys: Integers) -> Floats:
        return self.model.encode_patches(patches, keys)

    def connect(self, patches: Floats) -> Floats:
        return self.model.connect(patches)
