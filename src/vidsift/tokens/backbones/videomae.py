"""VideoMAE from transformers."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from torch import Tensor

from vidsift.tokens.backbones.pretrained import Pretrained
from vidsift.tokens.backbones.processors import load_video_classifier
from vidsift.tokens.backbones.torch_base import PlainTransformer, WatchedLayer, pair
from vidsift.tokens.sequence import Grid, Tokens


class VideoMae(PlainTransformer):
    family = "videomae"

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        config, self.layers = model.config, model.videomae.encoder.layer
        self.depth, self.cell = len(self.layers), (config.tubelet_size, *pair(config.patch_size))
        sides = config.num_frames, *pair(config.image_size)
        self.trained_grid = Grid(
            *(side // cell for side, cell in zip(sides, self.cell, strict=True))
        )
        self.reads_first_token = model.fc_norm is None
        last = self.layers[-1]
        # `last.output` holds the residual too. Without mean pooling, no other token's MLP counts.
        self.cam_layer = WatchedLayer(
            last.layernorm_before if self.reads_first_token else last.output.dense, "output"
        )

    def embed(self, pixels: Tensor) -> Tokens:
        embeddings = self.model.videomae.embeddings
        projection = embeddings.patch_embeddings.projection
        return self.embed_with(projection, embeddings.position_embeddings, pixels)

    def pool(self, tokens: Tokens) -> Tensor:
        if self.reads_first_token:
            pooled = self.model.videomae.layernorm(tokens.values[:, 0])
        else:
            pooled = self.model.fc_norm(tokens.values.mean(dim=1))
        logits: Tensor = self.model.classifier(pooled)
        return logits

    def telling_weights(self) -> list[Tensor]:
        projection = self.model.videomae.embeddings.patch_embeddings.projection
        return [
            projection.weight,
            self.layers[-1].output.dense.weight,
            self.model.classifier.weight,
        ]


def load(folder: Path, device: str) -> Pretrained:
    return load_video_classifier(VideoMae, folder, device, stride=4)
