"""SmolVLM, whose connector folds 4x4 patches into a token (3x3 on the 2.2B model)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

from vidsift.tokens.arrays import Integers
from vidsift.tokens.backbones.torch_base import rescaled
from vidsift.tokens.sequence import Grid, Tokens
from vidsift.tokens.towers.filling import FillingTower
from vidsift.tokens.towers.torch_base import TorchTower


class SmolVlm(FillingTower, TorchTower):
    def __init__(self, model: Any) -> None:
        super().__init__(model, model.config.vision_config.patch_size, model.config.scale_factor)
        self._vision = model.model.vision_model
        self._projection = model.model.connector.modality_projection

    def pixels_in(self, inputs: Mapping[str, Tensor], frames: int) -> Tensor:
        tiles: Tensor = inputs["pixel_values"][0].unflatten(0, (frames, -1))
        return tiles.transpose(0, 1)

    def embed(self, pixels: Tensor) -> Tokens:
        embeddings, grid = self._vision.embeddings, self.grid_of(pixels)
        patches = embeddings.patch_embedding(pixels.flatten(0, 1)).permute(0, 2, 3, 1)
        side, sides = embeddings.num_patches_per_side, patches.shape[1:3]
        table = embeddings.position_embedding.weight
        patches = patches + rescaled(table, Grid(1, side, side), Grid(1, *sides)).view(*sides, -1)
        groups = patches.reshape(
            len(pixels), grid.steps, grid.rows, self.merge, grid.columns, self.merge, -1
        ).transpose(3, 4)
        return Tokens.whole(groups.flatten(4, 5).flatten(1, 3), grid, pixels)

    def see(self, patches: Tensor, places: Integers, grid: Grid) -> Tensor:
        return self.connect(self._vision.encoder(patches.flatten(0, 1)[None]).last_hidden_state[0])

    def encode_patches(self, patches: Tensor, keys: Integers) -> Tensor:
        # Attending to a patch n times is the same as adding log n to its logits.
        repeats = np.bincount(keys)
        bias = patches.new_tensor(np.log(repeats)).view(1, 1, 1, -1) if repeats.max() > 1 else None
        hidden: Tensor = self._vision.encoder(patches[None], attention_mask=bias).last_hidden_state
        return hidden[0]

    def connect(self, patches: Tensor) -> Tensor:
        # A group's patches lie side by side, which is all that the pixel shuffle would arrange.
        groups = self._vision.post_layernorm(patches).view(len(patches) // self.merge**2, -1)
        seen: Tensor = self._projection(groups)
        return seen

    def telling_weights(self) -> list[Tensor]:
        return [
            self._vision.embeddings.patch_embedding.weight,
            self._vision.encoder.layers[-1].mlp.fc2.weight,
            self._projection.proj.weight,
        ]
