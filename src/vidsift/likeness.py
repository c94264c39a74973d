"""Cheap measures of how alike two pictures are, from their pixels alone."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

SAME_OUTLINES = 0.6  # the correlation above which two pictures have their edges in the same places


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
