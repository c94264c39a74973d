"""Map HDR (BT.2100) pictures to sRGB.

FFmpeg's converter can do this too, but takes seconds to build its table for each picture size.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import ImageFilter

_Floats = NDArray[np.float64]

_TABLE_SIDE = 49
_WHITE_NITS = 203  # BT.2408's reference white
_KNEE = 0.6  # light up to this share of white is kept as it is
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593])
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


@cache
def tone_map(is_hlg: bool, is_wide_gamut: bool) -> ImageFilter.Color3DLUT:
    levels = np.linspace(0, 1, _TABLE_SIDE)
    blue, green, red = np.meshgrid(levels, levels, levels, indexing="ij")
    signal = np.stack([red, green, blue], axis=-1).reshape(-1, 3)
    light = (_hlg_nits(signal) if is_hlg else _pq_nits(signal)) / _WHITE_NITS
    if is_wide_gamut:
        light = (light @ _BT2020_TO_BT709.T).clip(min=0)
    # Highlights roll off by their brightest channel, which keeps their hue.
    peak = light.max(axis=1, keepdims=True).clip(min=_KNEE)
    over = (peak - _KNEE) / (1 - _KNEE)
    light *= (_KNEE + (1 - _KNEE) * over / (1 + over)) / peak
    srgb = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return ImageFilter.Color3DLUT(_TABLE_SIDE, srgb.astype(np.float32).ravel())


def _pq_nits(signal: _Floats) -> _Floats:
    root = signal ** (1 / 78.84375)
    nits: _Floats = (
        10_000 * ((root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)) ** 6.2773946
    )
    return nits


def _hlg_nits(signal: _Floats) -> _Floats:
    """As on a display of 1,000 nits."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    nits: _Floats = 1000 * (scene @ _BT2020_LUMA)[:, None] ** 0.2 * scene
    return nits
