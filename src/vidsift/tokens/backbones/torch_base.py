"""What the adapters of PyTorch models share: devices, gradients, and standing in for the model."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vidsift.errors import AnswerError, UsageError
from vidsift.models.torch_runtime import is_out_of_memory
from vidsift.tokens.arrays import Floats
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.sequence import Grid, Tokens

_SAMPLED_WEIGHTS = 24
_RUNNING = threading.Lock()  # Classifiers share a model, and an oracle hooks into it.


class WatchedLayer(NamedTuple):
    """Where an oracle reads activations and their gradients."""

    module: nn.Module
    side: Literal["input", "output"]


class TorchBackbone(Backbone):
    """Pixels, values and outputs are tensors on the model's device."""

    model_takes_clips = True  # its own call does, so `wrap` can hand over to it
    default_oracle = "grad-cam"
    has_flow_oracle = True  # Each block attends once, over a whole frame or a whole clip.
    cam_layer: WatchedLayer
    gradient_layer: WatchedLayer | None = None  # by default, what enters the last block

    def __init__(self, model: Any) -> None:
        self.model = model

    @abstractmethod
    def telling_weights(self) -> list[Tensor]:
        """Return a few tensors that set this model apart from others of its shape."""

    def from_numpy(self, pixels: Floats) -> Tensor:
        return torch.from_numpy(pixels).to(self.device)

    def resized(self, pixels: Tensor, height: int, width: int) -> Tensor:
        frames = functional.interpolate(
            pixels.flatten(0, 1).float(), (height, width), mode="bilinear", antialias=True
        )
        return frames.view(*pixels.shape[:3], height, width).to(pixels.dtype)

    @contextmanager
    def inferring(self) -> Iterator[None]:
        try:
            with _RUNNING, torch.no_grad():
                yield
        except (RuntimeError, MemoryError) as error:
            if is_out_of_memory(error):
                cause = "the model ran out of memory: use fewer views"
                raise AnswerError(cause, "out_of_memory") from None
            raise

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

    @property
    def device(self) -> torch.device:
        return self.telling_weights()[0].device

    @property
    def signature(self) -> list[float]:
        flat = (weight.detach().flatten() for weight in self.telling_weights())
        steps = torch.arange(_SAMPLED_WEIGHTS)
        sampled = (values[steps * len(values) // _SAMPLED_WEIGHTS].float().cpu() for values in flat)
        return [float(f"{value:.4g}") for values in sampled for value in values.tolist()]


class PlainTransformer(TorchBackbone):
    """Every token attends to every other, so a shorter sequence is all that dropping takes."""

    layers: Any
    trained_grid: Grid

    def run(self, tokens: Tokens, first: int, stop: int) -> Tokens:
        class_token = tokens.class_token
        values = (
            tokens.values if class_token is None else torch.cat([class_token, tokens.values], dim=1)
        )
        for layer in self.layers[first:stop]:
            values = layer(values)
        if class_token is None:
            return replace(tokens, values=values)
        return replace(tokens, values=values[:, 1:], class_token=values[:, :1])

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
