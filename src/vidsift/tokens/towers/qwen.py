"""Qwen2.5-VL and Qwen3.5. Their towers take precomputed positions and attention bounds, so the
adapter computes those for the whole picture and passes on the kept groups' part."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from transformers import vision_utils

from vidsift.tokens.arrays import Integers
from vidsift.tokens.sequence import Grid, Tokens
from vidsift.tokens.towers.torch_base import TorchTower


class Qwen(TorchTower):
    """Before the tower, a patch's values are its pixels."""

    def __init__(self, model: Any) -> None:
        self._visual = visual = model.model.visual
        super().__init__(model, visual.patch_size, visual.spatial_merge_size)
        self._copies = visual.patch_embed.temporal_patch_size  # a still picture is repeated

    def pixels_in(self, inputs: Mapping[str, Tensor], frames: int) -> Tensor:
        _, height, width = inputs["image_grid_thw"][0].tolist()
        merge, patch = self.merge, self.patch
        patches = inputs["pixel_values"].view(
            frames, height // merge, width // merge, merge, merge, 3, self._copies, patch, patch
        )[..., 0, :, :]
        pictures = patches.permute(0, 5, 1, 3, 6, 2, 4, 7)
        return pictures.reshape(1, frames, 3, height * patch, width * patch)

    def embed(self, pixels: Tensor) -> Tokens:
        grid, merge, patch = self.grid_of(pixels), self.merge, self.patch
        cut = pixels.reshape(grid.steps, 3, 1, grid.rows, merge, patch, grid.columns, merge, patch)
        patches = cut.repeat_interleave(self._copies, dim=2).permute(0, 3, 6, 4, 7, 1, 2, 5, 8)
        return Tokens.whole(patches.reshape(1, grid.size, merge**2, -1), grid, pixels)

    def patch_embeddings(self, values: Tensor) -> Tensor:
        embedded: Tensor = self._visual.patch_embed(values.flatten(0, 2))
        return embedded.view(*values.shape[:3], -1)

    def see(self, patches: Tensor, places: Integers, grid: Grid) -> Tensor:
        sides, kept = self._sides(grid, 1), torch.as_tensor(places, device=patches.device)
        seen: Tensor = self._visual(
            patches.flatten(0, 1),
            grid_thw=sides,
            position_ids=self._kept(vision_utils.get_vision_position_ids(sides, self.merge), kept),
            cu_seqlens=self._bounds(kept.new_tensor([len(kept)])),
            **self._layout(sides, kept),
        ).pooler_output
        return seen

    def positions(self, ids: Integers, scaled: NDArray[np.bool_], grid: Grid) -> Integers:
        prompt = torch.as_tensor(ids[scaled][None], device=self.device)
        kinds = (prompt == self.image_token).int()
        sides = self._sides(grid, int(kinds.sum()) // grid.area)
        rope, _ = self.model.model.get_rope_index(
            prompt, mm_token_type_ids=kinds, image_grid_thw=sides
        )
        positions: Integers = rope[:, 0].cpu().numpy()
        return positions

    def position_ids(self, positions: Tensor, mask: Tensor) -> Tensor:
        """The first axis only counts tokens: a gap in it would be read as a second prompt."""
        return torch.cat([(mask.cumsum(dim=1) - 1).clamp(min=0)[None], positions])

    def telling_weights(self) -> list[Tensor]:
        return [
            self._visual.patch_embed.proj.weight,
            self._visual.blocks[-1].attn.proj.weight,
            [*self._visual.merger.parameters()][-2],
        ]

    @abstractmethod
    def _layout(self, sides: Tensor, places: Tensor) -> dict[str, Tensor]:
        """Return what else the tower would derive from the whole picture's sides."""

    def _sides(self, grid: Grid, pictures: int) -> Tensor:
        in_patches = [1, grid.rows * self.merge, grid.columns * self.merge]
        return torch.tensor([in_patches] * pictures, device=self.device)

    def _kept(self, by_patch: Tensor, places: Tensor) -> Tensor:
        groups: Tensor = by_patch.unflatten(0, (-1, self.merge**2))
        return groups[places].flatten(0, 1)

    def _bounds(self, groups: Tensor) -> Tensor:
        return functional.pad((groups * self.merge**2).cumsum(dim=0), (1, 0)).int()


class Qwen25(Qwen):
    def _layout(self, sides: Tensor, places: Tensor) -> dict[str, Tensor]:
        """Each kept group stays in its own window."""
        order, bounds = vision_utils.get_vision_window_index(
            sides, self.merge, self._visual.window_size, self.patch
        )
        turns = order.to(places.device).argsort()[places]
        windows = torch.bucketize(turns * self.merge**2, bounds.long(), right=True)
        sizes = windows.unique(return_counts=True)[1]
        return {"window_index": turns.argsort(), "cu_window_seqlens": self._bounds(sizes)}


class Qwen35(Qwen):
    is_recurrent = True

    def _layout(self, sides: Tensor, places: Tensor) -> dict[str, Tensor]:
        """Its learned position table is interpolated over the whole picture."""
        indices, weights = vision_utils.get_vision_interpolation_indices_and_weights(
            sides,
            num_grid_per_side=self._visual.num_grid_per_side,
            mode=self._visual.interpolation_mode,
            align_corners=self._visual.interpolation_align_corners,
            spatial_merge_size=self.merge,
        )
        return {
            "interp_indices": self._kept(indices, places),
            "interp_weights": self._kept(weights, places),
        }
