"""ViViT from transformers."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from vidsift.tokens.backbones.pretrained import Pretrained
from vidsift.tokens.backbones.processors import load_video_classifier
from vidsift.tokens.backbones.torch_base import PlainTransformer, WatchedLayer, pair
from vidsift.tokens.sequence import Grid, Tokens


class Vivit(PlainTransformer):
    family = "vivit"

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        config, self.layers = model.config, model.vivit.layers
        self.depth, self.cell = len(self.layers), tuple(config.tubelet_size)
        sides = config.num_frames, *pair(config.image_size)
        self.trained_grid = Grid(
            *(side // cell for side, cell in zip(sides, self.cell, strict=True))
        )
        # The head reads the class token alone, so the patches' last MLP has no gradient.
        self.cam_layer = WatchedLayer(self.layers[-1].layernorm_before, "output")

    def embed(self, pixels: Tensor) -> Tokens:
        embeddings = self.model.vivit.embeddings
        positions = embeddings.position_embeddings
        tokens = self.embed_with(embeddings.patch_embeddings.projection, positions[:, 1:], pixels)
        class_token = (embeddings.cls_token + positions[:, :1]).expand(len(pixels), -1, -1)
        return replace(tokens, class_token=class_token)

    def pool(self, tokens: Tokens) -> Tensor:
        logits: Tensor = self.model.classifier(self.model.vivit.layernorm(tokens.class_token)[:, 0])
        return logits

    def telling_weights(self) -> list[Tensor]:
        projection = self.model.vivit.embeddings.patch_embeddings.projection
        return [projection.weight, self.layers[-1].mlp.fc2.weight, self.model.classifier.weight]


def load(folder: Path, device: str) -> Pretrained:
    return load_video_classifier(Vivit, folder, device, stride=2)
