"""Divide a share of the tokens among fewer steps, a smaller picture and single tokens."""

from __future__ import annotations

import math
from itertools import product
from typing import NamedTuple

from vidsift.tokens.sequence import Grid

_TRIMMED_DOWN_TO = 0.75  # of a frame's tokens; models suffer from deeper cuts inside a frame
_SHRUNK_DOWN_TO = 0.5  # likewise; at a quarter, SmolVLM's captions lose half their CIDEr


class Plan(NamedTuple):
    grid: Grid  # after dropping steps and shrinking the picture
    tokens: int


def equal_shares(grid: Grid, keep: float, drops_steps: bool, resizes: bool, scores: bool) -> Plan:
    """Each of the ways saves the same factor."""
    count, ways, small = _count(grid, keep), drops_steps + resizes + scores, grid
    if drops_steps:
        steps = max(
            math.ceil(keep * grid.steps - 1e-9) * (ways > 1),
            round(keep ** (1 / ways) * grid.steps),
            1,
        )
        small, ways = grid._replace(steps=steps), ways - 1
    if resizes:
        small = _shrunk(small, (count / small.size) ** (1 / ways))
    return Plan(small, min(count, small.size) if scores else small.size)


def whole_frames_first(grid: Grid, keep: float, scores: bool) -> Plan:
    """A small remainder is trimmed by a scorer. A large one costs a frame, and below one frame
    the picture shrinks."""
    count = _count(grid, keep)
    small = grid._replace(steps=math.ceil(count / grid.area))
    if count < grid.area or _can_trim(small, count, scores):
        return _fitted(small, count, scores)
    return Plan(small := grid._replace(steps=count // grid.area), small.size)


def small_frames_first(grid: Grid, keep: float, scores: bool, fresh: int) -> Plan:
    """Pictures shrink to make room for the `fresh` frames, which repeat no other."""
    count = _count(grid, keep)
    room = int(count / (_SHRUNK_DOWN_TO * grid.area))
    steps = max(math.ceil(count / grid.area), min(fresh, room))
    return _fitted(grid._replace(steps=steps), count, scores)


def _can_trim(grid: Grid, count: int, scores: bool) -> bool:
    return scores and count >= _TRIMMED_DOWN_TO * grid.size


def _fitted(grid: Grid, count: int, scores: bool) -> Plan:
    if _can_trim(grid, count, scores):
        return Plan(grid, count)
    return Plan(small := _shrunk(grid, count / grid.size), small.size)


def _count(grid: Grid, keep: float) -> int:
    return max(1, round(keep * grid.size))


def _shrunk(grid: Grid, share: float) -> Grid:
    """Return the grid of about the same shape whose area is nearest to that share."""
    sides = [side * math.sqrt(min(1.0, share)) for side in grid[1:]]
    choices = product(*(sorted({max(1, math.floor(s)), math.ceil(s - 1e-9)}) for s in sides))
    rows, columns = min(choices, key=lambda each: abs(math.prod(each) - share * grid.area))
    return Grid(grid.steps, rows, columns)
