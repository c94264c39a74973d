"""What vidsift needs of a model family. An adapter only calls the model; it changes nothing."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vidsift.errors import UsageError
from vidsift.tokens.names import SHIPPED_TOKENS
from vidsift.tokens.sequence import Grid, Tokens

_SAMPLED_WEIGHTS = 24


class Site(NamedTuple):
    """Where an oracle reads activations and their gradients."""

    module: nn.Module
    side: Literal["input", "output"]


class Backbone(ABC):
    """Pixels are always (clips, frames, 3, height, width)."""

    family: str
    depth: int  # blocks
    cell: tuple[int, int, int]  # the frames, height and width in pixels of one token
    reads_first_token = False
    feeds_a_prompt = False
    shipped_selector = SHIPPED_TOKENS
    default_scorers: tuple[str, ...] = ("motion",)  # the first that fits the weights
    default_step_rule: str | None = None  # with one, the default scorer only trims a remainder
    cam_site: Site
    gradient_site: Site | None = None  # by default, what enters the last block

    def __init__(self, model: Any) -> None:
        self.model = model

    @abstractmethod
    def embed(self, pixels: Tensor) -> Tokens:
        """Take any picture size that is a multiple of the cell."""

    @abstractmethod
    def run(self, tokens: Tokens, first: int, stop: int) -> Tokens:
        """Run the blocks from `first` up to `stop` on the tokens that are left."""

    @abstractmethod
    def pool(self, tokens: Tokens) -> Tensor:
        """Return each clip's output: its logits, or its embedding."""

    @abstractmethod
    def telling_weights(self) -> list[Tensor]:
        """Return a few tensors that set this checkpoint apart from others of its shape."""

    def finish(self, tokens: Tokens, first: int) -> Tensor:
        return self.pool(self.run(tokens, first, self.depth))

    def features(self, tokens: Tokens) -> Tensor:
        """Return what a learned scorer sees: (clips, tokens, width)."""
        return tokens.values

    def pixels_of(self, *inputs: Any, **named: Any) -> Tensor:
        """Take the arguments of the model's own call."""
        pixels = inputs[0] if inputs else named.pop("pixel_values")
        if unknown := set(named) - {"labels", "return_dict"}:
            raise UsageError(f"the wrapped model does not take {min(unknown)}")
        return torch.as_tensor(pixels)

    def as_the_model_returns(self, output: Tensor, **named: Any) -> Any:
        from transformers.modeling_outputs import ImageClassifierOutput

        labels = named.get("labels")
        loss = (
            None if labels is None else self.model.loss_function(labels, output, self.model.config)
        )
        result = ImageClassifierOutput(loss=loss, logits=output)
        return result.to_tuple() if named.get("return_dict") is False else result

    def logits_in(self, returned: Any) -> Tensor:
        logits: Tensor = returned if isinstance(returned, Tensor) else returned.logits
        return logits

    def grid_of(self, pixels: Tensor) -> Grid:
        if pixels.ndim != 5 or 0 in pixels.shape:
            raise UsageError(
                f"expected a batch of clips, not a tensor of shape {list(pixels.shape)}"
            )
        sides = pixels.shape[1], *pixels.shape[3:]
        if any(side < cell for side, cell in zip(sides, self.cell, strict=True)):
            raise UsageError(
                f"a clip of {list(sides)} is smaller than one token, {list(self.cell)}"
            )
        return Grid(*(side // cell for side, cell in zip(sides, self.cell, strict=True)))

    @property
    def device(self) -> torch.device:
        return self.telling_weights()[0].device

    @property
    def signature(self) -> list[float]:
        """A sample of the weights, which survives a copy, a renaming and half precision."""
        flat = (weight.detach().flatten() for weight in self.telling_weights())
        steps = torch.arange(_SAMPLED_WEIGHTS)
        sampled = (values[steps * len(values) // _SAMPLED_WEIGHTS].float().cpu() for values in flat)
        return [float(f"{value:.4g}") for values in sampled for value in values.tolist()]

    def has_signature(self, signature: list[float]) -> bool:
        ours = torch.tensor(self.signature)
        return len(ours) == len(signature) and torch.allclose(
            ours, torch.tensor(signature), 0.01, 1e-5
        )


class PlainTransformer(Backbone):
    """Every token attends to every other, so a shorter sequence is all that dropping takes."""

    layers: Any
    trained_grid: Grid

    def run(self, tokens: Tokens, first: int, stop: int) -> Tokens:
        lead = tokens.lead
        values = tokens.values if lead is None else torch.cat([lead, tokens.values], dim=1)
        for layer in self.layers[first:stop]:
            values = layer(values)
        if lead is None:
            return replace(tokens, values=values)
        return replace(tokens, values=values[:, 1:], lead=values[:, :1])

    def embed_with(self, projection: nn.Module, positions: Tensor, pixels: Tensor) -> Tokens:
        grid = self.grid_of(pixels)
        if grid.steps != self.trained_grid.steps:
            frames = self.trained_grid.steps * self.cell[0]
            raise UsageError(f"this model takes {frames} frames, not {pixels.shape[1]}")
        values = projection(pixels.transpose(1, 2)).flatten(2).transpose(1, 2)
        positions = rescaled(positions.to(values), self.trained_grid, grid)
        return Tokens.whole(values + positions, grid, pixels)


def rescaled(positions: Tensor, trained: Grid, grid: Grid) -> Tensor:
    """Stretch each step's position embeddings over another picture size."""
    if trained[1:] == grid[1:]:
        return positions
    maps = positions.reshape(*trained, -1).permute(0, 3, 1, 2)
    small = functional.interpolate(maps.float(), grid[1:], mode="bicubic").to(positions.dtype)
    return small.permute(0, 2, 3, 1).flatten(0, 2)


def pair(value: Any) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value[0], value[1])
