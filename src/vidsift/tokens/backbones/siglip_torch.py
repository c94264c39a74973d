"""SigLIP as a video model: each frame is embedded alone, and the embeddings are averaged."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from vidsift.errors import UsageError
from vidsift.tokens.backbones.base import Backbone, Site, rescaled
from vidsift.tokens.names import DISTINCT, LITE
from vidsift.tokens.sequence import Grid, Tokens

_TEXT_INPUTS = ("input_ids", "attention_mask")


class SiglipFrames(Backbone):
    """Its output is an embedding: the logits are the mean of the frames' own."""

    family = "siglip"
    default_scorers, default_step_rule = (LITE,), DISTINCT
    # Where set, it stores each frame's embedding: an evaluation's rows share many frames.
    remember: Callable[[str, Callable[[], NDArray[Any]]], NDArray[Any]] | None = None

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._tower, config = model.vision_model, model.config.vision_config
        self.depth, self.cell = len(self._tower.encoder.layers), (1, *[config.patch_size] * 2)  # type: ignore[assignment]
        self._trained_grid = Grid(1, *[config.image_size // config.patch_size] * 2)
        self.cam_site = self.gradient_site = Site(self._tower.post_layernorm, "input")

    def embed(self, pixels: Tensor) -> Tokens:
        grid, embeddings = self.grid_of(pixels), self._tower.embeddings
        values = embeddings.patch_embedding(pixels.flatten(0, 1)).flatten(2).transpose(1, 2)
        values = values + rescaled(embeddings.position_embedding.weight, self._trained_grid, grid)
        return Tokens.whole(values.reshape(len(pixels), grid.size, -1), grid, pixels)

    def run(self, tokens: Tokens, first: int, stop: int) -> Tokens:
        counts = [count for count in _counts(tokens).flatten().tolist() if count]
        values = self._blocks(tokens.values.flatten(0, 1), counts, first, stop)
        return replace(tokens, values=values.view_as(tokens.values))

    def pool(self, tokens: Tokens) -> Tensor:
        counts = [count for count in _counts(tokens).flatten().tolist() if count]
        frames = self._tower.post_layernorm(tokens.values).flatten(0, 1).split(counts)
        return _mean(tokens, torch.cat([self._tower.head(frame[None]) for frame in frames]))

    def finish(self, tokens: Tokens, first: int) -> Tensor:
        if not (remember := self.remember):
            return super().finish(tokens, first)

        def embedding(values: Tensor, places: Tensor, pixels: Tensor) -> Tensor:
            def compute() -> NDArray[Any]:
                last = self._blocks(values, [len(values)], first, self.depth)
                pooled = self._tower.head(self._tower.post_layernorm(last)[None])[0]
                return functional.normalize(pooled.float(), dim=0).half().cpu().numpy()

            return torch.tensor(remember(frame_key(pixels, places, first), compute)).to(values)

        counts = _counts(tokens).flatten().tolist()
        places = (tokens.places % tokens.grid.area).flatten().split(counts)
        frames = tokens.values.flatten(0, 1).split(counts), places, tokens.pixels.flatten(0, 1)
        found = [embedding(*frame) for frame in zip(*frames, strict=True) if len(frame[0])]
        return _mean(tokens, torch.stack(found))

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

    def _blocks(self, values: Tensor, counts: list[int], first: int, stop: int) -> Tensor:
        """Frames have unequal counts. Only attention needs them apart, so nothing is padded."""
        runs = [(count, len(list(alike))) for count, alike in groupby(counts)]
        sizes = [count * frames for count, frames in runs]
        for layer in self._tower.encoder.layers[first:stop]:
            attention, normed = layer.self_attn, layer.layer_norm1(values)
            projections = attention.q_proj, attention.k_proj, attention.v_proj
            mixed = []
            for (count, frames), *parts in zip(
                runs, *(p(normed).split(sizes) for p in projections), strict=True
            ):
                heads = (
                    p.view(frames, count, attention.num_heads, -1).transpose(1, 2) for p in parts
                )
                attended = functional.scaled_dot_product_attention(*heads)
                mixed.append(attended.transpose(1, 2).reshape(frames * count, -1))
            values = values + attention.out_proj(torch.cat(mixed))
            values = values + layer.mlp(layer.layer_norm2(values))
        return values


def frame_key(pixels: Tensor, places: Tensor, block: int) -> str:
    content = pixels.float().cpu().numpy().tobytes() + places.cpu().numpy().tobytes()
    return f"{block} {hashlib.sha256(content).hexdigest()[:32]}"


def _counts(tokens: Tokens) -> Tensor:
    """Return (clips, frames): the tokens left in each frame."""
    counts = tokens.places.new_zeros(len(tokens.places), tokens.grid.steps)
    return counts.scatter_add(1, tokens.places // tokens.grid.area, torch.ones_like(tokens.places))


def _mean(tokens: Tokens, embeddings: Tensor) -> Tensor:
    """A frame counts by its tokens, and by the frames that it stands for."""
    counts = _counts(tokens)
    weights = counts.float() if tokens.weights is None else counts * tokens.weights
    frames = embeddings.new_zeros(*counts.shape, embeddings.shape[-1])
    frames[counts > 0] = functional.normalize(embeddings, dim=-1)
    return (frames * (weights / weights.sum(dim=1, keepdim=True)).to(frames)[..., None]).sum(dim=1)
