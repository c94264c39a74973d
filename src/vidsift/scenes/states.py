"""Cut the candidates into states: unbroken rows that are one shot, or one page as it stands."""

from __future__ import annotations

import heapq
from collections import Counter
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from vidsift.scenes.appearance import Calibration
from vidsift.scenes.containment import Containment
from vidsift.scenes.motion import Motion
from vidsift.scenes.quantile import quantile
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import Floats
from vidsift.spacing import spread

_ANCHORS = 16  # resting frames of a view with which its others are compared
_STEPS_TO_ADD_UP = 4  # after so many, a candidate is also compared with the first of its row
_SURE = 0.95  # the probability from which a change of content shows that a view has pages


@dataclass(eq=False)
class State:
    members: range  # the candidates' numbers in `Motion`
    total: Floats  # the sum of their appearances
    resting: int  # how many of them are known to be at rest
    best: int = 0  # the member that shows the most writing; of equals, the last

    @property
    def rests(self) -> bool:
        return 2 * self.resting >= len(self.members)

    def __add__(self, following: State) -> State:
        members = range(self.members.start, following.members.stop)
        return State(members, self.total + following.total, self.resting + following.resting)

    def distance(self, other: State) -> float:
        """Return the mean distance between the appearances of the two states' members."""
        return 1 - float(self.total @ other.total) / (len(self.members) * len(other.members))


class Pages:
    """Where held content changes within a view, and which views show pages."""

    def __init__(self, containment: Containment) -> None:
        self._motion = motion = containment.motion
        self.turns: dict[int, tuple[int, float]] = {}  # by candidate: from which, and how likely
        first, small_steps = 0, 0
        for after, step in enumerate(motion.steps, 1):
            small_steps += bool(step.changed.any())
            earlier = [after - 1] if step.is_same_view else []
            # Slow writing changes too little in any one step.
            if earlier and small_steps >= _STEPS_TO_ADD_UP:
                whole = motion.change(first, after)
                # A camera that has panned too far to be aligned shows another part of the view.
                is_lost = step.has_camera_moved and not whole.has_camera_moved
                small_steps, is_in_sight = 0, whole.is_same_view and not is_lost
                earlier += [first] * is_in_sight
                first = first if is_in_sight else after
            for before in earlier:
                if (probability := containment.difference(before, after)) >= 0.5:
                    self.turns[after] = before, probability
                    break
            if after in self.turns or not step.is_same_view:
                first, small_steps = after, 0
        sure = Counter(motion.views[n] for n, (_, chance) in self.turns.items() if chance > _SURE)
        self.doubtful_turns = len(self.turns) - sure.total()
        self._views = {view for view, count in sure.items() if count >= THRESHOLDS.page_turns}

    def includes(self, number: int) -> bool:
        """Tell that a candidate's view shows pages. Then they are its scenes, whoever walks by."""
        return self._motion.views[number] in self._views

    def are_one_state(self, first: int, second: int) -> bool:
        """Judge two candidates that hold the same content, however they look."""
        change = self._motion.change(first, second)
        are_pages = self.includes(first) and self.includes(second)
        most = THRESHOLDS.speaker_share if are_pages else THRESHOLDS.calm_share
        return change.is_same_view and self._motion.unrest(change.changed) < most


def states_in(
    motion: Motion, pages: Pages, appearances: list[Floats], calibration: Calibration
) -> list[State]:
    """Pixels decide where they can. Appearance decides the rest, joining the most alike first."""
    apart = set(pages.turns) | {
        after
        for after, step in enumerate(motion.steps, 1)
        if not step.is_same_view and motion.is_still(after - 1) and motion.is_still(after)
    }
    count, rests = len(appearances), _resting(motion, pages, appearances, calibration)
    starts = [n for n in range(count) if not n or n in apart or not pages.are_one_state(n - 1, n)]
    states = {
        start: State(range(start, stop), np.sum(appearances[start:stop], 0), sum(rests[start:stop]))
        for start, stop in zip(starts, [*starts[1:], count], strict=True)
    }
    _join_alike(states, set(starts[1:]) - apart, calibration)
    joined = _join_comings_and_goings(
        [states[start] for start in sorted(states)], apart, motion, calibration
    )
    for state in joined:
        members = list(state.members)
        if not pages.includes(members[0]):  # At its ends, a visit is nearly the empty room.
            likeness = np.array([appearances[n] for n in members]) @ state.total
            members = [
                n
                for n, is_typical in zip(members, likeness >= quantile(likeness, 0.4), strict=True)
                if is_typical
            ]
        state.best = max(reversed(members), key=motion.writing)
    return joined


def _join_comings_and_goings(
    states: list[State], apart: set[int], motion: Motion, calibration: Calibration
) -> list[State]:
    """Somebody who is half in the door looks like nobody else, and yet belongs to a visit."""
    rooms = {motion.views[state.members[0]] for state in states if state.rests}
    joined, waiting = states[:1], states[:0:-1]
    while len(waiting) > 1:
        before, state, after = joined[-1], waiting.pop(), waiting[-1]
        start, stop = state.members.start, state.members.stop
        seconds = motion.candidates[stop].time - motion.candidates[start - 1].until
        is_in_room = motion.views[start - 1] == motion.views[stop] in rooms
        passes = is_in_room and not state.rests and seconds < THRESHOLDS.doorway_seconds
        if not passes or apart & {start, stop} or before.distance(after) < calibration.entrance:
            joined.append(state)
        elif state.distance(before) < state.distance(after):
            joined[-1] = before + state
        else:
            waiting[-1] = state + after
    return joined + waiting


def _join_alike(states: dict[int, State], boundaries: set[int], calibration: Calibration) -> None:
    """`states` are by their first members, and may be joined at these boundaries."""
    ending_at = {state.members.stop: state for state in states.values()}

    def cost(boundary: int) -> float:
        first, second = ending_at[boundary], states[boundary]
        is_entrance = first.rests or second.rests
        return first.distance(second) / (calibration.entrance if is_entrance else calibration.cut)

    queue = sorted((cost(boundary), boundary) for boundary in boundaries)
    while queue and queue[0][0] < 1:
        queued_cost, boundary = heapq.heappop(queue)
        if boundary not in boundaries or queued_cost != cost(boundary):
            continue
        boundaries.remove(boundary)
        first, second = ending_at.pop(boundary), states.pop(boundary)
        members = (joined := first + second).members
        states[members.start] = ending_at[members.stop] = joined
        for end in boundaries.intersection((members.start, members.stop)):
            heapq.heappush(queue, (cost(end), end))


def _resting(
    motion: Motion, pages: Pages, appearances: list[Floats], calibration: Calibration
) -> list[bool]:
    """Mark the candidates in which nothing moves, and those of their view that look the same."""
    rests: list[bool] = []
    for _, row in groupby(range(len(appearances)), motion.views.__getitem__):
        numbers = list(row)
        still = filter(motion.is_still, numbers)
        sure = [n for n in still if motion.is_at_rest(n)]
        found = set(sure)
        if sure and len(sure) < len(numbers) and not pages.includes(sure[0]):
            anchors = np.array([appearances[n] for n in spread(sure, _ANCHORS)])
            nearest = 1 - THRESHOLDS.at_rest_share * calibration.entrance
            found |= {
                n for n in numbers if n not in found and (anchors @ appearances[n]).max() > nearest
            }
        rests += [number in found for number in numbers]
    return rests
