"""The vision tower of a model of transformers."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from vidsift.tokens.backbones.torch_base import TorchBackbone
from vidsift.tokens.towers.base import Tower


class TorchTower(Tower, TorchBackbone):
    is_recurrent = False  # some of its language layers take no attention mask
    has_flow_oracle = False

    def __init__(self, model: Any, patch: int, merge: int) -> None:
        super().__init__(model)
        self.family, self.image_token = model.config.model_type, model.config.image_token_id
        self.patch, self.merge = patch, merge  # a patch's side in pixels, a group's in patches
        self.cell = 1, patch * merge, patch * merge

    @abstractmethod
    def pixels_in(self, inputs: Mapping[str, Tensor], frames: int) -> Tensor:
        """Take the processor's output for one prompt, whose frames are equally large."""

    def position_ids(self, positions: Tensor, mask: Tensor) -> Tensor:
        """From a batch's (axes, prompts, tokens) positions to what the model takes."""
        return positions[0]
