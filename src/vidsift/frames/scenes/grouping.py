"""Group candidates into scenes: first with their neighbours, then with what comes back."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.scenes.marks import is_same_picture
from vidsift.frames.scenes.missed import missed_table
from vidsift.frames.scenes.sample import CUT, ENTRANCE, Sample, distances
from vidsift.frames.scenes.scenes import Scenes
from vidsift.frames.scenes.states import compare_states, motion_of
from vidsift.frames.scenes.thumbnail import is_same_view
from vidsift.frames.scenes.transitions import showing_scenes

HELD_SECONDS = 2.5  # while the view stays, anything briefer is only on its way to the next state

_TURNS, _TURN_MARKS = 3, 10  # so many changes of so many marks show that pages are turned
_SCROLLED = 70  # marks; a page that is never at rest is still a new one after this many
# Distances between appearances.
_SAME_PICTURE, _RETURN, _SAME_ROOM = 0.03, 0.3, 0.5

_Group = list[int]  # candidates' numbers, in time order


def group_scenes(samples: Sequence[Sample], edges: NDArray[np.float64]) -> Scenes:
    """Candidate i stands for the time from `edges[i]` to `edges[i + 1]`."""
    times = np.array([each.time for each in samples])
    seconds = np.diff(edges).clip(min=1e-6)
    shows = showing_scenes(samples)
    grouping = _Grouping(samples, seconds)
    stretches = grouping.held(grouping.stretches(np.flatnonzero(shows).tolist()))
    scene = np.full(len(samples), -1)
    for number, members in enumerate(grouping.with_returns(stretches)):
        scene[members] = number
    shows = scene >= 0
    halfway = (times[shows][1:] + times[shows][:-1]) / 2
    nearest = np.flatnonzero(shows)[np.searchsorted(halfway, times)]
    missed = missed_table(samples, seconds, grouping.states, grouping.rests, grouping.on_pages)
    sharpness = np.array([each.thumbnail.sharpness for each in samples])
    return Scenes(scene[nearest], shows, seconds, sharpness, missed)


class _Grouping:
    def __init__(self, samples: Sequence[Sample], seconds: NDArray[np.float64]) -> None:
        self._seconds = seconds
        self.apart, motion = distances(samples), motion_of(samples)
        self.states = compare_states(samples, motion)
        thumbnails = [each.thumbnail for each in samples]
        same = [is_same_picture(*pair) for pair in pairwise(thumbnails)]
        self.rests = np.array([False, *same]) | np.array([*same, False])
        self._moves = np.zeros(len(samples), bool)
        for number, each in enumerate(samples):
            if each.later and not self.rests[number]:
                self.rests[number] = is_same_picture(each.thumbnail, each.later)
                self._moves[number] = motion.marks(each.thumbnail, each.later).any()
        self._as_at_rest: NDArray[np.bool_] = (
            self.apart[:, self.rests].min(axis=1, initial=1) < 2 * _SAME_PICTURE
        )
        stays = [is_same_view(a.cells, b.cells) for a, b in pairwise(thumbnails)]
        self._take = np.cumsum([True, *np.logical_not(stays)])  # counts the changes of view
        stays_unmarked = np.array(stays, bool) & ~self.states.differ.diagonal(1)
        self._moves &= ~(np.append(stays_unmarked, False) | np.append(False, stays_unmarked))
        self._held_apart = self.states.differ & ~self._moves[:, None] & ~self._moves
        # Where pages turn, the pages are the scenes, whoever walks about beside them.
        marks = self.states.lost.diagonal(1) + self.states.lost.diagonal(-1)
        turns = self._held_apart.diagonal(1) & (marks >= _TURN_MARKS)
        turns &= self.apart.diagonal(1) < ENTRANCE / 2
        shows_pages = self.states.share_view[:, :-1][:, turns].sum(axis=1) >= _TURNS
        self.on_pages = self.states.share_view & shows_pages & shows_pages[:, None]
        self.apart[self.on_pages] /= 4

    def stretches(self, numbers: _Group) -> list[_Group]:
        """Join neighbours, the most alike first, until each differs from the next."""
        groups = [[number] for number in numbers]
        costs = [self._join_cost(*pair) for pair in pairwise(groups)]
        while costs and min(costs) < 1:
            at = costs.index(min(costs))
            groups[at : at + 2] = [groups[at] + groups[at + 1]]
            del costs[at]
            for edge in range(max(0, at - 1), min(at + 1, len(costs))):
                costs[edge] = self._join_cost(groups[edge], groups[edge + 1])
        return groups

    def held(self, stretches: list[_Group]) -> list[_Group]:
        """Leave out what only passes through a view. If that goes on for long, it is a scene."""
        held: list[_Group] = []
        passing: _Group = []
        for stretch in [*stretches, []]:
            if stretch and self._is_passing(stretch):
                passing += stretch
                continue
            if self._seconds[passing].sum() > 3 * HELD_SECONDS or not (stretch or held):
                held.append(passing)
            held, passing = held + [stretch] * bool(stretch), []
        return held

    def with_returns(self, stretches: list[_Group]) -> list[_Group]:
        scenes: list[_Group] = []
        for stretch in stretches:
            costs = [self._return_cost(scene, stretch) for scene in scenes]
            if costs and min(costs) < 1:
                scenes[costs.index(min(costs))] += stretch
            else:
                scenes.append(list(stretch))
        return scenes

    def _is_passing(self, stretch: _Group) -> bool:
        first, last = stretch[0], stretch[-1]
        beside = self._take[max(0, first - 1) : first], self._take[last + 1 : last + 2]
        is_in_take = self._take[first] in beside[0] or self._take[last] in beside[1]
        return is_in_take and self._seconds[stretch].sum() < HELD_SECONDS

    def _join_cost(self, first: _Group, second: _Group) -> float:
        """Two groups belong together where this is below 1."""
        pairs = np.ix_(first, second)
        if self._held_apart[pairs].any():
            return 1
        rests = max(self._as_at_rest[first].mean(), self._as_at_rest[second].mean()) >= 0.5
        cost = float(self.apart[pairs].mean()) / (ENTRANCE if rests else CUT)
        cost = max(cost, float(self.states.shifted[pairs].mean()) / _SCROLLED)
        # A few marks that are not held keep nothing apart, but decide which side is joined first.
        return cost + (1 - min(1, cost)) * float(self.states.differ[pairs].mean()) / 2

    def _return_cost(self, scene: _Group, stretch: _Group) -> float:
        apart = float(self.apart[scene][:, stretch].mean())
        if apart >= _RETURN or self._join_cost(scene, stretch) >= 1:
            return 1
        # Whoever comes into a room that stood empty meanwhile is a new visitor, however alike.
        between = np.arange(scene[-1] + 1, stretch[0])
        away = self.apart[between[self._as_at_rest[between]]][:, stretch].mean(axis=1)
        was_empty = ((away > ENTRANCE) & (away < _SAME_ROOM)).any()
        is_same = self.apart[np.ix_(scene, stretch)].min() < _SAME_PICTURE
        return 1 if was_empty and not is_same else apart / _RETURN
