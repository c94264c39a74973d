"""How alike two frames look where their pixels cannot be laid on each other, as in a film."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from vidsift.models import SHIPPED
from vidsift.models.encoder import OnnxEncoder
from vidsift.models.selector_folder import MANIFEST, shipped_folder
from vidsift.scenes.thumbnail import Floats

_COLOUR_SHARE = 0.25  # of an appearance; colours outlast a camera's move better than shapes do
_COLOUR_LEVELS = 6


@dataclass(frozen=True)
class Calibration:
    """The `scenes` part of the shipped encoder's manifest, which scripts/fit_scenes.py writes.

    A distance is 1 - the dot product of two appearances: about 1 for unrelated pictures.
    """

    centre: Floats  # all embeddings point much the same way; what is left tells them apart
    cut: float  # seven in ten pairs of frames from one shot lie closer
    entrance: float  # the distance that best tells an empty room from the same with somebody in it
    comeback: float  # half of the pairs from one shot lie closer, and hardly any others

    def appearance(self, embedding: Floats, colours: Floats) -> Floats:
        direction = embedding - self.centre
        direction *= (1 - _COLOUR_SHARE) ** 0.5 / max(1e-12, float(np.linalg.norm(direction)))
        return np.concatenate([direction, _COLOUR_SHARE**0.5 * colours], dtype=np.float32)


def colours_of(rgb: NDArray[np.uint8]) -> Floats:
    """Return the roots of a histogram's shares, which are at unit length.

    A pixel is shared between its nearest levels, or a plain wall would jump with the light.
    """
    levels = rgb[::4, ::4].reshape(-1, 3).T * np.float32((_COLOUR_LEVELS - 1) / 255)
    nearness = 1 - abs(levels[:, None] - np.arange(_COLOUR_LEVELS, dtype=np.float32)[:, None])
    red, green, blue = nearness.clip(min=0)
    counts = (red[:, None] * green).reshape(_COLOUR_LEVELS**2, -1) @ blue.T
    return np.asarray(np.sqrt(counts.ravel() / levels.shape[1]), np.float32)


@cache
def shipped_encoder() -> OnnxEncoder:
    """Scenes are always found with it, so a selector that a user trained needs no calibration."""
    return shipped_folder().encoder("cpu")


@cache
def shipped_calibration() -> Calibration:
    fitted = json.loads((SHIPPED / MANIFEST).read_bytes())["scenes"]
    centre = np.array(fitted["centre"].split(), np.float32)
    return Calibration(centre, fitted["cut"], fitted["entrance"], fitted["comeback"])
