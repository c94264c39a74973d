"""A candidate's pixels: its edges, to compare, and a thumbnail that stays in memory."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.video.pictures.picture import Picture

ROWS, COLUMNS = 36, 64  # of the cells in which edges are counted
SMALL, LARGE = (512, 288), (1024, 432)  # pixels; a cell fills one 64-bit word, or three

Grey: TypeAlias = NDArray[np.uint8]
Floats: TypeAlias = NDArray[np.float32]
Counts: TypeAlias = NDArray[np.uint8]  # a number for each cell
Mask: TypeAlias = NDArray[np.bool_]  # a set of cells
_Bits: TypeAlias = NDArray[np.uint64]  # (directions and words, ROWS, COLUMNS); a bit a pixel

_LARGE_FROM_WIDTH = 800
_FAINT, _CLEAR, _STRONG = 3, 11, 37  # grey levels across two pixels
_INKED = 8  # edges in a cell of 64 pixels: a part of a letter


class Edges:
    """Where the grey level steps up or down along each axis, at three strengths.

    Unlike grey levels, edges hardly change with the light or with the colour of a text.
    """

    def __init__(self, grey: Grey, tints: NDArray[np.uint8] | None = None) -> None:
        """`tints` holds each cell's two chroma values."""
        self.grey, self.tints = grey, tints
        height, width = grey.shape
        cell_width, cell_height = width // COLUMNS, height // ROWS
        self.words = cell_width * cell_height // 64
        self.shades = np.asarray(Image.fromarray(grey).reduce((cell_width, cell_height)))

        halved, steps = (grey >> 1).view(np.int8), np.zeros((2, height, width), np.int8)
        np.subtract(halved[:, 2:], halved[:, :-2], out=steps[0, :, 1:-1])
        np.subtract(halved[2:], halved[:-2], out=steps[1, 1:-1])
        self.sharpness = 2 * float(np.sqrt(2 * np.square(steps[:, ::7], dtype="f").mean()))
        # Put each cell's pixels side by side, so that they are packed into whole words.
        cells = steps.view(np.uint64).reshape(2, ROWS, self.words, -1, COLUMNS, cell_width // 8)
        steps = np.ascontiguousarray(cells.transpose(0, 2, 1, 4, 3, 5)).view(np.int8)

        def above(levels: int) -> _Bits:
            signs = [np.packbits(each) for each in (steps > levels // 2, steps < -(levels // 2))]
            return np.concatenate(signs).view(np.uint64).reshape(-1, ROWS, COLUMNS)

        self.faint, self.clear, self.strong = above(_FAINT), above(_CLEAR), above(_STRONG)
        # A stroke of writing has a rising and a falling edge close together. An outline has one.
        by_sign = self.clear.reshape(2, 2, self.words, ROWS, COLUMNS)
        opposite, self.thin = by_sign[::-1, 0], np.zeros_like(self.clear)
        nearby = opposite << 2 | opposite >> 2 | opposite << 3 | opposite >> 3
        self.thin.reshape(by_sign.shape)[:, 0] = by_sign[:, 0] & nearby
        self.ink = count(self.clear)
        self._reduced: dict[int, Grey] = {}

    def reduced(self, factor: int) -> Floats:
        """Return the picture at that fraction of the small size."""
        if factor not in self._reduced:
            (height, width), picture = self.grey.shape, Image.fromarray(self.grey)
            factors = factor * width // SMALL[0], factor * height // SMALL[1]
            self._reduced[factor] = np.asarray(picture.reduce(factors))
        return self._reduced[factor].astype(np.float32)

    def missing_from(self, other: Edges) -> Counts:
        """Count the clear, the strong and the thin edges of which `other` has hardly a trace.

        Fourth come the clear ones that are merely weaker there, as with noise or a person's sway.
        """
        absent = ~other.faint
        missing = self.clear & absent, self.strong & ~other.clear, self.thin & absent
        return np.stack([count(each) for each in (*missing, self.clear & ~other.clear)])


@dataclass(frozen=True, slots=True)
class Thumbnail:
    """What stays in memory of every candidate: about 7 kB."""

    shades: Counts  # each cell's mean grey level
    ink: Counts  # its clear edges
    strokes: Mask  # the cells that hold thin edges, as writing does
    inked_cells: int
    contrast: float  # the range of the shades, less a few cells: a logo or a spark
    sharpness: float


def size_for(width: int) -> tuple[int, int]:
    """Return the size at which a video's frames are compared. Small print needs the large one."""
    return LARGE if width >= _LARGE_FROM_WIDTH else SMALL


def thumbnail_of(picture: Picture) -> Thumbnail:
    return thumbnail_from(Edges(picture.grey(*SMALL)))


def thumbnail_from(edges: Edges) -> Thumbnail:
    ordered, few = np.sort(edges.shades, axis=None, kind="stable"), edges.shades.size // 100
    return Thumbnail(
        shades=edges.shades,
        ink=edges.ink,
        strokes=count(edges.thin) >= _INKED // 2,
        inked_cells=int(np.count_nonzero(edges.ink >= _INKED)),
        contrast=float(ordered[-few] - ordered[few]),
        sharpness=edges.sharpness,
    )


def tints_of(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return how much redder and bluer than green each cell is, from any small copy."""
    rows, columns = (
        (np.arange(n) * 2 + 1) * side // (2 * n)
        for n, side in zip((ROWS, COLUMNS), rgb.shape, strict=False)
    )
    red, green, blue = (rgb[rows][:, columns] >> 1).transpose(2, 0, 1)
    return np.stack([red + 128 - green, blue + 128 - green])


def count(bits: _Bits) -> Counts:
    """Count each cell's bits, up to 255."""
    total = np.add.reduce(np.bitwise_count(bits), dtype=np.uint16)
    return np.asarray(np.minimum(total, 255), np.uint8)


def share(cells: Mask) -> float:
    return int(np.count_nonzero(cells)) / cells.size


def grown(cells: Mask) -> Mask:
    """Add each cell's eight neighbours."""
    wide = cells.copy()
    wide[:, 1:] |= cells[:, :-1]
    wide[:, :-1] |= cells[:, 1:]
    result = wide.copy()
    result[1:] |= wide[:-1]
    result[:-1] |= wide[1:]
    return result
