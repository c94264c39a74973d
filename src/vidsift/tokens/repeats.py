"""What a frame shows that others have shown in the same place. Here a step is a frame."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from vidsift.likeness import averaged, novelty_of
from vidsift.tokens.arrays import Array, Floats, as_numpy
from vidsift.tokens.sequence import Grid, Tokens

_REPEAT_BELOW = 0.25  # A frame with less mean novelty is a repeat. This value is not tuned.
_SAMPLES = 8  # along each side of a token


def novelty(tokens: Tokens) -> Floats:
    """Return (clips, tokens), from 0 for a repeat of any earlier frame to 1."""
    grid, frames = tokens.grid, _thumbnails(tokens.pixels, tokens.grid)
    steps = np.unique(tokens.places // grid.area)
    new = np.ones((len(frames), *grid), np.float32)
    for number, step in enumerate(steps[1:], 1):
        new[:, step] = novelty_of(frames[:, step], frames[:, steps[:number]], grid[1:])
    return tokens.at_places(new)


def fresh_steps(pixels: Array, grid: Grid, order: Sequence[int], count: int) -> list[int]:
    """Return up to `count` frames, each of which adds enough to those taken before it."""
    frames, (first, *others) = _thumbnails(pixels, grid), dict.fromkeys(order)
    fresh = [first]
    for step in others:
        if len(fresh) == count:
            break
        if novelty_of(frames[:, step], frames[:, fresh], grid[1:]).mean() >= _REPEAT_BELOW:
            fresh.append(step)
    return fresh


def frames_differ(pixels: Array, grid: Grid, ranking: Sequence[int]) -> bool:
    return len(fresh_steps(pixels, grid, [*ranking, *range(grid.steps)], 2)) == 2


def _thumbnails(pixels: Array, grid: Grid) -> Floats:
    factor = max(1, pixels.shape[-1] // grid.columns // _SAMPLES)
    height, width = (side // factor for side in pixels.shape[-2:])
    return averaged(as_numpy(pixels)[..., : height * factor, : width * factor], (height, width))
