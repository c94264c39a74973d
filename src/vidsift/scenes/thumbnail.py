"""A candidate's pixels, small enough to keep and to compare."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.scenes.cells import COLUMNS, ROWS, Cells, cells_of
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.video.pictures.picture import Picture

WIDTH, HEIGHT = 320, 192  # a line of small text in full HD is still two pixels high

Grey: TypeAlias = NDArray[np.uint8]  # (HEIGHT, WIDTH)
Floats: TypeAlias = NDArray[np.float32]

_CELL_WIDTH, _CELL_HEIGHT = WIDTH // COLUMNS, HEIGHT // ROWS
_CELL_MEAN = np.full(_CELL_WIDTH, 2 / (_CELL_WIDTH * _CELL_HEIGHT), np.float32)


@dataclass(frozen=True, slots=True)
class Thumbnail:
    """What stays in memory of every candidate: about 3 kB."""

    shades: NDArray[np.uint8]  # each cell's mean grey level
    texture: NDArray[np.uint8]  # the strength of the edges in each block of 2 by 2 cells
    ink: Cells  # the cells that hold an edge, such as a letter's
    strokes: Cells  # those whose edges are thin, as in writing, and not the outline of a thing
    contrast: float  # the range of the shades, less a few cells: a logo or a spark
    sharpness: float


class Edges:
    """The grey steps along both axes. Unlike grey levels, they hardly change with the light."""

    def __init__(self, grey: Grey) -> None:
        self.grey, rows = grey, grey[::2].astype(np.float32)
        # A step spans two pixels, so those of every other row still see every edge.
        steps = np.zeros((2, HEIGHT // 2, WIDTH), np.float32)
        np.subtract(rows[:, 2:], rows[:, :-2], out=steps[0, :, 1:-1])
        np.subtract(grey[3::2], grey[1:-2:2], out=steps[1, 1:], dtype=np.float32)
        self._steps = steps.reshape(2, ROWS, _CELL_HEIGHT // 2, WIDTH)
        self.shades = _cell_means(rows.reshape(ROWS, _CELL_HEIGHT // 2, WIDTH).sum(axis=1))
        self.energy = self.times(self)

    def times(self, other: Edges) -> Floats:
        """Return the mean product of the two pictures' steps, for each axis and cell."""
        return _cell_means(np.einsum("arhw,arhw->arw", self._steps, other._steps))


def grey_of(picture: Picture) -> Grey:
    return picture.grey(WIDTH, HEIGHT)


def thumbnail_of(picture: Picture) -> Thumbnail:
    return thumbnail_from(Edges(grey_of(picture)))


def thumbnail_from(edges: Edges) -> Thumbnail:
    energy, shades = edges.energy.sum(axis=0), edges.shades.round().astype(np.uint8)
    ordered, few = np.sort(shades, axis=None, kind="stable"), shades.size // 100
    blocks = Image.fromarray(np.sqrt(energy).clip(max=255).astype(np.uint8)).reduce(2)
    is_inked = energy > 2 * THRESHOLDS.ink_energy
    shade_range = highest_nearby(edges.shades) + highest_nearby(-edges.shades)
    return Thumbnail(
        shades=shades,
        texture=np.asarray(blocks).ravel(),
        ink=cells_of(is_inked),
        strokes=cells_of(is_inked & (energy > shade_range**2)),
        contrast=float(ordered[-few] - ordered[few]),
        sharpness=float(np.sqrt(energy.mean())),
    )


def highest_nearby(values: Floats) -> Floats:
    """Return the highest value among each cell and its eight neighbours."""
    wide = values.copy()
    np.maximum(wide[:, 1:], values[:, :-1], out=wide[:, 1:])
    np.maximum(wide[:, :-1], values[:, 1:], out=wide[:, :-1])
    nearby = wide.copy()
    np.maximum(nearby[1:], wide[:-1], out=nearby[1:])
    np.maximum(nearby[:-1], wide[1:], out=nearby[:-1])
    return nearby


def _cell_means(row_sums: Floats) -> Floats:
    means: Floats = row_sums.reshape(-1, _CELL_WIDTH) @ _CELL_MEAN
    return means.reshape(*row_sums.shape[:-1], COLUMNS)
