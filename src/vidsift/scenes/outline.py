"""What one walk finds in a video: its candidates, its scenes and their spans."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vidsift.scenes.appearance import shipped_calibration
from vidsift.scenes.blank import in_transition, usable_frames
from vidsift.scenes.cells import COUNT
from vidsift.scenes.grouping import Scene, scenes_of
from vidsift.scenes.looks import Looks
from vidsift.scenes.marks import Motion
from vidsift.scenes.pool import Candidate, Pool
from vidsift.scenes.states import State, is_still, states_in
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import Floats
from vidsift.video.span import Span


@dataclass(frozen=True)
class Outline:
    """Each array has an entry for each candidate, in time order."""

    pool: Pool  # it has their pictures
    times: NDArray[np.float64]
    edges: NDArray[np.float64]  # candidate i stands for the time from edge i to edge i + 1
    eligible: NDArray[np.bool_]  # false if the caller named the times, and it is none of them
    shows: NDArray[np.bool_]  # false when it is blank or on the way from one scene to the next
    scene: NDArray[np.intp]  # one that shows none has the scene and the stage of a neighbour
    stage: NDArray[np.intp]  # numbered across all scenes; a scene's finished stage comes first
    finished: NDArray[np.bool_]  # it shows its scene's last stage
    held: NDArray[np.bool_]  # it shows a stage that is finished, or stays long enough to be read
    still: NDArray[np.bool_]  # it shows such a page, or another view in which little moves
    written: NDArray[np.bool_]  # its scene is a page or a board, of which the writing counts
    flaws: NDArray[np.float64]  # the share of the picture with less writing than its stage's best
    sharpness: NDArray[np.float64]
    embedding_rows: list[Floats]  # by the shipped encoder; repeated pictures share one
    appearances: list[Floats]

    @cached_property
    def embeddings(self) -> Floats:
        return np.stack(self.embedding_rows)

    @cached_property
    def seconds(self) -> NDArray[np.float64]:
        return np.diff(self.edges).clip(min=1e-6)

    @property
    def scene_count(self) -> int:
        return int(self.scene.max()) + 1

    @property
    def stage_count(self) -> int:
        return len(set(self.stage[self.held].tolist()))


def outline_of(
    pool: Pool, span: Span, looks: Looks, followed: Collection[float]
) -> tuple[Outline, Motion]:
    """Group the candidates found so far. The motion tells where more of them would help."""
    candidates = pool.require_candidates()
    times = np.array([each.time for each in candidates])
    looks.embed(times.tolist())
    appearances = [looks.appearances[each.time] for each in candidates]
    edges = _edges(candidates, span, pool)
    showing = np.flatnonzero(_showing(candidates, times, looks))
    motion = Motion([candidates[number] for number in showing], looks, followed)
    calibration = shipped_calibration()
    states = states_in(motion, [appearances[number] for number in showing], calibration)
    own_seconds = np.diff(edges)[showing].tolist()
    seconds = {state: sum(own_seconds[n] for n in state.members) for state in states}
    scenes = _lasting(scenes_of(states, motion, calibration), states, seconds, motion)

    scene, stage = np.full((2, len(times)), -1, np.intp)
    finished, held, still, written = np.zeros((4, len(times)), bool)
    flaws, stages = np.zeros(len(times)), 0
    for number, each in enumerate(scenes):
        for equals in each.stages:
            own = sorted(n for state in equals for n in state.members)
            members = showing[own]
            scene[members], stage[members], stages = number, stages, stages + 1
            finished[members] = is_finished = equals is each.stages[0]
            held[members] = (
                is_finished or max(map(seconds.__getitem__, equals)) >= THRESHOLDS.held_seconds
            )
            writing = np.array([motion.writing(n) for n in own])
            is_written = len(each.stages) > 1 or _is_page(own, motion)
            written[members] = is_written
            still[members] = is_written or _is_mostly_still(own, motion)
            flaws[members] = is_written * (writing.max() - writing) / COUNT
    shows = scene >= 0
    halfway = (times[shows][1:] + times[shows][:-1]) / 2
    nearest = np.flatnonzero(shows)[np.searchsorted(halfway, times)]
    outline = Outline(
        pool=pool,
        times=times,
        edges=edges,
        eligible=np.ones(len(times), bool),
        shows=shows,
        scene=scene[nearest],
        stage=stage[nearest],
        finished=finished,
        held=held,
        still=still,
        written=written,
        flaws=flaws,
        sharpness=np.array([each.thumbnail.sharpness for each in candidates]),
        embedding_rows=[looks.embeddings[each.time] for each in candidates],
        appearances=appearances,
    )
    return outline, motion


def _edges(candidates: list[Candidate], span: Span, pool: Pool) -> NDArray[np.float64]:
    """Return where each candidate takes over from the one before: at a hint, or else halfway."""
    edges = []
    for before, after in pairwise(candidates):
        hint = pool.costs.hints.within(before.until, after.time).strongest()
        edges.append(hint[0] if hint else min(after.time, (before.until + after.time) / 2))
    return np.array([span.start, *edges, span.end]).clip(*span)


def _showing(
    candidates: list[Candidate], times: NDArray[np.float64], looks: Looks
) -> NDArray[np.bool_]:
    """Where no candidate shows a scene, all count as doing so."""
    thumbnails = [each.thumbnail for each in candidates]
    shows = usable_frames(thumbnails, np.zeros(len(times), np.intp), times)
    differs = [not looks.change(a.time, b.time).is_nothing for a, b in pairwise(candidates)]

    def are_unlike(first: int, second: int) -> bool:
        alike = looks.appearances[times[first]] @ looks.appearances[times[second]]
        return bool(1 - alike > shipped_calibration().comeback)

    for number in range(1, len(times) - 1):
        if shows[number] and differs[number - 1] and differs[number]:
            around = (times[number], *times[max(0, number - 2) : number + 3].tolist())
            if around not in looks.is_in_transition:
                looks.is_in_transition[around] = in_transition(
                    thumbnails, times, number, are_unlike
                )
            shows[number] = not looks.is_in_transition[around]
    return shows if shows.any() else ~shows


def _lasting(
    scenes: list[Scene], states: list[State], seconds: dict[State, float], motion: Motion
) -> list[Scene]:
    """Leave out what only passes through a view or interrupts a scene. A brief shot is a scene."""
    scene_of = {state: each for each in scenes for stage in each.stages for state in stage}
    passing = set()
    for before, state, after in zip([None, *states], states, [*states[1:], None], strict=False):
        steps = [motion.steps[each.members[-1]] for each in (before, after and state) if each]
        interrupts = before and after and scene_of[before] is scene_of[after]
        if interrupts or any(step.is_same_view for step in steps):
            passing.add(state)

    def lasts(scene: Scene) -> bool:
        own = [state for stage in scene.stages for state in stage]
        is_brief = sum(seconds[state] for state in own) < THRESHOLDS.held_seconds
        return not (is_brief and passing.issuperset(own))

    return list(filter(lasts, scenes)) or scenes


def _is_mostly_still(numbers: list[int], motion: Motion) -> bool:
    known = [is_still(motion, number) for number in numbers if motion.is_known[number]]
    return 2 * sum(known) >= max(1, len(known))


def _is_page(numbers: list[int], motion: Motion) -> bool:
    """Tell that the candidates show a page among others, or a board that fills up."""
    views = [motion.views[number] for number in numbers]
    is_fixed = 2 * sum(view.size > 2 for view in views) >= len(views)
    return any(view.shows_pages for view in views) or (
        is_fixed and motion.fills_up(numbers, THRESHOLDS.filled_ratio)
    )
