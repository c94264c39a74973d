"""Cheap measures of how alike two pictures are, from their pixels alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SAME_OUTLINES = 0.6  # the correlation above which two pictures have their edges in the same places

# These weights are a least-squares fit to the distances of SigLIP's embeddings on MSR-VTT clips.
_BY_LAYOUT, _BY_COLOURS, _BY_TIME, _ALWAYS = 0.13, 0.19, 0.034, 0.01
_THUMBNAIL, _LAYOUT, _LEVELS = 28, 7, 4
_PLAINLY_NEW = 0.1  # A cell's mean change, where black to white is 2 to 4. It is not tuned.


def layout_of(grey: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return where a small picture is light and dark, so that a dot product is a correlation."""
    layout = grey.ravel() - grey.mean()
    return np.asarray(layout / max(1.0, float(np.linalg.norm(layout))))


def outlines_of(grids: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return where each grey picture has edges, so that a dot product is a correlation."""
    steps = [abs(np.diff(grids, axis=axis)).reshape(len(grids), -1) for axis in (1, 2)]
    outlines = np.hstack(steps)
    outlines -= outlines.mean(axis=1, keepdims=True)
    return np.asarray(outlines / np.linalg.norm(outlines, axis=1, keepdims=True).clip(min=1e-6))


def averaged(values: NDArray[np.float32], shape: Sequence[int]) -> NDArray[np.float32]:
    """Average the last axes down to `shape`. Cells overlap where a side does not divide evenly."""
    for axis, cells in enumerate(shape, -len(shape)):
        side, numbers = values.shape[axis], np.arange(cells)
        starts, stops = numbers * side // cells, -(-(numbers + 1) * side // cells)
        inside = (starts <= np.arange(side)[:, None]) & (np.arange(side)[:, None] < stops)
        shares = (inside / (stops - starts)).astype(np.float32)
        values = (values.swapaxes(axis, -1) @ shares).swapaxes(axis, -1)
    return values


def frame_distances(frames: NDArray[np.float32]) -> NDArray[np.float64]:
    """Guess 1 - cosine between the embeddings of a clip's (frames, 3, height, width) pixels."""
    small = averaged(frames, (_THUMBNAIL, _THUMBNAIL))
    small = small / max(1, np.abs(small).max())
    layout = averaged(small, (_LAYOUT, _LAYOUT)).reshape(len(frames), -1).astype(np.float64)
    levels = ((small + 1) * _LEVELS / 2).astype(int).clip(0, _LEVELS - 1)
    red, green, blue = levels.reshape(len(frames), 3, -1).swapaxes(0, 1)
    bins = (red * _LEVELS + green) * _LEVELS + blue
    counts = np.stack([np.bincount(each, minlength=_LEVELS**3) for each in bins])
    colours, times = np.sqrt(counts / _THUMBNAIL**2), np.arange(len(frames)) / len(frames)
    distances: NDArray[np.float64] = (
        _BY_LAYOUT * np.abs(layout[:, None] - layout).mean(axis=-1)
        + _BY_COLOURS * np.linalg.norm(colours[:, None] - colours, axis=-1)
        + _BY_TIME * np.abs(times[:, None] - times)
        + _ALWAYS * (1 - np.eye(len(frames)))
    )
    return distances


def novelty_of(
    frame: NDArray[np.float32], others: NDArray[np.float32], cells: Sequence[int]
) -> NDArray[np.float32]:
    """Return 0 for each cell that another frame shows in the same place, and up to 1 if it is new.

    `frame` is (..., 3, height, width), and `others` has one more axis before the colours.
    """
    change = np.abs(others - frame[..., None, :, :, :]).mean(axis=-3)
    novelty: NDArray[np.float32] = 1 - np.exp(-averaged(change, cells).min(axis=-3) / _PLAINLY_NEW)
    return novelty
