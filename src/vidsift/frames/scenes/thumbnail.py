"""A candidate's pixels, small enough to keep and to compare."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.frames.blank import SIDE
from vidsift.video.picture import Picture

CELL = 4  # pixels a side
CELLS = SIDE // CELL

Mask = NDArray[np.bool_]  # a value for each cell

_INK_RANGE = 10  # grey levels within a cell
_PLAIN_SHARE = 0.3  # of the cells have no ink on a slide, a screen or a whiteboard
CHANGED_CELL, _CHANGED_PIXEL = 7, 16  # grey levels; compression changes less
_SAME_VIEW_SHARE = 0.5  # of the cells stay as they are while a fixed camera runs
_LIGHT = 20  # grey levels by which a camera adjusts its exposure
_COLOUR_LEVELS = 6


@dataclass(frozen=True)
class Thumbnail:
    cells: NDArray[np.int16]  # each cell's mean grey level
    ink: Mask  # the cells that hold an edge, such as a letter's
    pixels: NDArray[np.uint8] | None  # grey; kept only of plain pictures, which may hold text
    colours: NDArray[np.float32]  # the roots of a histogram's shares, so at unit length
    sharpness: float

    @property
    def is_plain(self) -> bool:
        return self.pixels is not None


def thumbnail_of(picture: Picture) -> Thumbnail:
    small = picture.squeezed(SIDE, SIDE)
    grey = small.convert("L")
    pixels = np.asarray(grey)
    ink = _of_cells(np.maximum, pixels) - _of_cells(np.minimum, pixels) > _INK_RANGE
    levels = np.asarray(small.resize((CELLS, CELLS), Image.Resampling.NEAREST), np.intp)
    levels = levels * _COLOUR_LEVELS >> 8
    boxes = levels @ _COLOUR_LEVELS ** np.arange(3)
    shares = np.bincount(boxes.ravel(), minlength=_COLOUR_LEVELS**3) / boxes.size
    fine = pixels.astype(np.float32)
    steps = np.square(np.diff(fine, axis=0)).mean() + np.square(np.diff(fine, axis=1)).mean()
    return Thumbnail(
        cells=np.asarray(grey.reduce(CELL), np.int16),
        ink=ink,
        pixels=pixels if 1 - ink.mean() >= _PLAIN_SHARE else None,
        colours=np.sqrt(shares, dtype=np.float32),
        sharpness=float(np.sqrt(steps)),
    )


def changed_cells(cells: NDArray[np.int16], others: NDArray[np.int16]) -> Mask:
    """Compare one thumbnail's cells with another's, or with a stack, whatever the light does."""
    steps = others - cells
    return np.asarray(abs(steps - _light_in(steps)) > CHANGED_CELL)


def changed_closely(first: Thumbnail, second: Thumbnail) -> Mask:
    """Other words in the place of the old ones change the pixels, but hardly a cell's mean."""
    changed = changed_cells(first.cells, second.cells)
    if first.pixels is not None and second.pixels is not None:
        steps = second.pixels.astype(np.int16) - first.pixels
        steps -= _light_in(second.cells - first.cells)
        changed |= _of_cells(np.maximum, abs(steps)) > _CHANGED_PIXEL
    return changed


def is_same_view(cells: NDArray[np.int16], others: NDArray[np.int16]) -> NDArray[np.bool_]:
    """Tell whether the camera or the page has stayed where it was."""
    changed = changed_cells(cells[::2, ::2], others[..., ::2, ::2])
    return np.asarray(changed.mean(axis=(-2, -1)) <= 1 - _SAME_VIEW_SHARE)


def _light_in(steps: NDArray[np.int16]) -> NDArray[np.int16]:
    """Return the middle one of each picture's steps, as far as exposure can explain it."""
    some = steps[..., ::3, ::3]
    row = np.sort(some.reshape(*some.shape[:-2], some.shape[-1] ** 2))
    return np.asarray(row[..., row.shape[-1] // 2, None, None].clip(-_LIGHT, _LIGHT))


def _of_cells(choose: np.ufunc, pixels: NDArray[Any]) -> NDArray[Any]:
    rows = choose.reduce(pixels.reshape(CELLS, CELL, SIDE), axis=1)
    return np.asarray(choose.reduce(rows.T.reshape(CELLS, CELL, CELLS), axis=1).T)
