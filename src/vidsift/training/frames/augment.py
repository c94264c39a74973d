"""PEEK's augmentation, which chooses the frames of a clip to learn from this time."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

_MIN_CROP = 0.7
_DROP_RATES = 0.05, 0.25
_MIN_FRAMES, _MAX_FRAMES = 6, 32


def augment(count: int, generator: np.random.Generator) -> NDArray[np.intp]:
    """Crop, drop at random, and thin evenly. Returns sorted indices."""
    fewest = min(count, _MIN_FRAMES)
    length = generator.integers(max(fewest, math.ceil(_MIN_CROP * count)), count + 1)
    cropped = generator.integers(count - length + 1) + np.arange(length)
    draws = generator.random(length)
    stays = draws >= generator.uniform(*_DROP_RATES)
    stays[np.argsort(-draws)[:fewest]] = True
    kept: NDArray[np.intp] = cropped[stays]
    if len(kept) > _MAX_FRAMES:
        kept = kept[np.linspace(0, len(kept) - 1, _MAX_FRAMES).round().astype(int)]
    return kept
