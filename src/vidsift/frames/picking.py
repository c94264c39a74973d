"""From scores to picks. Ties go to the earliest candidate; picks come in time order."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray


def even_bins(count: int, k: int) -> NDArray[np.intp]:
    """Return PEEK's bin of each of `count` evenly spaced candidates."""
    k = min(k, count)
    return np.searchsorted(np.arange(k) * count // k, np.arange(count), side="right") - 1


def stratified(
    scores: ArrayLike, k: int, bins: ArrayLike | None = None, usable: ArrayLike | None = None
) -> list[int]:
    """Take each bin's best, and the best of the rest for each bin that is empty."""
    order = _best_first(scores, usable)
    bin_of = even_bins(len(order), k) if bins is None else np.asarray(bins)
    wins = np.zeros(len(order), dtype=bool)
    wins[np.unique(bin_of[order], return_index=True)[1]] = True
    return sorted(np.concatenate([order[wins], order[~wins]])[:k].tolist())


def top_k(scores: ArrayLike, k: int, usable: ArrayLike | None = None) -> list[int]:
    return sorted(_best_first(scores, usable)[:k].tolist())


def _best_first(scores: ArrayLike, usable: ArrayLike | None) -> NDArray[np.intp]:
    """Every usable candidate comes before every other."""
    worse = -np.asarray(scores, dtype=np.float64)
    unusable = np.zeros(len(worse)) if usable is None else ~np.asarray(usable)
    return np.lexsort((worse, unusable))
