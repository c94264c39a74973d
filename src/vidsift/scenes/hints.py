"""Guess from the sizes of the compressed frames where a video changes, without decoding any."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vidsift.scenes.quantile import quantile
from vidsift.video.decoding.sizes import PacketSizes

_Floats = NDArray[np.float64]

_CONTEXT = 5  # seconds, or keyframes, that say what is usual
_UNUSUAL = 2.0  # times the usual size
_CERTAIN = 16.0
_NOISE_SHARE = 0.01  # of a keyframe's size


@dataclass(frozen=True)
class Hints:
    times: _Floats  # sorted
    strengths: _Floats  # from 0 to 1

    def within(self, after: float, until: float) -> Hints:
        part = slice(*np.searchsorted(self.times, [after, until], side="right"))
        return Hints(self.times[part], self.strengths[part])

    def strongest(self) -> tuple[float, float] | None:
        """Return its time and its strength. Of equals, the middle one halves the search."""
        if not len(self.times):
            return None
        best = np.flatnonzero(self.strengths == self.strengths.max())
        return float(self.times[best[len(best) // 2]]), float(self.strengths.max())


def hints_in(packets: PacketSizes | None) -> Hints:
    if packets is None or len(packets.times) < 2:
        return Hints(np.empty(0), np.empty(0))
    times, sizes, is_key = packets
    noise = _NOISE_SHARE * (quantile(sizes[is_key], 0.5) if is_key.any() else sizes.max()) + 1
    found = [
        _large_frames(times[~is_key], sizes[~is_key], noise),
        _telling_keyframes(times[is_key], sizes[is_key], noise),
    ]
    times, ratios = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(times)
    order = order[ratios[order] >= _UNUSUAL]
    return Hints(times[order], np.minimum(1, np.log(ratios[order]) / np.log(_CERTAIN)))


def _large_frames(
    times: _Floats, sizes: NDArray[np.int64], noise: float
) -> tuple[_Floats, _Floats]:
    """Return each second's largest frame, and its size against those of the seconds before."""
    if not len(times):
        return np.empty(0), np.empty(0)
    seconds = times.astype(np.int64)
    firsts = np.flatnonzero(np.diff(seconds, prepend=seconds[0] - 1))
    largest = np.maximum.reduceat(sizes, firsts)
    at = np.flatnonzero(sizes == np.repeat(largest, np.diff(firsts, append=len(sizes))))
    at = at[np.searchsorted(at, firsts)]
    return times[at], largest / (_usual_before(largest) + noise)


def _telling_keyframes(
    times: _Floats, sizes: NDArray[np.int64], noise: float
) -> tuple[_Floats, _Floats]:
    """An encoder starts a keyframe early at a cut. One on time betrays a change by its size."""
    if len(times) < 3:
        return np.empty(0), np.empty(0)
    waits, steps = np.diff(times), abs(np.diff(sizes))
    is_early = waits < 0.8 * quantile(waits, 0.9)
    return times[1:], np.where(is_early, _CERTAIN, steps / (_usual_before(steps) + noise))


def _usual_before(values: NDArray[Any]) -> _Floats:
    opening = np.full(_CONTEXT, quantile(values[: 2 * _CONTEXT], 0.5))
    before = sliding_window_view(np.concatenate([opening, values[:-1]]), _CONTEXT)
    return np.asarray(np.sort(before, axis=1)[:, _CONTEXT // 2])
