"""Cheap measures of how alike two pictures are, from their pixels alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_PLAINLY_NEW = 0.1  # A cell's mean change, where black to white is 2 to 4. It is not tuned.


def averaged(values: NDArray[np.float32], shape: Sequence[int]) -> NDArray[np.float32]:
    """Average the last axes down to `shape`. Cells overlap where a side does not divide evenly."""
    for axis, cells in enumerate(shape, -len(shape)):
        side, numbers = values.shape[axis], np.arange(cells)
        starts, stops = numbers * side // cells, -(-(numbers + 1) * side // cells)
        inside = (starts <= np.arange(side)[:, None]) & (np.arange(side)[:, None] < stops)
        shares = (inside / (stops - starts)).astype(np.float32)
        values = (values.swapaxes(axis, -1) @ shares).swapaxes(axis, -1)
    return values


def novelty_of(
    frame: NDArray[np.float32], others: NDArray[np.float32], cells: Sequence[int]
) -> NDArray[np.float32]:
    """Return 0 for each cell that another frame shows in the same place, and up to 1 if it is new.

    `frame` is (..., 3, height, width), and `others` has one more axis before the colours.
    """
    change = np.abs(others - frame[..., None, :, :, :]).mean(axis=-3)
    novelty: NDArray[np.float32] = 1 - np.exp(-averaged(change, cells).min(axis=-3) / _PLAINLY_NEW)
    return novelty
