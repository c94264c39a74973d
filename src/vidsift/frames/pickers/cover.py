"""The candidates that together show the most: a frame for each scene first, then what varies."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.picking import top_k
from vidsift.frames.scenes.scenes import Scenes

_Floats = NDArray[np.float64]

_SCENE_SHARE = 0.15  # of the votes go to the scenes equally, and the rest by their length
_SCORE, _SHARPNESS = 0.03, 0.05  # what one deviation, and a factor of e, are worth in distance
_UNSHOWN = 2.0  # the distance of a candidate that no pick resembles
_NOTHING = 5e-4  # a gain that noise alone can give
_REPEAT = 0.3  # a query's match loses all of its worth when it is this close to a pick


def pick(candidates: Candidates, scores: Scores) -> list[int]:
    if candidates.scenes is None:
        return top_k(scores, candidates.k, candidates.usable)
    if candidates.is_query:
        return relevant_and_unlike(
            candidates.scenes.missed, candidates.usable, scores, candidates.k
        )
    scenes, votes = candidates.scenes, _votes(candidates.scenes)
    cost = scenes.missed + _flaws(scenes, scores)
    if (
        candidates.k >= scenes.count
    ):  # every scene gets a frame, which should be typical of it alone
        cost[scenes.scene[:, None] != scenes.scene] = _UNSHOWN
    picks: list[int] = []
    left = np.full(len(scores), _UNSHOWN)
    for _ in range(min(candidates.k, len(scores))):
        picks.append(
            _best(cost, votes, left, _allowed(scenes, picks), candidates.times[picks], candidates)
        )
        left = np.minimum(left, cost[:, picks[-1]])
    # An early pick had to stand for everything. Now it may move to where it serves best.
    for place in range(len(picks) if len(picks) <= 64 else 0):
        others = picks[:place] + picks[place + 1 :]
        left = cost[:, others].min(axis=1, initial=_UNSHOWN)
        allowed = _allowed(scenes, others)
        picks[place] = _best(cost, votes, left, allowed, candidates.times[others], candidates)
    return sorted(picks)


def _votes(scenes: Scenes) -> _Floats:
    seconds = scenes.seconds * scenes.shows
    of_scene = np.bincount(scenes.scene, seconds)[scenes.scene].clip(min=1e-6)
    by_length, equal = seconds / seconds.sum(), seconds / of_scene / scenes.count
    return np.asarray((1 - _SCENE_SHARE) * by_length + _SCENE_SHARE * equal)


def _flaws(scenes: Scenes, scores: Scores) -> _Floats:
    """Return how far each candidate falls behind the best of its scene, as a distance."""
    means = np.bincount(scenes.scene, scores) / np.bincount(scenes.scene).clip(min=1)
    deviation = (scores - means[scenes.scene])[scenes.shows].std()
    merit = _SCORE * scores / max(1e-6, deviation)
    merit = merit + _SHARPNESS * np.log(scenes.sharpness + 1)
    best = np.full(scenes.scene.max() + 1, -np.inf)
    np.maximum.at(best, scenes.scene[scenes.shows], merit[scenes.shows])
    return np.asarray(best[scenes.scene] - merit).clip(min=0)


def _allowed(scenes: Scenes, picks: list[int]) -> NDArray[np.bool_]:
    """No scene is repeated while another is missing."""
    free = np.ones(len(scenes.scene), bool)
    free[picks] = False
    missing = scenes.shows & ~np.isin(scenes.scene, scenes.scene[picks])
    return next(each for each in (missing, scenes.shows & free, free) if each.any())


def _best(
    cost: _Floats,
    votes: _Floats,
    left: _Floats,
    allowed: NDArray[np.bool_],
    taken: _Floats,
    candidates: Candidates,
) -> int:
    """Return the allowed candidate that takes most off what is left unshown."""
    numbers = np.flatnonzero(allowed)
    gains = votes @ (left[:, None] - cost[:, numbers]).clip(min=0)
    gains[gains < _NOTHING] = 0
    # Where nothing is to be gained, as in a still picture, the frames spread out in time.
    away = abs(candidates.times[numbers, None] - taken).min(
        axis=1, initial=np.ptp(candidates.times)
    )
    return int(numbers[np.argmax(gains + 1e-4 * away / max(1e-6, np.ptp(candidates.times)))])


def matching_scenes(scene: NDArray[np.intp], scores: Scores) -> int:
    """Count the scenes whose score for a query is nearer the best than the worst."""
    return len(set(scene[scores >= (scores.min() + scores.max()) / 2].tolist()))


def relevant_and_unlike(
    missed: NDArray[np.float32], usable: NDArray[np.bool_], scores: Scores, k: int
) -> list[int]:
    relevance = (scores - scores[usable].min()) / max(1e-6, np.ptp(scores[usable]))
    novelty, picks = np.ones(len(scores)), []
    free = np.ones(len(scores), bool)
    for _ in range(min(k, len(scores))):
        worth = np.where(free, (relevance + 0.1) * novelty - 2 * ~usable, -np.inf)
        picks.append(best := int(worth.argmax()))
        free[best] = False
        novelty = np.minimum(novelty, np.sqrt(missed[:, best] / _REPEAT))
    return sorted(picks)
