"""Run a tower on some of a picture's patches, and fill in the others.

A language model suffers more from a missing token than from a rough one, so it gets them all.
"""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from vidsift.tokens.arrays import Array, Floats, Integers, as_numpy, like
from vidsift.tokens.sequence import Grid, Tokens
from vidsift.tokens.towers.base import Tower

# A step of one patch counts as this share of the usual difference between two neighbours.
# It gave the least divergence from the whole model on training clips; 0.05 and 1.5 were worse.
_NEARNESS = 0.3


class FillingTower(Tower):
    """A tower whose patches need no more than their own values, in any number and order."""

    can_fill = True
    merge: int  # a group's side in patches

    @abstractmethod
    def encode_patches(self, patches: Array, keys: Integers) -> Array:
        """Run the blocks on (patches, width). They attend to `keys`, where a patch may repeat."""

    @abstractmethod
    def connect(self, patches: Array) -> Array:
        """From the blocks' (patches, width), group after group, to a row for each group."""

    def filled(self, tokens: Tokens, count: int) -> tuple[Tokens, NDArray[np.bool_]]:
        """Run as many patches of these whole pictures as `count` groups have, and fill the rest.

        Also return (tiles, frames, rows, columns), true for each patch that ran.
        """
        grid, merge, tiles = tokens.layout, self.merge, len(tokens.places)
        steps = np.unique(tokens.places // grid.area)
        pictures = self._laid_out(as_numpy(tokens.values), grid)
        # Where the budget does not divide evenly, the first pictures run one patch more.
        counts = [len(part) for part in np.array_split(range(count * merge**2), grid.steps)] * tiles
        blank = self.embed(tokens.pixels[:1, :1] * 0) if count < grid.size else None
        ran, rows = np.zeros((tiles, tokens.grid.steps, *pictures.shape[1:3]), bool), []
        for number, picture in enumerate(pictures):
            stand_ins = np.arange(picture[..., 0].size)
            if blank:  # What is left of a patch without its position is what it shows.
                shown = picture - self._laid_out(as_numpy(blank.values), grid)[0]
                stand_ins = choose_stand_ins(shown, max(1, counts[number]))
            ran[number // grid.steps, steps[number % grid.steps]].flat[stand_ins] = True
            rows.append(self._see_through(picture, stand_ins, grid, tokens.values))
        values = like(np.stack(rows).reshape(tiles, tokens.count, -1), tokens.values)
        return replace(tokens, values=values), ran

    def _see_through(self, picture: Floats, stand_ins: Integers, grid: Grid, kind: Array) -> Floats:
        """A patch changes as its stand-in does."""
        patches, merge = picture.reshape(len(stand_ins), -1), self.merge
        running, keys = np.unique(stand_ins, return_inverse=True)
        change = (
            as_numpy(self.encode_patches(like(patches[running], kind), keys)) - patches[running]
        )
        seen: Floats = (patches + change[keys]).reshape(picture.shape)
        groups = seen.reshape(grid.rows, merge, grid.columns, merge, -1).swapaxes(1, 2)
        return as_numpy(self.connect(like(groups.reshape(-1, seen.shape[-1]), kind)))

    def _laid_out(self, groups: Floats, grid: Grid) -> Floats:
        """From groups of patches to (pictures, rows, columns, width)."""
        merge, width = self.merge, groups.shape[-1]
        apart = groups.reshape(-1, grid.rows, grid.columns, merge, merge, width).swapaxes(2, 3)
        return apart.reshape(-1, grid.rows * merge, grid.columns * merge, width)


def choose_stand_ins(patches: Floats, count: int) -> Integers:
    """Return a stand-in for each of (rows, columns, width) patches. `count` are their own.

    The next to be chosen is always the patch that is least like those so far.
    """
    flat = patches.reshape(-1, patches.shape[-1])
    apart = _squared_distances(np.argwhere(np.ones(patches.shape[:2])).astype(np.float32))
    unlike = _squared_distances(flat)
    distances = unlike / max(unlike[apart == 1].mean() if len(flat) > 1 else 1, 1e-6)
    distances += _NEARNESS * apart
    chosen, nearest = [0], distances[0].copy()
    while len(chosen) < count:
        nearest[chosen[-1]] = -1
        chosen.append(int(nearest.argmax()))
        np.minimum(nearest, distances[chosen[-1]], out=nearest)
    stand_ins: Integers = np.array(chosen)[distances[:, chosen].argmin(axis=1)]
    return stand_ins


def _squared_distances(points: Floats) -> Floats:
    products = points @ points.T
    lengths = products.diagonal()
    distances: Floats = (lengths[:, None] + lengths - 2 * products).clip(0)
    return distances
