"""What a frame shows that others have shown in the same place. Here a step is a frame."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from vidsift.spacing import even_indices
from vidsift.tokens.sequence import Grid, Tokens

# Neither of these two is tuned.
_PLAINLY_NEW = 0.1  # a token's mean change, where black to white is 2 to 4
_REPEAT_BELOW = 0.25  # a frame's mean novelty
_SAMPLES = 8  # along each side of a token


def novelty(tokens: Tokens) -> Tensor:
    """Return (clips, tokens), from 0 for a repeat of any earlier frame to 1."""
    grid, frames = tokens.grid, _thumbnails(tokens)
    steps = (tokens.places.cpu() // grid.area).unique().tolist()
    new = torch.ones(len(frames), *grid)
    for number, step in enumerate(steps[1:], 1):
        new[:, step] = _new_in(frames, step, steps[:number], grid)
    return new.flatten(1).to(tokens.places.device).gather(1, tokens.places)


def best_steps(tokens: Tokens, count: int, ranking: Sequence[int]) -> list[int]:
    """Take the frames in the ranking's order, or else evenly spaced; repeats come last."""
    grid, frames = tokens.grid, _thumbnails(tokens)
    fresh: list[int] = []
    repeats: list[int] = []
    for step in dict.fromkeys([*ranking, *even_indices(grid.steps, count), *range(grid.steps)]):
        is_repeat = bool(fresh) and _new_in(frames, step, fresh, grid).mean() < _REPEAT_BELOW
        (repeats if is_repeat else fresh).append(step)
        if len(fresh) == count:
            break
    return sorted([*fresh, *repeats][:count])


def _thumbnails(tokens: Tokens) -> Tensor:
    pixels = tokens.pixels.detach().float()
    cell = pixels.shape[-1] // tokens.grid.columns
    small = functional.avg_pool2d(pixels.flatten(1, 2), max(1, cell // _SAMPLES)).cpu()
    thumbnails: Tensor = small.unflatten(1, (tokens.grid.steps, 3))
    return thumbnails


def _new_in(frames: Tensor, step: int, others: list[int], grid: Grid) -> Tensor:
    change = (frames[:, others] - frames[:, step, None]).abs().mean(dim=2)
    least = functional.adaptive_avg_pool2d(change, grid[1:]).amin(dim=1)
    return 1 - torch.exp(-least / _PLAINLY_NEW)
