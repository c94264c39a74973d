"""Cut the candidates into states: unbroken rows that are one shot, or one page as it stands."""

from __future__ import annotations

import heapq
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from vidsift.scenes import cells
from vidsift.scenes.appearance import Calibration
from vidsift.scenes.cells import Cells
from vidsift.scenes.marks import Motion
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import Floats
from vidsift.spacing import spread

_NO_MOTION = THRESHOLDS.calm_share / 2
_ANCHORS = 16  # resting frames of a view with which its others are compared


@dataclass(eq=False)
class State:
    members: range  # the candidates' numbers in `Motion`
    total: Floats  # the sum of their appearances
    resting: int  # how many of them are known to be at rest
    best: int = 0  # the member that shows the most writing; of equals, the last

    @property
    def rests(self) -> bool:
        return 2 * self.resting >= len(self.members)

    def distance(self, other: State) -> float:
        """Return the mean distance between the appearances of the two states' members."""
        return 1 - float(self.total @ other.total) / (len(self.members) * len(other.members))


def states_in(motion: Motion, appearances: list[Floats], calibration: Calibration) -> list[State]:
    """Pixels decide where they can. Appearance decides the rest, joining the most alike first."""
    rows, apart = _rows_by_pixels(motion)
    rests = _resting(motion, appearances, calibration)
    states = {
        row.start: State(row, sum(appearances[row.start + 1 : row.stop], appearances[row.start]),
                         sum(rests[row.start : row.stop]))
        for row in rows
    }  # fmt: skip
    ending_at = {state.members.stop: state for state in states.values()}

    def cost(edge: int) -> float:
        first, second = ending_at[edge], states[edge]
        is_entrance = first.rests or second.rests
        return first.distance(second) / (calibration.entrance if is_entrance else calibration.cut)

    edges = {row.start for row in rows[1:]} - apart
    queue = sorted((cost(edge), edge) for edge in edges)
    while queue and queue[0][0] < 1:
        queued_cost, edge = heapq.heappop(queue)
        if edge not in edges or queued_cost != cost(edge):
            continue
        edges.remove(edge)
        first, second = ending_at.pop(edge), states.pop(edge)
        members = range(first.members.start, second.members.stop)
        joined = State(members, first.total + second.total, first.resting + second.resting)
        states[members.start] = ending_at[members.stop] = joined
        for end in edges.intersection((members.start, members.stop)):
            heapq.heappush(queue, (cost(end), end))
    for state in states.values():
        state.best = max(reversed(state.members), key=motion.writing)
    return [states[start] for start in sorted(states)]


def is_calm(motion: Motion, first: int, second: int) -> bool:
    """Tell that two candidates without marks between them are one state, however they look."""
    change = motion.change(first, second)
    shows_pages = motion.views[first].shows_pages and motion.views[second].shows_pages
    restless = motion.inset(first) | motion.inset(second)
    stirred = cells.share(change.stirred & ~motion.overlay & ~cells.grown(restless))
    return change.is_same_view and (shows_pages or stirred < THRESHOLDS.calm_share)


def is_still(motion: Motion, number: int) -> bool:
    is_steady = motion.is_known[number] and motion.is_camera_still[number]
    return is_steady and motion.unrest(number) < THRESHOLDS.still_share


def _resting(motion: Motion, appearances: list[Floats], calibration: Calibration) -> list[bool]:
    """Mark the candidates in which nothing moves, and those of their view that look the same."""
    rests: list[bool] = []
    for _, row in groupby(range(len(appearances)), motion.views.__getitem__):
        numbers = list(row)
        sure = [n for n in numbers if is_still(motion, n) and motion.unrest(n) < _NO_MOTION]
        found = set(sure)
        if sure and len(sure) < len(numbers) and not motion.views[sure[0]].shows_pages:
            anchors = np.array([appearances[n] for n in spread(sure, _ANCHORS)])
            nearest = 1 - THRESHOLDS.at_rest_share * calibration.entrance
            found |= {
                n for n in numbers if n not in found and (anchors @ appearances[n]).max() > nearest
            }
        rests += [number in found for number in numbers]
    return rests


def _rows_by_pixels(motion: Motion) -> tuple[list[range], set[int]]:
    """Return the rows that must stay whole, and the starts of those that must stay apart."""
    starts, apart = [0], set()
    written: Cells = 0  # since the row began, in steps that were each too small for a mark
    for after, (step, marks) in enumerate(zip(motion.steps, motion.marks, strict=True), 1):
        written = _still_written(motion, after, written)
        is_other_picture = (
            not step.is_same_view and is_still(motion, after - 1) and is_still(motion, after)
        )
        has_grown = motion.views[after].shows_pages and cells.in_lines(
            written, 2 * THRESHOLDS.mark_cells
        )
        if marks or is_other_picture or has_grown:
            apart.add(after)
        if after in apart or not is_calm(motion, after - 1, after):
            starts.append(after)
            written = 0
    ends = [*starts[1:], len(motion.candidates)]
    return list(map(range, starts, ends)), apart


def _still_written(motion: Motion, number: int, written: Cells) -> Cells:
    step = motion.steps[number - 1]
    if not step.is_same_view or step.has_camera_moved:
        return 0
    gained = step.gained and step.gained & ~motion.ignored(number - 1, number, step)
    return (written | gained) & ~step.lost
