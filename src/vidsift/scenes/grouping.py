"""Group states into scenes: a state belongs with a later one that contains or equals it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from vidsift.scenes.appearance import Calibration
from vidsift.scenes.marks import Motion
from vidsift.scenes.states import State, is_calm, is_still
from vidsift.scenes.thresholds import THRESHOLDS

_REMEMBERED = 100  # scenes among which a comeback is sought, so that time stays linear
_COMPARED = 2  # of them, by each cheap measure, are compared in full


class _Relation(Enum):
    EQUAL = auto()
    STAGE = auto()  # the other state contains this one
    FULLER = auto()
    UNRELATED = auto()


@dataclass(eq=False)
class Scene:
    stages: list[list[State]] = field(
        default_factory=list
    )  # of equal states; the first is finished

    @property
    def finished(self) -> State:
        return self.stages[0][0]


def scenes_of(states: list[State], motion: Motion, calibration: Calibration) -> list[Scene]:
    return _Grouping(states, motion, calibration).scenes()


class _Grouping:
    def __init__(self, states: list[State], motion: Motion, calibration: Calibration) -> None:
        self._states, self._motion, self._calibration = states, motion, calibration
        self._place = {state: place for place, state in enumerate(states)}
        textures = [motion.candidates[state.best].thumbnail.texture for state in states]
        self._textures = np.array(textures, np.int16)
        self._means = np.array([state.total / len(state.members) for state in states])

    def scenes(self) -> list[Scene]:
        """Go backwards, so that each state is compared with a finished one, not with a stage."""
        scenes: list[Scene] = []  # the one met last is at the end
        for state in reversed(self._states):
            recent = scenes[-_REMEMBERED:]
            relations = (
                (s, self._relation(state, s.finished)) for s in self._likely(state, recent)
            )
            fuller = None
            for scene, relation in relations:
                if relation in (_Relation.EQUAL, _Relation.STAGE):
                    self._stage_for(state, scene, relation).append(state)
                    break
                if relation is _Relation.FULLER:
                    fuller = fuller or scene
            else:
                scene = fuller or Scene()
                scene.stages.insert(0, [state])
            if scene in recent:
                del scenes[len(scenes) - len(recent) + recent.index(scene)]
            scenes.append(scene)
        return scenes[::-1]

    def _likely(self, state: State, scenes: list[Scene]) -> Iterator[Scene]:
        """Yield the scene that follows, then those that look most like the state or lack least."""
        if not scenes:
            return
        yield scenes[-1]
        if not (others := scenes[-2::-1]):
            return
        own, places = self._place[state], [self._place[each.finished] for each in others]
        orders = [np.argsort(-(self._means[places] @ self._means[own]), kind="stable")[:1]]
        if self._is_in_fixed_view(state):
            excess = self._textures[own] - self._textures[places]
            measures = abs(excess).sum(axis=1), excess.clip(min=0).sum(axis=1)
            orders = [np.argsort(each, kind="stable")[:_COMPARED] for each in measures] + orders
        yield from (others[n] for n in dict.fromkeys(np.concatenate(orders).tolist()))

    def _stage_for(self, state: State, scene: Scene, relation: _Relation) -> list[State]:
        if relation is _Relation.EQUAL:
            return scene.stages[0]
        stages = scene.stages[1:][-_REMEMBERED:]
        places = [self._place[stage[0]] for stage in stages]
        apart = abs(self._textures[places] - self._textures[self._place[state]]).sum(axis=1)
        if stages and self._relation(state, stages[apart.argmin()][0]) is _Relation.EQUAL:
            return stages[int(apart.argmin())]
        scene.stages.append([])
        return scene.stages[-1]

    def _relation(self, state: State, later: State) -> _Relation:
        motion, first, second = self._motion, state.best, later.best
        is_next = self._place[later] == self._place[state] + 1
        if is_next and self._ends_at_a_turn(state):
            return _Relation.UNRELATED
        if is_next or (self._is_in_fixed_view(state) and self._is_in_fixed_view(later)):
            if motion.erases_writing(first, second) and motion.erases_writing(second, first):
                return _Relation.UNRELATED
            change, view = motion.change(first, second), motion.views[first]
            may_be_person = bool(view.moves and change.solid) and not view.shows_pages
            if (marks := motion.between(first, second)) and not may_be_person:
                if marks.gained and self._is_slight(marks.lost, first):
                    return _Relation.STAGE
                is_fuller = self._is_slight(marks.gained, second)
                return _Relation.FULLER if is_fuller else _Relation.UNRELATED
            if is_calm(motion, first, second):
                return _Relation.EQUAL
            if not change.is_same_view and is_still(motion, first) and is_still(motion, second):
                return _Relation.UNRELATED
        # Within one view the room is the same, so only what is in it can tell a comeback.
        is_one_view = motion.views[state.members[-1]] is motion.views[later.members[0]]
        nearest = self._calibration.comeback
        if is_one_view or state.rests or later.rests:
            nearest = THRESHOLDS.at_rest_share * self._calibration.entrance
        return _Relation.EQUAL if state.distance(later) < nearest else _Relation.UNRELATED

    def _ends_at_a_turn(self, state: State) -> bool:
        """The two frames at the edge are the surest to compare, as least has moved between them."""
        last = state.members[-1]
        lost, gained = self._motion.marks[last]
        is_replaced = not self._is_slight(lost, last) and not self._is_slight(gained, last + 1)
        return is_replaced or not self._motion.steps[last].is_same_view

    def _is_slight(self, lost: int, number: int) -> bool:
        """Measure the loss against what was written, and not against the room or the template."""
        motion = self._motion
        written = motion.candidates[number].thumbnail.ink & motion.views[number].written
        return lost.bit_count() <= THRESHOLDS.revised_share * written.bit_count()

    def _is_in_fixed_view(self, state: State) -> bool:
        number = state.best
        return self._motion.views[number].size > 1 or self._motion.is_known[number]
