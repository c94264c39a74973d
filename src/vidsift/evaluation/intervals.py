"""Paired bootstrap intervals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, which needs two videos or more."""

    value: float
    low: float | None
    high: float | None

    def text(self, style: str) -> str:
        if self.low is None:
            return format(self.value, style)
        return f"{self.value:{style}} [{self.low:{style}}, {self.high:{style}}]"


class Bootstrap:
    """Resamples whole videos, as their clips are not independent, the same way for every figure."""

    def __init__(self, videos: Sequence[str], seed: int = 0) -> None:
        names, self._video_of = np.unique(videos, return_inverse=True)
        generator, count = np.random.default_rng(seed), len(names)
        self._draws = np.empty((RESAMPLES, count), np.float32)
        for draw in self._draws:
            draw[:] = np.bincount(generator.integers(count, size=count), minlength=count)

    def mean(self, values: ArrayLike) -> Estimate | None:
        """Average one value a clip, leaving out NaN."""
        known = ~np.isnan(values)
        return self.ratio(np.where(known, values, 0), known)

    def ratio(self, above: ArrayLike, below: ArrayLike) -> Estimate | None:
        """Divide two sums over the clips. None unless the lower one is above zero."""
        tops, bottoms = (np.bincount(self._video_of, np.asarray(x, float)) for x in (above, below))
        if bottoms.sum() <= 0:
            return None
        value = float(tops.sum() / bottoms.sum())
        if len(tops) < 2:
            return Estimate(value, None, None)
        drawn_tops, drawn_bottoms = (self._draws @ x.astype(np.float32) for x in (tops, bottoms))
        defined = drawn_bottoms > 0
        return self.estimate(
            np.append(np.float64(value), drawn_tops[defined] / drawn_bottoms[defined])
        )

    def sums(self, counts: NDArray[np.float64]) -> NDArray[np.float64]:
        """Add up a row for each clip: first over the clips as they are, then over each resample."""
        by_video = np.zeros((self._draws.shape[1], counts.shape[1]))
        np.add.at(by_video, self._video_of, counts)
        return np.vstack([by_video.sum(axis=0), self._draws @ by_video])

    def estimate(self, figures: NDArray[np.float64]) -> Estimate:
        """`figures` are in the order of `sums`."""
        if self._draws.shape[1] < 2:
            return Estimate(float(figures[0]), None, None)
        low, high = np.quantile(figures[1:], [0.025, 0.975])
        return Estimate(float(figures[0]), float(low), float(high))
