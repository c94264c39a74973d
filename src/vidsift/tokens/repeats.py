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
    grid, frames = tokens.grid, _thumbnails(tokens.pixels, tokens.grid)
    steps = (tokens.places.cpu() // grid.area).unique().tolist()
    new = torch.ones(len(frames), *grid)
    for number, step in enumerate(steps[1:], 1):
        new[:, step] = _new_in(frames, step, steps[:number], grid)
    return new.flatten(1).to(tokens.places.device).gather(1, tokens.places)


def best_steps(tokens: Tokens, count: int, ranking: Sequence[int]) -> list[int]:
    """Take the frames in the ranking's order, or else evenly spaced; repeats come last."""
    total = tokens.grid.steps
    order = [*ranking, *even_indices(total, count), *range(total)]
    fresh = _fresh_steps(tokens.pixels, tokens.grid, order, count)
    return sorted([*dict.fromkeys([*fresh, *order])][:count])


def frames_differ(pixels: Tensor, grid: Grid, ranking: Sequence[int]) -> bool:
    return len(_fresh_steps(pixels, grid, [*ranking, *range(grid.steps)], 2)) == 2


def _fresh_steps(pixels: Tensor, grid: Grid, order: Sequence[int], count: int) -> list[int]:
    """Return up to `count` frames, each of which adds enough to those taken before it."""
    frames, (first, *others) = _thumbnails(pixels, grid), dict.fromkeys(order)
    fresh = [first]
    for step in others:
        if len(fresh) == count:
            break
        if _new_in(frames, step, fresh, grid).mean() >= _REPEAT_BELOW:
            fresh.append(step)
    return fresh


def _thumbnails(pixels: Tensor, grid: Grid) -> Tensor:
    cell = pixels.shape[-1] // grid.columns
    planes = pixels.detach().float().flatten(1, 2)
    small = functional.avg_pool2d(planes, max(1, cell // _SAMPLES)).cpu()
    thumbnails: Tensor = small.unflatten(1, (grid.steps, 3))
    return thumbnails


def _new_in(frames: Tensor, step: int, others: list[int], grid: Grid) -> Tensor:
    change = (frames[:, others] - frames[:, step, None]).abs().mean(dim=2)
    least = functional.adaptive_avg_pool2d(change, grid[1:]).amin(dim=1)
    return 1 - torch.exp(-least / _PLAINLY_NEW)
