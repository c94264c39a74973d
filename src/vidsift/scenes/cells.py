"""Sets of a thumbnail's cells, held as the bits of an integer.

`a & b`, `a | b`, `a & ~b` and `a.bit_count()` are the set operations. A set takes 256 bytes and an
operation a fraction of a microsecond, so every pair of neighbouring candidates can keep several.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Cells: TypeAlias = int  # bit `row * COLUMNS + column`
_Shift: TypeAlias = Callable[[Cells], Cells]

ROWS, COLUMNS = 32, 64
COUNT = ROWS * COLUMNS
ALL: Cells = (1 << COUNT) - 1

_FIRST_COLUMN: Cells = sum(1 << row * COLUMNS for row in range(ROWS))
_LAST_COLUMN: Cells = _FIRST_COLUMN << COLUMNS - 1


def cells_of(mask: NDArray[np.bool_]) -> Cells:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def in_at_least(sets: Sequence[Cells], count: float) -> Cells:
    """Return the cells that are in `count` or more of the sets."""
    if len(sets) < count or not sets:
        return 0
    packed = np.frombuffer(b"".join(each.to_bytes(COUNT // 8, "little") for each in sets), np.uint8)
    masks = np.unpackbits(packed, bitorder="little").reshape(len(sets), COUNT)
    return cells_of(masks.sum(axis=0) >= count)


def rows(first: int, stop: int) -> Cells:
    return (1 << stop * COLUMNS) - (1 << first * COLUMNS)


def whole_rows(cells: Cells) -> Cells:
    return sum(row for row in (rows(n, n + 1) for n in range(ROWS)) if row & cells)


def share(cells: Cells) -> float:
    return cells.bit_count() / COUNT


def grown(cells: Cells, steps: int = 1) -> Cells:
    for _ in range(steps):
        cells |= _left(cells) | _right(cells)
        cells |= _up(cells) | _down(cells)
    return cells


def in_blocks(cells: Cells) -> Cells:
    """Keep the cells that lie in a full block of 3 by 3."""
    cells &= _left(cells) & _right(cells)
    return grown(cells & _up(cells) & _down(cells))


def flooded(seeds: Cells, through: Cells, steps: int) -> Cells:
    """Add the cells of `through` that `steps` moves from neighbour to neighbour can reach."""
    for _ in range(steps):
        seeds |= grown(seeds) & through
    return seeds


def in_lines(cells: Cells, length: int) -> Cells:
    """Keep the cells that lie in a row or a column of `length`."""
    return in_rows(cells, length) | _in_runs(cells, length, _up, _down)


def in_rows(cells: Cells, length: int) -> Cells:
    """A row may skip single cells, as between two words."""
    return _in_runs(cells | _left(cells) & _right(cells), length, _left, _right) & cells


def _in_runs(cells: Cells, length: int, back: _Shift, forth: _Shift) -> Cells:
    for _ in range(length - 1):
        cells &= back(cells)
    for _ in range(length - 1 if cells else 0):
        cells |= forth(cells)
    return cells


def _left(cells: Cells) -> Cells:
    return (cells & ~_FIRST_COLUMN) >> 1


def _right(cells: Cells) -> Cells:
    return (cells & ~_LAST_COLUMN) << 1


def _up(cells: Cells) -> Cells:
    return cells >> COLUMNS


def _down(cells: Cells) -> Cells:
    return cells << COLUMNS & ALL
