"""Divide a share of the tokens among fewer steps, a smaller picture and single tokens.

A planner takes the grid, the share, and a function that tells whether two of the frames differ.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from vidsift.tokens.sequence import Grid

_TRIMMED_DOWN_TO = 0.75  # of a frame's tokens; models suffer from deeper cuts inside a frame
_FILLED_DOWN_TO = 0.45  # of a frame's patches, when the others are filled in


class Plan(NamedTuple):
    grid: Grid  # after dropping steps and shrinking the picture
    tokens: int


def equal_shares(
    grid: Grid,
    keep: float,
    frames_differ: Callable[[], bool],
    *,
    drops_steps: bool,
    resizes: bool,
    scores: bool,
) -> Plan:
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


def whole_frames_first(
    grid: Grid, keep: float, frames_differ: Callable[[], bool], *, scores: bool, shrinks: bool
) -> Plan:
    """A small remainder is trimmed by a scorer. A large one costs a frame, and below one frame
    the picture shrinks.

    With `shrinks`, smaller pictures trim where no scorer does, and make room for a second frame.
    """
    count = _count(grid, keep)
    steps = _steps(grid, count, trims=scores or shrinks)
    if shrinks and steps == 1 and count >= grid.area and frames_differ():
        steps = 2
    return _fitted(grid._replace(steps=steps), count, scores)


def all_frames_filled(grid: Grid, keep: float, frames_differ: Callable[[], bool]) -> Plan:
    """Share the patches among as many frames as can bear it. Of mere repeats, whole ones stay."""
    count = _count(grid, keep)
    least = _FILLED_DOWN_TO if frames_differ() else 1
    steps = min(grid.steps, max(1, int(count / grid.area / least)))
    return Plan(grid._replace(steps=steps), min(count, steps * grid.area))


def _steps(grid: Grid, count: int, trims: bool) -> int:
    begun = math.ceil(count / grid.area)
    is_near = count >= _TRIMMED_DOWN_TO * begun * grid.area
    return begun if trims and is_near else max(1, count // grid.area)


def _fitted(grid: Grid, count: int, scores: bool) -> Plan:
    if scores and count >= _TRIMMED_DOWN_TO * grid.size:
        return Plan(grid, min(count, grid.size))
    return Plan(small := _shrunk(grid, count / grid.size), small.size)


def _count(grid: Grid, keep: float) -> int:
    return max(1, round(keep * grid.size))


def _shrunk(grid: Grid, share: float) -> Grid:
    """Return the grid of about the same shape whose area is nearest to that share."""
    sides = [side * math.sqrt(min(1.0, share)) for side in grid[1:]]
    choices = product(*(sorted({max(1, math.floor(s)), math.ceil(s - 1e-9)}) for s in sides))
    rows, columns = min(choices, key=lambda each: abs(math.prod(each) - share * grid.area))
    return Grid(grid.steps, rows, columns)
