"""Undo a camera's move between two pictures: a shift, with a little turn and zoom."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import COLUMNS, ROWS, SMALL, Edges, Floats, Grey

WIDTH, HEIGHT = SMALL
_COARSE, _FINER = 8, (4, 2)  # by which the pictures are reduced to find the shift, and to refine it
_MOST_STEPS, _SETTLED_PIXELS = 5, 0.15
_FITTED_PIXELS = 1000  # those with the strongest edges
_WINDOW = np.outer(np.hanning(HEIGHT // _COARSE), np.hanning(WIDTH // _COARSE)).astype("f") ** 0.5
_CENTRE = np.array([WIDTH / 2, HEIGHT / 2])
_CELL = np.array([WIDTH / COLUMNS, HEIGHT / ROWS])
_CELL_CENTRES = np.ascontiguousarray((np.indices((COLUMNS, ROWS)).T + 0.5) * _CELL - _CENTRE)


class Warp(NamedTuple):
    """The first picture's point p, from its centre, is the second's `matrix @ p + shift`."""

    matrix: NDArray[np.float64]
    shift: NDArray[np.float64]  # in pixels of a small copy, right and down

    def applied(self, second: Grey) -> Grey:
        """Return the small copy of the second picture as the first camera would have seen it."""
        offset = self.shift + _CENTRE - self.matrix @ _CENTRE
        terms = np.column_stack([self.matrix, offset]).ravel().tolist()
        moved = Image.fromarray(second).transform(
            (WIDTH, HEIGHT), Image.Transform.AFFINE, terms, Image.Resampling.BILINEAR
        )
        return np.asarray(moved)

    def overlap(self) -> NDArray[np.bool_]:
        """Mark the first picture's cells that lie well inside the second."""
        inside = abs(_CELL_CENTRES @ self.matrix.T + self.shift) < _CENTRE - _CELL
        return np.asarray(inside[..., 0] & inside[..., 1])


def find_warp(first: Edges, second: Edges) -> Warp | None:
    """Return None if the pictures have nothing in common, or if the camera has not moved."""
    shift = _coarse_shift(first.reduced(_COARSE), second.reduced(_COARSE))
    if shift is None:
        return None
    warp = Warp(np.eye(2), shift * _COARSE)
    for factor in _FINER:
        warp, likeness = _refined(first.reduced(factor), second.reduced(factor), warp, factor)
        if likeness < THRESHOLDS.aligned_likeness:
            return None
    corner_moves = abs(warp.shift) + abs(warp.matrix - np.eye(2)) @ _CENTRE
    return warp if 2 * _SETTLED_PIXELS < corner_moves.max() < WIDTH / 2 else None


def small_copy(grey: Grey) -> Grey:
    is_small = grey.shape[::-1] == SMALL
    return (
        grey if is_small else np.asarray(Image.fromarray(grey).resize(SMALL, Image.Resampling.BOX))
    )


def _coarse_shift(first: Floats, second: Floats) -> NDArray[np.float64] | None:
    """Phase correlation, which heeds neither brightness nor contrast."""
    spectra = np.fft.rfft2([(each - each.mean()) * _WINDOW for each in (first, second)])
    cross = spectra[1] * spectra[0].conj()
    peaks = np.fft.irfft2(cross / (abs(cross) + 1e-3), first.shape)
    if peaks.max() < THRESHOLDS.shift_peak:
        return None
    place = np.unravel_index(peaks.argmax(), first.shape)
    shift = []
    for line, at in (peaks[place[0]], place[1]), (peaks[:, place[1]], place[0]):
        # A shift between two pixels shares its peak between them.
        before, peak, after = line[[at - 1, at, (at + 1) % len(line)]].clip(min=0)
        whole = (at + len(line) // 2) % len(line) - len(line) // 2
        shift.append(whole + (after - before) / (peak + max(before, after)))
    return np.array(shift, np.float64)


def _refined(first: Floats, second: Floats, start: Warp, factor: int) -> tuple[Warp, float]:
    """Lucas and Kanade's least squares, which also fits the exposure and discounts outliers.

    Also return the correlation of the pixels that it has laid on each other.
    """
    height, width = first.shape
    flat, inner = first.ravel(), np.arange(width, (height - 1) * width, 1 + 2 * (factor < 4))
    down, right = ((flat[inner + step] - flat[inner - step]) / 2 for step in (width, 1))
    strengths = (abs(down) + abs(right)) * (inner % width > 0) * (inner % width < width - 1)
    strongest = np.argpartition(strengths, -_FITTED_PIXELS)[-_FITTED_PIXELS:]
    chosen, down, right = inner[strongest], down[strongest], right[strongest]
    levels = flat[chosen]
    centre = np.array([[width - 1], [height - 1]]) / 2
    x, y = points = np.array([chosen % width, chosen // width]) - centre
    # How the levels change with a shift, a zoom, a turn, the contrast and the brightness.
    slopes = np.array(
        [right, down, right * x + down * y, down * x - right * y, levels, np.ones_like(levels)]
    )
    matrix, shift, exposure = start.matrix, start.shift / factor, np.array([1.0, 0.0])
    for _ in range(_MOST_STEPS):
        seen, inside = _sampled(second, matrix @ points + shift[:, None] + centre)
        errors = seen - exposure @ slopes[4:]
        usual = abs(errors[inside]).mean() + 1 if inside.any() else 1
        weighted = slopes * (inside / (1 + (errors / usual) ** 2))
        step = np.linalg.solve(weighted @ slopes.T + 1e-3 * np.eye(6), weighted @ errors)
        exposure += step[4:]
        *move, zoom, turn = -step[:4] / max(0.3, exposure[0])
        shift, matrix = shift + matrix @ move, matrix @ [[1 + zoom, -turn], [turn, 1 + zoom]]
        if np.hypot(*move) + np.hypot(zoom, turn) * width / 2 < _SETTLED_PIXELS:
            break
    one, other = (each[inside] - each.mean() for each in (levels, seen))
    return Warp(matrix, shift * factor), float(
        one @ other / np.sqrt((one @ one) * (other @ other) + 1)
    )


def _sampled(picture: Floats, points: NDArray[np.float64]) -> tuple[Floats, NDArray[np.bool_]]:
    """Interpolate the picture at the points, and tell which of them lie inside it."""
    height, width = picture.shape
    x, y = points[0].clip(0, width - 1.001), points[1].clip(0, height - 1.001)
    left, top, flat = x.astype(np.intp), y.astype(np.intp), picture.ravel()
    at, across = top * width + left, x - left
    upper = flat[at] + across * (flat[at + 1] - flat[at])
    lower = flat[at + width] + across * (flat[at + width + 1] - flat[at + width])
    return upper + (y - top) * (lower - upper), (x == points[0]) & (y == points[1])
