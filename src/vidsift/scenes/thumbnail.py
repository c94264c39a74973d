"""A candidate's pixels, small enough to keep and to compare."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.scenes.cells import COLUMNS, ROWS, Cells, cells_of
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.video.picture import Picture

WIDTH, HEIGHT = 320, 192  # a line of small text in full HD is still two pixels high

Grey: TypeAlias = NDArray[np.uint8]  # (HEIGHT, WIDTH)
Floats: TypeAlias = NDArray[np.float32]

_CELL_WIDTH, _CELL_HEIGHT = WIDTH // COLUMNS, HEIGHT // ROWS
_CELL_MEAN = np.full(_CELL_WIDTH, 1 / (_CELL_WIDTH * _CELL_HEIGHT), np.float32)


@dataclass(frozen=True, slots=True)
class Thumbnail:
    """What stays in memory of every candidate: about 3 kB."""

    shades: NDArray[np.uint8]  # each cell's mean grey level
    texture: NDArray[np.uint8]  # the strength of the edges in each block of 2 by 2 cells
    ink: Cells  # the cells that hold an edge, such as a letter's
    contrast: float  # the range of the shades, less a few cells: a logo or a spark
    sharpness: float


class Edges:
    """The grey steps along both axes. Unlike grey levels, they hardly change with the light."""

    def __init__(self, grey: Grey) -> None:
        self.grey, pixels = grey, grey.astype(np.float32)
        steps = np.zeros((2, HEIGHT, WIDTH), np.float32)
        np.subtract(pixels[:, 2:], pixels[:, :-2], out=steps[0, :, 1:-1])
        np.subtract(pixels[2:], pixels[:-2], out=steps[1, 1:-1])
        self._steps = steps.reshape(2, ROWS, _CELL_HEIGHT, WIDTH)
        self.shades = _cell_means(pixels.reshape(ROWS, _CELL_HEIGHT, WIDTH).sum(axis=1))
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
    return Thumbnail(
        shades=shades,
        texture=np.asarray(blocks).ravel(),
        ink=cells_of(energy > 2 * THRESHOLDS.ink_energy),
        contrast=float(ordered[-few] - ordered[few]),
        sharpness=float(np.sqrt(energy.mean())),
    )


def _cell_means(row_sums: Floats) -> Floats:
    means: Floats = row_sums.reshape(-1, _CELL_WIDTH) @ _CELL_MEAN
    return means.reshape(*row_sums.shape[:-1], COLUMNS)
