"""The candidates that together show the most: finished scenes, then stages, then what varies."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.cover import Cover, groups_of
from vidsift.frames.picking import top_k
from vidsift.scenes.outline import Outline

_Floats = NDArray[np.float64]

# Of the votes, these go to the scenes equally, and the rest by their length. A page says as much
# in two seconds as in twenty.
_SCENE_SHARE, _PAGE_SHARE = 0.15, 0.6
# What these are worth in distance: one deviation of the score, a factor of e in sharpness, and a
# whole picture that is hidden or not yet written.
_SCORE, _SHARPNESS, _FLAW = 0.03, 0.05, 30.0
_BESIDE_A_FADE = 0.15  # such a frame may be in its last moments
_NOTHING = 1e-3  # a gain that noise alone can give
_REPEAT = 0.3  # a query's match loses all of its worth when it is this close to a pick


def pick(candidates: Candidates, scores: Scores) -> list[int]:
    outline, usable, k = candidates.outline, candidates.usable, candidates.k
    if outline is None:
        return top_k(scores, k, usable)
    cover = cover_of(outline)
    if candidates.is_query:
        return relevant_and_unlike(cover.missed, usable, scores, k)
    merit = _merit(outline, usable, scores)

    def best_of(members: NDArray[np.intp]) -> int:
        times = outline.times[members]
        off_centre = _NOTHING * abs(times - times.mean()) / max(1, np.ptp(times))  # breaks ties
        return int(members[np.argmax(merit[members] - cover.atypical(members) - off_centre)])

    stages = [each[usable[each]] for each in groups_of(outline.stage) if usable[each].any()]
    # A stage's frame is from its first showing, so that frames come in the order of their scenes.
    showing = np.cumsum(np.diff(outline.scene, prepend=-1) != 0)
    bests = [best_of(members[showing[members] == showing[members[0]]]) for members in stages]
    # The finished stage is the first of its scene.
    scenes = list({outline.scene[number]: number for number in reversed(bests)}.values())
    for tier in scenes, [n for n in sorted(set(bests) - set(scenes)) if outline.held[n]]:
        if len(cover.picks) + len(tier) <= k:
            cover.take(tier)
        else:
            cover.extend(tier, k, -1)
    cover.extend(np.flatnonzero(usable & outline.held).tolist(), k, _NOTHING)
    picks = cover.picks
    if len(picks) > len(bests):  # a stage's first pick had to stand for all of it, and need not now
        shares = groups_of(cover.owners(picks))
        own = [each[usable[each] & (outline.stage[each] == outline.stage[number])]
               for number, each in zip(picks, shares, strict=True)]  # fmt: skip
        picks = [best_of(members) for members in own]
    for allowed in usable & outline.held, usable, np.ones(len(scores), bool):
        picks += _spread_out(candidates.times, picks, allowed, k - len(picks))
    return sorted(picks)


def cover_of(outline: Outline) -> Cover:
    seconds = outline.seconds * outline.shows
    of_scene = np.bincount(outline.scene, seconds)[outline.scene].clip(min=1e-6)
    by_length, equal = seconds / seconds.sum(), seconds / of_scene / outline.scene_count
    share = _SCENE_SHARE + (_PAGE_SHARE - _SCENE_SHARE) * by_length[outline.written].sum()
    return Cover(outline, (1 - share) * by_length + share * equal)


def _merit(outline: Outline, usable: NDArray[np.bool_], scores: Scores) -> _Floats:
    counts = np.bincount(outline.scene, usable).clip(min=1)
    means = np.bincount(outline.scene, scores * usable) / counts
    deviation = max(1e-6, (scores - means[outline.scene])[usable].std())
    merit = _SCORE * scores / deviation + _SHARPNESS * np.log(outline.sharpness + 1)
    hidden = np.pad(~outline.shows, 1)
    return np.asarray(merit - _FLAW * outline.flaws - _BESIDE_A_FADE * (hidden[:-2] | hidden[2:]))


def _spread_out(
    times: _Floats, picks: list[int], allowed: NDArray[np.bool_], count: int
) -> list[int]:
    """Where nothing is to be gained, as in a still picture, take those furthest from any pick."""
    away, more = np.where(allowed, np.inf, -1), list[int]()
    for number in picks if count > 0 else ():
        away = np.minimum(away, abs(times - times[number]))
    while len(more) < count and away.max() > 0:
        more.append(int(away.argmax()))
        away = np.minimum(away, abs(times - times[more[-1]]))
    return more


def best_matches(scene: NDArray[np.intp], scores: Scores) -> list[int]:
    """Return the best candidate of each scene that scores nearer the best than the worst."""
    bests = [int(members[scores[members].argmax()]) for members in groups_of(scene)]
    return sorted(n for n in bests if scores[n] >= (scores.min() + scores.max()) / 2)


def relevant_and_unlike(
    missed: Callable[[int], NDArray[np.floating]], usable: NDArray[np.bool_], scores: Scores, k: int
) -> list[int]:
    """`missed` gives every candidate's distance from one."""
    relevance = (scores - scores[usable].min()) / max(1e-6, np.ptp(scores[usable]))
    novelty, picks = np.ones(len(scores)), []
    free = np.ones(len(scores), bool)
    for _ in range(min(k, len(scores))):
        worth = np.where(usable, (relevance + 0.1) * novelty, -1)
        picks.append(best := int(np.where(free, worth, -np.inf).argmax()))
        free[best] = False
        novelty = np.minimum(novelty, np.sqrt(missed(best).clip(min=0) / _REPEAT))
    return sorted(picks)
