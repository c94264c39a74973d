"""A batch of clips as tokens, each of which knows its true place. It knows no model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidsift.tokens.arrays import Array, Floats, Integers


class Grid(NamedTuple):
    steps: int  # in time; a step is one frame, or the few that share a token
    rows: int
    columns: int

    @property
    def area(self) -> int:
        return self.rows * self.columns

    @property
    def size(self) -> int:
        return self.steps * self.area


@dataclass(frozen=True)
class Tokens:
    values: Array  # (clips, tokens, ...)
    places: Integers  # (clips, tokens): rising indices into the grid
    grid: Grid
    pixels: Array  # (clips, frames, 3, height, width), whole
    class_token: Array | None = None  # it is never dropped
    registers: tuple[int, ...] = ()  # places within a step; see aids.py
    variant: str = ""  # what else decides the values, besides the pixels and the places

    @classmethod
    def whole(cls, values: Array, grid: Grid, pixels: Array) -> Tokens:
        return cls(values, np.tile(np.arange(grid.size), (len(values), 1)), grid, pixels)

    @property
    def count(self) -> int:
        return int(self.places.shape[1])

    @property
    def layout(self) -> Grid:
        """The grid that the tokens fill, as long as only whole steps have been dropped."""
        return self.grid._replace(steps=self.count // self.grid.area)

    def take(self, index: Integers) -> Tokens:
        """`index` is (clips, n) and rises."""
        clips = np.arange(len(index))[:, None]
        return replace(self, values=self.values[clips, index], places=self.places[clips, index])

    def take_steps(self, steps: Integers) -> Tokens:
        index = steps[:, :, None] * self.grid.area + np.arange(self.grid.area)
        return self.take(index.reshape(len(steps), -1))

    def best(self, scores: Floats, count: int) -> Tokens:
        """Keep the best of one ranking over each whole clip. Ties go to the earliest."""
        return self.take(np.sort((-scores).argsort(axis=1, stable=True)[:, :count], axis=1))

    def at_places(self, by_place: Floats) -> Floats:
        """From (clips, steps, rows, columns) to the (clips, tokens) of those that are left."""
        return np.take_along_axis(by_place.reshape(len(by_place), -1), self.places, axis=1)

    def mask(self) -> NDArray[np.bool_]:
        """Return (clips, steps, rows, columns), true where a token is left."""
        flat = np.zeros((len(self.places), self.grid.size), bool)
        np.put_along_axis(flat, self.places, True, axis=1)
        return flat.reshape(-1, *self.grid)
