"""What one walk finds in a video: its candidates, its scenes and their spans."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vidsift.scenes.appearance import shipped_calibration
from vidsift.scenes.blank import in_transition, is_blank, usable_frames
from vidsift.scenes.change import Change
from vidsift.scenes.containment import Containment, Loss
from vidsift.scenes.grouping import Grouping
from vidsift.scenes.looks import Looks
from vidsift.scenes.motion import Motion
from vidsift.scenes.pool import Candidate, Pool
from vidsift.scenes.states import Pages, State, states_in
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import COLUMNS, ROWS, Floats
from vidsift.video.span import Span

Row: TypeAlias = dict[str, float | str | None]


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
    explanation: Sequence[Row] = ()  # only on request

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


class Reasons(NamedTuple):
    """What an outline rests on. Its numbers are those of the candidates that show something."""

    containment: Containment
    pages: Pages
    grouping: Grouping


def outline_of(
    pool: Pool, span: Span, looks: Looks, settled: dict[tuple[float, ...], Loss]
) -> tuple[Outline, Reasons]:
    """Group the candidates found so far. `settled` is for `Containment`."""
    candidates = pool.require_candidates()
    times = np.array([each.time for each in candidates])
    looks.embed(times.tolist())
    appearances = [looks.appearances[each.time] for each in candidates]
    edges = _edges(candidates, span, pool)
    showing = np.flatnonzero(_showing(candidates, times, looks))
    motion = Motion([candidates[number] for number in showing], looks)
    calibration, containment = shipped_calibration(), Containment(motion, settled)
    pages = Pages(containment)
    states = states_in(motion, pages, [appearances[number] for number in showing], calibration)
    own_seconds = np.diff(edges)[showing].tolist()
    seconds = {state: sum(own_seconds[n] for n in state.members) for state in states}
    grouping = Grouping(_lasting(states, motion, pages) or states, containment, pages, calibration)

    scene, stage = np.full((2, len(times)), -1, np.intp)
    finished, held, still, written = np.zeros((4, len(times)), bool)
    flaws, stages = np.zeros(len(times)), 0
    for number, each in enumerate(grouping.scenes):
        for equals in each.stages:
            own = sorted(n for state in equals for n in state.members)
            members = showing[own]
            scene[members], stage[members], stages = number, stages, stages + 1
            finished[members] = is_finished = equals is each.stages[0]
            held[members] = (
                is_finished or max(map(seconds.__getitem__, equals)) >= THRESHOLDS.held_seconds
            )
            writing = np.array([motion.writing(n) for n in own])
            is_written = len(each.stages) > 1 or any(map(pages.includes, own))
            written[members] = is_written
            still[members] = is_written or _is_mostly_still(own, motion)
            flaws[members] = is_written * (writing.max() - writing) / (ROWS * COLUMNS)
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
    return outline, Reasons(containment, pages, grouping)


def _edges(candidates: list[Candidate], span: Span, pool: Pool) -> NDArray[np.float64]:
    """Return where each candidate takes over from the one before: at a hint, or else halfway."""
    edges = []
    for before, after in pairwise(candidates):
        hint = pool.costs.hints.within(before.until, after.time).strongest()
        guess = max((before.until + after.time) / 2, pool.costs.frame_after(before.until))
        edges.append(hint[0] if hint else min(after.time, guess))
    return np.array([span.start, *edges, span.end]).clip(*span)


def _showing(
    candidates: list[Candidate], times: NDArray[np.float64], looks: Looks
) -> NDArray[np.bool_]:
    """Where no candidate shows a scene, all count as doing so."""
    thumbnails = [each.thumbnail for each in candidates]
    shows = usable_frames(thumbnails, np.zeros(len(times), np.intp), times)
    steps = [looks.change(a.time, b.time) for a, b in pairwise(candidates)]
    differs, stays = [step.changed.any() for step in steps], _stays(candidates, steps)
    # A page that is dimmed behind a dialog is no fade.
    shows |= stays & [not is_blank(each) for each in thumbnails]

    def are_unlike(first: int, second: int) -> bool:
        alike = looks.appearances[times[first]] @ looks.appearances[times[second]]
        return bool(1 - alike > shipped_calibration().comeback)

    for number in range(1, len(times) - 1):
        if shows[number] and not stays[number] and differs[number - 1] and differs[number]:
            around = (times[number], *times[max(0, number - 2) : number + 3].tolist())
            if around not in looks.is_in_transition:
                looks.is_in_transition[around] = in_transition(
                    thumbnails, times, number, are_unlike
                )
            shows[number] = not looks.is_in_transition[around]
    return shows if shows.any() else ~shows


def _stays(candidates: list[Candidate], steps: list[Change]) -> NDArray[np.bool_]:
    """Mark the candidates whose picture is seen to stay as it is, which none in a fade does."""
    contrasts = np.array([each.thumbnail.contrast for each in candidates])
    is_steady = abs(np.diff(contrasts)) < THRESHOLDS.steady_levels
    is_steady &= np.array([step.is_slight for step in steps], bool)
    stays = np.zeros(len(candidates), bool)
    for row in np.split(np.arange(len(candidates)), np.flatnonzero(~is_steady) + 1):
        stays[row] = candidates[row[-1]].until - candidates[row[0]].time > THRESHOLDS.stay_seconds
    return stays


def _lasting(states: list[State], motion: Motion, pages: Pages) -> list[State]:
    """Leave out what only passes. A page that scrolls without a stop keeps a state now and then."""
    kept: list[State] = []
    for state in states:
        if _only_passes(state, motion, pages):
            last_seen = motion.candidates[kept[-1].members[-1]].until if kept else -np.inf
            waited = motion.candidates[state.best].time - last_seen
            if not pages.includes(state.best) or waited < THRESHOLDS.held_seconds:
                continue
        kept.append(state)
    return kept


def _only_passes(state: State, motion: Motion, pages: Pages) -> bool:
    """Tell that a state was seen once, on the way from a held picture to the next.

    A brief shot among others that move is a scene.
    """
    number, last = state.best, len(motion.steps)
    if len(state.members) > 1 or motion.near_sides[number] < 2 or not motion.moving[number].any():
        return False
    if pages.includes(number):
        before, own, after = motion.candidates[number - 1 : number + 2]
        return max(own.time - before.until, after.time - own.time) < THRESHOLDS.stay_seconds
    is_same_view = any(step.is_same_view for step in motion.steps[number - 1 : number + 1])
    is_between_stills = motion.is_still(number - 1) and motion.is_still(min(last, number + 1))
    return is_same_view or is_between_stills


def _is_mostly_still(numbers: list[int], motion: Motion) -> bool:
    known = [motion.is_still(number) for number in numbers if motion.is_known(number)]
    return 2 * sum(known) >= max(1, len(known))
