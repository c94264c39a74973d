"""The paper's validation metrics, and the share of the gap closed, on held-out clips."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidsift.evaluation.frames.ranking import ndcg_at, recall_at, spearman
from vidsift.evaluation.intervals import Bootstrap, Estimate
from vidsift.training.frames.examples import Example

_BUDGETS = (1, 2, 4, 8)


@dataclass(frozen=True)
class Fit:
    scorer: Any  # a PeekTransformer or a RelativeScorer
    method: str  # how it was validated, in words
    metrics: dict[str, Estimate | None]
    history: list[dict[str, float]]


def on_all_frames(seen: NDArray[np.bool_], scores: NDArray[np.floating]) -> NDArray[np.float64]:
    """Rank last the frames that a scorer was not shown."""
    full = np.full(len(seen), scores.min() - 1.0, np.float64)
    full[seen] = scores
    return full


def mean_spearman(examples: Sequence[Example], scores: Sequence[NDArray[np.float64]]) -> float:
    values = np.array([spearman(s, e.teacher) for e, s in zip(examples, scores, strict=True)])
    return 0.0 if np.isnan(values).all() else float(np.nanmean(values))


def gains_over_middle(
    examples: Sequence[Example], scores: Sequence[NDArray[np.floating]]
) -> NDArray[np.float64]:
    pairs = zip(examples, scores, strict=True)
    return np.array([e.teacher[s.argmax()] - e.teacher[len(s) // 2] for e, s in pairs], np.float64)


def measure(
    examples: Sequence[Example], scores: Sequence[NDArray[np.float64]], seed: int
) -> dict[str, Estimate | None]:
    bootstrap = Bootstrap([example.video for example in examples], seed)
    teachers = [example.teacher for example in examples]
    pairs = list(zip(scores, teachers, strict=True))
    gains, gaps = gains_over_middle(examples, scores), gains_over_middle(examples, teachers)
    metrics = {
        "gap_closed@1": bootstrap.ratio(gains, gaps),
        "spearman": bootstrap.mean([spearman(*pair) for pair in pairs]),
    }
    for name, metric in (("recall", recall_at), ("ndcg", ndcg_at)):
        for k in _BUDGETS:
            metrics[f"{name}@{k}"] = bootstrap.mean([metric(*pair, k) for pair in pairs])
    return metrics
