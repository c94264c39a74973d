"""SigLIP's vision tower on PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from vidsift.errors import UsageError
from vidsift.models.siglip import Siglip
from vidsift.tokens.arrays import Floats, as_numpy
from vidsift.tokens.backbones.pretrained import Pretrained, TextTower
from vidsift.tokens.backbones.processors import by_image_processor
from vidsift.tokens.backbones.siglip import FRAMES, SiglipFrames
from vidsift.tokens.backbones.torch_base import TorchBackbone, WatchedLayer, pair, rescaled
from vidsift.tokens.sequence import Grid, Tokens

_TEXT_INPUTS = ("input_ids", "attention_mask")


class TorchSiglipFrames(SiglipFrames, TorchBackbone):
    model_takes_clips = False
    default_oracle = "grad-norm"  # Under attention pooling, Grad-CAM is worse than random.

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._tower, config = model.vision_model, model.config.vision_config
        self.depth, self.cell = len(self._tower.encoder.layers), (1, *[config.patch_size] * 2)  # type: ignore[assignment]
        self._trained_grid = Grid(1, *[config.image_size // config.patch_size] * 2)
        self.cam_layer = self.gradient_layer = WatchedLayer(self._tower.post_layernorm, "input")

    def embed(self, pixels: Tensor) -> Tokens:
        grid, embeddings = self.grid_of(pixels), self._tower.embeddings
        values = embeddings.patch_embedding(pixels.flatten(0, 1)).flatten(2).transpose(1, 2)
        values = values + rescaled(embeddings.position_embedding.weight, self._trained_grid, grid)
        return Tokens.whole(values.reshape(len(pixels), grid.size, -1), grid, pixels)

    def position_table(self) -> Floats:
        table = as_numpy(self._tower.embeddings.position_embedding.weight)
        return table.reshape(*self._trained_grid[1:], -1)

    def run_frames(self, frames: Sequence[Tensor], first: int, stop: int) -> Sequence[Tensor]:
        """Frames have unequal counts. Only attention needs them apart, so nothing is padded."""
        values, counts = torch.cat(list(frames)), [len(frame) for frame in frames]
        runs = [(count, len(list(alike))) for count, alike in groupby(counts)]
        sizes = [count * repeats for count, repeats in runs]
        for layer in self._tower.encoder.layers[first:stop]:
            attention, normed = layer.self_attn, layer.layer_norm1(values)
            projections = attention.q_proj, attention.k_proj, attention.v_proj
            mixed = []
            for (count, repeats), *parts in zip(
                runs, *(p(normed).split(sizes) for p in projections), strict=True
            ):
                heads = (
                    p.view(repeats, count, attention.num_heads, -1).transpose(1, 2) for p in parts
                )
                attended = functional.scaled_dot_product_attention(*heads)
                mixed.append(attended.transpose(1, 2).reshape(repeats * count, -1))
            values = values + attention.out_proj(torch.cat(mixed))
            values = values + layer.mlp(layer.layer_norm2(values))
        return list(values.split(counts))

    def pool_frames(self, frames: Sequence[Tensor]) -> Tensor:
        # The norm sees all the frames in one call, since an oracle watches what enters it.
        normed = self._tower.post_layernorm(torch.cat(list(frames)))
        pooled = [self._tower.head(each[None]) for each in normed.split(list(map(len, frames)))]
        return functional.normalize(torch.cat(pooled), dim=-1)

    def logits(self, embeddings: Tensor, texts: Tensor) -> Tensor:
        scaled: Tensor = embeddings @ texts.to(embeddings).T * self.model.logit_scale.exp()
        return scaled + self.model.logit_bias  # type: ignore[no-any-return]

    def telling_weights(self) -> list[Tensor]:
        tower = self._tower
        last = tower.encoder.layers[-1]
        return [tower.embeddings.patch_embedding.weight, last.mlp.fc2.weight, tower.head.probe]

    def pixels_of(self, *inputs: Any, **named: Any) -> Tensor:
        """The frames of one clip may come as the model's own batch of images."""
        if inputs or "pixel_values" not in named or set(named) - {"pixel_values", *_TEXT_INPUTS}:
            raise UsageError("the wrapped SigLIP takes pixel_values and input_ids, by name")
        pixels: Tensor = named["pixel_values"]
        return pixels[None] if pixels.ndim == 4 else pixels

    def as_the_model_returns(self, output: Tensor, **named: Any) -> Any:
        from transformers.models.siglip.modeling_siglip import SiglipOutput

        if "input_ids" not in named:
            return SiglipOutput(image_embeds=output)
        asked = {name: named[name] for name in _TEXT_INPUTS if name in named}
        texts = functional.normalize(self.model.get_text_features(**asked).pooler_output, dim=-1)
        logits = self.logits(output, texts)
        return SiglipOutput(
            logits_per_image=logits,
            logits_per_text=logits.T,
            text_embeds=texts,
            image_embeds=output,
        )

    def logits_in(self, returned: Any) -> Tensor:
        if returned.logits_per_image is None:
            raise UsageError("the oracle needs input_ids, to know the model's prediction")
        logits: Tensor = returned.logits_per_image
        return logits


def load(folder: Path, device: str) -> Pretrained:
    siglip = Siglip(folder, device)
    config = siglip.model.config.vision_config
    return Pretrained(
        TorchSiglipFrames(siglip.model),
        partial(by_image_processor, siglip.image_processor),
        pair(config.image_size),
        FRAMES,
        takes_crops=False,
        text_tower=TextTower(siglip.embed_texts, config.hidden_size, siglip.logit_scale),
    )
