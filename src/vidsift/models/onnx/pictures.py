"""From a picture to a vision tower's input."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from vidsift.models.onnx import Floats

_CUBIC = -0.75  # the parameter of PyTorch's bicubic kernel, which differs from Pillow's


def prepared(image: Image.Image, side: int, settings: Mapping[str, Any]) -> Floats:
    """Return (3, side, side). `settings` are those of the publisher's image processor."""
    square = image.convert("RGB").resize((side, side), settings["resample"])
    values = np.ascontiguousarray(np.asarray(square).transpose(2, 0, 1), np.float32)
    values *= settings["rescale_factor"]
    values -= np.reshape(settings["image_mean"], (-1, 1, 1)).astype(np.float32)
    values /= np.reshape(settings["image_std"], (-1, 1, 1)).astype(np.float32)
    return values


def shrink(pixels: Floats, height: int, width: int) -> Floats:
    """Scale (..., height, width) pixels bilinearly and without aliasing, as `resize` does."""
    planes = (Image.fromarray(plane) for plane in pixels.reshape(-1, *pixels.shape[-2:]))
    small = [np.asarray(each.resize((width, height), Image.Resampling.BILINEAR)) for each in planes]
    return np.stack(small).reshape(*pixels.shape[:-2], height, width)


def as_patches(pixels: Floats, side: int) -> Floats:
    """From (pictures, 3, height, width) to (pictures, rows, columns, a patch's values)."""
    count, rows, columns = len(pixels), pixels.shape[2] // side, pixels.shape[3] // side
    cut = pixels[:, :, : rows * side, : columns * side].reshape(count, 3, rows, side, columns, side)
    return np.asarray(cut.transpose(0, 2, 4, 1, 3, 5).reshape(count, rows, columns, -1), np.float32)


def stretched(positions: Floats, rows: int, columns: int) -> Floats:
    """Stretch (rows, columns, width) position embeddings over another grid."""
    if positions.shape[:2] == (rows, columns):
        return positions
    return _bicubic(_bicubic(positions, rows).swapaxes(0, 1), columns).swapaxes(0, 1)


def _bicubic(values: Floats, count: int) -> Floats:
    """Resample the first of three axes."""
    centres = (np.arange(count) + 0.5) * len(values) / count - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    far = np.abs(taps - centres[:, None])
    inner = ((_CUBIC + 2) * far - (_CUBIC + 3)) * far**2 + 1
    outer = _CUBIC * (((far - 5) * far + 8) * far - 4)
    weights = np.where(far <= 1, inner, outer).astype(np.float32)
    mixed: Floats = np.einsum("ot,otcw->ocw", weights, values[taps.clip(0, len(values) - 1)])
    return mixed
