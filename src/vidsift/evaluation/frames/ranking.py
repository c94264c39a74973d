"""How well one list of scores ranks frames as another does."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vidsift.frames.picking import top_k


def min_max(scores: ArrayLike) -> NDArray[np.float64]:
    """The supplement's targets: from 0 to 1 within a clip, and all 0 where it is flat."""
    values = np.asarray(scores, dtype=np.float64)
    spread = np.ptp(values)
    return (values - values.min()) / spread if spread > 0 else np.zeros_like(values)


def spearman(predicted: ArrayLike, teacher: ArrayLike) -> float:
    """NaN where the teacher ranks nothing; 0 where only the prediction is flat."""
    ours, theirs = _ranks(predicted), _ranks(teacher)
    if not np.ptp(theirs):
        return math.nan
    return float(np.corrcoef(ours, theirs)[0, 1]) if np.ptp(ours) else 0.0


def recall_at(predicted: ArrayLike, teacher: ArrayLike, k: int) -> float:
    """The share of the teacher's k best that are among the predicted k best."""
    best = top_k(teacher, k)
    return len(set(best) & set(top_k(predicted, k))) / len(best)


def ndcg_at(predicted: ArrayLike, teacher: ArrayLike, k: int) -> float:
    """With the min-max targets as gains. NaN where the teacher ranks nothing."""
    gains = min_max(teacher)
    order = np.argsort(-np.asarray(predicted), kind="stable")[:k]
    discounts = 1 / np.log2(np.arange(len(order)) + 2)
    ideal = np.sort(gains)[::-1][:k] @ discounts
    return float(gains[order] @ discounts / ideal) if ideal else math.nan


def _ranks(scores: ArrayLike) -> NDArray[np.float64]:
    _, inverse, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks: NDArray[np.float64] = (counts.cumsum() - (counts - 1) / 2)[inverse]  # ties share one
    return ranks
