"""The first layer of both vision towers."""

from __future__ import annotations

import math
from functools import cached_property

from vidsift.errors import UsageError
from vidsift.models.onnx import Floats
from vidsift.models.onnx.pictures import as_patches, stretched
from vidsift.models.onnx.published import Published
from vidsift.models.onnx.session import Session
from vidsift.models.onnx.store import Converted


class PatchEmbedding:
    def __init__(self, converted: Converted, tower: str, threads: int) -> None:
        self._side, self._published = converted.settings["patch"], Published(converted.source)
        self._session, self._tower = Session(converted, "patches", threads), tower

    @cached_property
    def positions(self) -> Floats:
        table = self._published.tensor(f"{self._tower}.embeddings.position_embedding.weight")
        side = math.isqrt(len(table))
        return table.reshape(side, side, -1)

    def __call__(self, pixels: Floats) -> Floats:
        """From (pictures, 3, height, width) to (pictures, rows, columns, width), with positions."""
        shape = list(pixels.shape)
        if len(shape) != 4 or not shape[0] or shape[1] != 3 or min(shape[2:]) < self._side:
            wanted = f"(pictures, 3, height, width) with at least {self._side} pixels a side"
            raise UsageError(f"expected {wanted}, not an array of shape {shape}")
        patches = as_patches(pixels, self._side)
        values = self._session.run(patches=patches)
        values += stretched(self.positions, *patches.shape[1:3])
        return values
