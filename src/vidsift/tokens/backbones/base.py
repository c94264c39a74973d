"""What vidsift needs of a model family. An adapter only calls the model; it changes nothing."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

import numpy as np

from vidsift.errors import UsageError
from vidsift.models.onnx.pictures import shrink
from vidsift.tokens.arrays import Array, Floats
from vidsift.tokens.sequence import Grid, Tokens

if TYPE_CHECKING:
    from vidsift.tokens.embedding_cache import EmbeddingCache


class Backbone(ABC):
    """Pixels are always (clips, frames, 3, height, width).

    What is written here suits NumPy arrays. `TorchBackbone` adapts it to tensors.
    """

    family: str
    depth: int  # blocks
    cell: tuple[int, int, int]  # the frames, height and width in pixels of one token
    reads_first_token = False
    feeds_a_prompt = False
    sees_frames_apart = False  # no token attends to another frame
    can_fill = False  # see towers/filling.py
    default_scorer: str | None = "motion"
    default_frame_rule: str | None = None  # with one, the default scorer only trims a remainder
    frame_cache: EmbeddingCache | None = None  # of use to a model that embeds each frame alone

    @property
    @abstractmethod
    def signature(self) -> list[float]:
        """A sample of the weights, which survives a copy, half precision and another runtime."""

    @abstractmethod
    def embed(self, pixels: Array) -> Tokens:
        """Take any picture size that is a multiple of the cell."""

    @abstractmethod
    def run(self, tokens: Tokens, first: int, stop: int) -> Tokens:
        """Run the blocks from `first` up to `stop` on the tokens that are left."""

    @abstractmethod
    def pool(self, tokens: Tokens) -> Array:
        """Return each clip's output: its logits, or its embedding."""

    def finish(self, tokens: Tokens, first: int) -> Array:
        return self.pool(self.run(tokens, first, self.depth))

    def features(self, tokens: Tokens) -> Array:
        """Return what a learned scorer sees: (clips, tokens, width)."""
        return tokens.values

    def from_numpy(self, pixels: Floats) -> Array:
        return pixels

    def resized(self, pixels: Array, height: int, width: int) -> Array:
        return shrink(pixels, height, width)

    def with_registers(self, tokens: Tokens, registers: Sequence[int]) -> Tokens:
        """Give a smaller picture the registers of a whole one, where the model allows it."""
        return tokens

    def loading_meanwhile(self) -> AbstractContextManager[None]:
        """Return a context in which a model that loads late does so beside other work."""
        return nullcontext()

    def inferring(self) -> AbstractContextManager[None]:
        """Return the context in which the model runs for its answers alone."""
        return nullcontext()

    def grid_of(self, pixels: Array) -> Grid:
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

    def has_signature(self, signature: list[float]) -> bool:
        ours = self.signature
        return len(ours) == len(signature) and bool(np.allclose(ours, signature, 0.01, 1e-5))
