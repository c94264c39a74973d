"""A batch of clips as tokens, each of which knows its true place. It knows no model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor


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
    values: Tensor  # (clips, tokens, ...)
    places: Tensor  # (clips, tokens): rising indices into the grid
    grid: Grid
    pixels: Tensor  # (clips, frames, 3, height, width), whole
    lead: Tensor | None = None  # a class token, which is never dropped
    weights: Tensor | None = None  # (clips, steps): how many steps each one stands for

    @classmethod
    def whole(
        cls, values: Tensor, grid: Grid, pixels: Tensor, lead: Tensor | None = None
    ) -> Tokens:
        places = torch.arange(grid.size, device=values.device).expand(len(values), -1)
        return cls(values, places, grid, pixels, lead)

    @property
    def count(self) -> int:
        return self.places.shape[1]

    @property
    def layout(self) -> Grid:
        """The grid that the tokens fill, as long as only whole steps have been dropped."""
        return self.grid._replace(steps=self.count // self.grid.area)

    def take(self, index: Tensor) -> Tokens:
        """`index` is (clips, n) and rises."""
        clips = torch.arange(len(index), device=index.device)[:, None]
        return replace(self, values=self.values[clips, index], places=self.places[clips, index])

    def take_steps(self, steps: Tensor) -> Tokens:
        inside = torch.arange(self.grid.area, device=steps.device)
        return self.take((steps[:, :, None] * self.grid.area + inside).flatten(1))

    def best(self, scores: Tensor, count: int) -> Tokens:
        """Keep the best of one ranking over each whole clip. Ties go to the earliest."""
        ranked = scores.float().argsort(dim=1, descending=True, stable=True)
        return self.take(ranked[:, :count].sort(dim=1).values)

    def mask(self) -> Tensor:
        """Return (clips, steps, rows, columns), true where a token is left."""
        flat = torch.zeros(len(self.places), self.grid.size, dtype=torch.bool)
        return flat.scatter(1, self.places.cpu(), True).view(-1, *self.grid)
