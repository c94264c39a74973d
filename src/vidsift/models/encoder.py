"""Frame encoders, and the preprocessing that travels with their weights."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.models.onnx_model import OnnxModel

if TYPE_CHECKING:
    from vidsift.video.pictures.picture import Picture

_FILTERS = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}


class Encoder(Protocol):
    def embed(self, picture: Picture) -> NDArray[np.float32]:
        """Called from several threads at once."""


@dataclass(frozen=True)
class Preprocessing:
    """With `short_side`, resize to it and crop the centre. Without, squeeze the whole picture."""

    width: int
    height: int
    mean: tuple[float, float, float] = (0.0, 0.0, 0.0)
    std: tuple[float, float, float] = (1.0, 1.0, 1.0)
    short_side: int | None = None
    interpolation: str = "bilinear"  # for `short_side`

    def __post_init__(self) -> None:
        sides = self.width, self.height, self.short_side or 1
        if not all(isinstance(side, int) and 0 < side <= 4096 for side in sides):
            raise ValueError("a side must be from 1 to 4096 pixels")
        if self.interpolation not in _FILTERS or np.array([self.mean, self.std], float).shape != (
            2,
            3,
        ):
            raise ValueError("unknown interpolation, or a mean or std that is not 3 numbers")

    def crop(self, picture: Picture) -> NDArray[np.uint8]:
        if self.short_side is None:
            return np.asarray(picture.squeezed(self.width, self.height))
        image = picture.image()
        shortest = min(image.size)
        width, height = (side * self.short_side // shortest for side in image.size)
        left, top = round((width - self.width) / 2), round((height - self.height) / 2)
        resized = image.resize((width, height), _FILTERS[self.interpolation])
        return np.asarray(resized.crop((left, top, left + self.width, top + self.height)))

    def normalise(self, crops: NDArray[np.uint8]) -> NDArray[np.float32]:
        """From (n, height, width, 3) bytes to the (n, 3, height, width) that a model takes."""
        pixels = np.ascontiguousarray(crops.transpose(0, 3, 1, 2), dtype=np.float32)
        pixels -= 255 * np.array(self.mean, np.float32)[:, None, None]
        pixels /= 255 * np.array(self.std, np.float32)[:, None, None]
        return pixels

    def __call__(self, picture: Picture) -> NDArray[np.float32]:
        return self.normalise(self.crop(picture)[None])


@dataclass(frozen=True)
class OnnxEncoder:
    model: OnnxModel
    preprocessing: Preprocessing

    def embed(self, picture: Picture) -> NDArray[np.float32]:
        embedding: NDArray[np.float32] = self.model.run(self.preprocessing(picture))[0]
        return embedding
