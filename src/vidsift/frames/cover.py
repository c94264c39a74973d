"""The one greedy cover: add, again and again, the candidate that shows most of what is unshown."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from vidsift.scenes.outline import Outline

_Floats = NDArray[np.float64]

UNSHOWN = 2.0  # more than any candidate misses of another

_NOISE = 0.3  # of the embeddings' spread over all videos; a smaller difference is not blown up
_UNRELATED = 0.9  # beyond this, a distance says nothing more
_OTHER_PAGE = 0.2  # the encoder cannot read, so pages of other scenes or stages are this far more
_FEW_WORDS = 1500  # edges; a page that has so many of its own counts as the usual other page
_REMEMBERED_STAGES = 256
_DRIFT = 0.6  # of the distance to its nearer neighbour


class Cover:
    """Memory is linear in the candidates: their distances are computed a column at a time."""

    def __init__(self, outline: Outline, votes: _Floats) -> None:
        """`votes` says how much it matters that each candidate is shown."""
        self._outline, self._votes = outline, votes
        self.picks: list[int] = []
        self._left, self._counted = np.full(len(votes), UNSHOWN), 0  # by so many of the picks
        # What all of the video has in common is shown by any frame.
        points = np.stack(outline.appearances)
        points -= (outline.seconds / outline.seconds.sum()).astype(np.float32) @ points
        points /= np.sqrt(np.einsum("ij,ij->i", points, points) + _NOISE**2)[:, None]
        self._points, self._halves = points, np.einsum("ij,ij->i", points, points) / 2
        _, firsts, self._stage = np.unique(outline.stage, return_index=True, return_inverse=True)
        firsts[self._stage[outline.shows]] = np.flatnonzero(outline.shows)
        looks = outline.pool.candidates
        self._inks = np.stack([looks[number].thumbnail.ink.ravel() for number in firsts])
        self._unshown_writing = lru_cache(_REMEMBERED_STAGES)(partial(_unshown_writing, self._inks))
        # A candidate stands for some seconds around it, and in moving footage misses part of them.
        alike = np.einsum("ij,ij->i", points[1:], points[:-1])
        steps = np.pad(self._halves[1:] + self._halves[:-1] - alike, 1, constant_values=_UNRELATED)
        self._drift = (
            _DRIFT * np.minimum(steps[1:], steps[:-1]).clip(0, _UNRELATED) * ~outline.still
        )

    def missed(self, number: int, rows: NDArray[np.intp] | slice = slice(None)) -> _Floats:
        """Return how much of each candidate is missed when this one is shown in its place."""
        outline = self._outline
        apart = (
            self._halves[rows] + self._halves[number] - self._points[rows] @ self._points[number]
        )
        is_other = outline.scene[rows] != outline.scene[number]
        is_unfinished = (outline.stage[rows] != outline.stage[number]) & ~outline.finished[number]
        pages = (is_other.astype(float) + (is_other | is_unfinished)) * outline.still[rows]
        if (is_written := outline.written[rows]).any():
            unshown = self._unshown_writing(self._stage[number])[self._stage[rows]]
            pages *= np.where(is_written, unshown, 1)
        own = self._drift[number] * (np.arange(len(outline.times))[rows] == number)
        return np.asarray(apart.clip(0, _UNRELATED) + _OTHER_PAGE * pages + own)

    def atypical(self, members: NDArray[np.intp]) -> _Floats:
        """Return how far each of these candidates lies from their mean."""
        weights = self._votes[members] + 1e-9
        mean = (weights / weights.sum()).astype(np.float32) @ self._points[members]
        return np.asarray(self._halves[members] - self._points[members] @ mean, np.float64)

    def take(self, numbers: Iterable[int]) -> None:
        self.picks += numbers

    def extend(self, among: Iterable[int], until: int, least_gain: float = 0) -> None:
        """Pick until there are so many picks, or until none gains more than `least_gain`."""
        if len(self.picks) >= until:
            return
        queue = sorted((-self._gain(number), number) for number in set(among) - set(self.picks))
        while queue and len(self.picks) < until and -queue[0][0] > least_gain:
            # Gains only shrink, so one that still leads after it is brought up to date is the best.
            number = heapq.heappop(queue)[1]
            gain = self._gain(number)
            if gain > least_gain and (not queue or gain >= -queue[0][0]):
                self.take([number])
            else:
                heapq.heappush(queue, (-gain, number))

    def owners(self, picks: Sequence[int]) -> NDArray[np.intp]:
        """Return, for each candidate, the place in `picks` of the one that stands for it.

        That is the nearest pick of its stage, or else the next of its scene, as that one contains
        it. A scene without a pick goes whole to the one that is most like it.
        """
        outline, chosen = self._outline, np.array(picks)
        owners = np.zeros(len(outline.times), np.intp)
        for members in groups_of(outline.scene):
            own = np.flatnonzero(outline.scene[chosen] == outline.scene[members[0]])
            if not len(own):
                mean = self._points[members].mean(axis=0)
                owners[members] = (self._halves[chosen] - self._points[chosen] @ mean).argmin()
                continue
            ahead = outline.times[chosen[own]] - outline.times[members, None]
            is_other = outline.stage[chosen[own]] != outline.stage[members, None]
            falls_short = is_other & (ahead < 0) & ~outline.finished[chosen[own]]
            far = outline.edges[-1] * (is_other.astype(float) + falls_short)
            owners[members] = own[(abs(ahead) + far).argmin(axis=1)]
        return owners

    def _gain(self, number: int) -> float:
        for pick in self.picks[self._counted :]:
            self._left = np.minimum(self._left, self.missed(pick))
        self._counted = len(self.picks)
        return float(self._votes @ (self._left - self.missed(number)).clip(min=0))


def _unshown_writing(inks: NDArray[np.uint8], shown: int) -> _Floats:
    """Return how much more each stage has than the shown one, from about 0 to 2."""
    excess = (np.maximum(inks, inks[shown]) - inks[shown]).sum(axis=1, dtype=np.uint32) + 100.0
    return np.asarray(2 * excess / (excess + _FEW_WORDS))


def groups_of(labels: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Return the places of each label, in the labels' order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
