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
    grid: Grid, keep: float, frames_differ: Callable[[], bool], *, scores: bool
) -> Plan:
    """Drop whole frames down to two, then thin those two down to half, then keep only one.

    A small remainder is trimmed from every frame, by a scorer or else by a smaller picture.
    """
    count = _count(grid, keep)
    steps = math.ceil(count / grid.area)
    if count < _TRIMMED_DOWN_TO * steps * grid.area:
        steps = max(1, count // grid.area)
    if steps == 1 < grid.steps and count >= grid.area and frames_differ():
        steps = 2
    fewer = grid._replace(steps=steps)
    if scores and count >= _TRIMMED_DOWN_TO * fewer.size:
        return Plan(fewer, min(count, fewer.size))
    return Plan(small := _shrunk(fewer, count / fewer.size), small.size)


def all_frames_filled(grid: Grid, keep: float, frames_differ: Callable[[], bool]) -> Plan:
    """Share the patches among as many frames as can bear it.

    Where all frames look alike, a second one adds nothing, so fewer frames run whole instead.
    """
    count = _count(grid, keep)
    least = _FILLED_DOWN_TO if frames_differ() else 1
    steps = min(grid.steps, max(1, int(count / grid.area / least)))
    return Plan(grid._replace(steps=steps), min(count, steps * grid.area))


def _count(grid: Grid, keep: float) -> int:
    return max(1, round(keep * grid.size))


def _shrunk(grid: Grid, share: float) -> Grid:
    """Return the grid of about the same shape whose area is nearest to that share."""
    sides = [side * math.sqrt(min(1.0, share)) for side in grid[1:]]
    choices = product(*(sorted({max(1, math.floor(s)), math.ceil(s - 1e-9)}) for s in sides))
    rows, columns = min(choices, key=lambda each: abs(math.prod(each) - share * grid.area))
    return Grid(grid.steps, rows, columns)
