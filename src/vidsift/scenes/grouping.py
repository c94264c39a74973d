"""Group states into scenes: a state belongs with another that shows all that it held."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from vidsift.scenes.appearance import Calibration
from vidsift.scenes.containment import Containment
from vidsift.scenes.states import Pages, State
from vidsift.scenes.thresholds import THRESHOLDS

_REMEMBERED = 200  # scenes among which a return is sought, so that time stays linear
_DETOUR = 8  # new scenes; after more, an empty prompt is not resumed, or steps would be reordered
_COMPARED = 2  # of them, by each cheap measure, are compared in full


class Relation(Enum):
    """What one state is to another."""

    REPEAT = "repeat"
    STAGE = "stage"  # the other shows all that it held, and more
    FULLER = "fuller"
    DIFFERENT = "different"


@dataclass(eq=False)
class Scene:
    stages: list[list[State]]  # each a list of equal states; the first is the finished one

    @property
    def finished(self) -> State:
        return self.stages[0][0]

    @property
    def states(self) -> list[State]:
        return [state for stage in self.stages for state in stage]


class Grouping:
    """`scenes` are in the order in which they first appear."""

    def __init__(
        self, states: list[State], containment: Containment, pages: Pages, calibration: Calibration
    ) -> None:
        self._containment, self._motion = containment, containment.motion
        self._pages, self._calibration = pages, calibration
        self.relations: dict[tuple[State, State], Relation] = {}  # all that were considered
        self.scenes: list[Scene] = []
        recent: list[Scene] = []  # the one met last is at the end
        for run in self._runs(states):
            if scene := self._returned_to(run, recent) or self._resumed(run, recent):
                recent.remove(scene)
            else:
                self.scenes.append(scene := run)
            recent = [*recent[1 - _REMEMBERED :], scene]

    def _returned_to(self, run: Scene, scenes: list[Scene]) -> Scene | None:
        """Add the run to an earlier scene that shows all of it, if there is one."""
        for scene in self._likely(run.finished, scenes):
            relation = self._relation(run.finished, scene.finished)
            if relation in (Relation.REPEAT, Relation.STAGE):
                self._add(run.stages[0], scene, relation)
                for stage in run.stages[1:]:
                    self._add(stage, scene, Relation.STAGE)
                return scene
        return None

    def _resumed(self, run: Scene, scenes: list[Scene]) -> Scene | None:
        """Let the run finish an earlier scene, if it starts where that was left and adds to it."""
        scenes = [scene for scene in self.scenes[-_DETOUR:] if scene in scenes]
        opening = min(run.states, key=lambda state: state.members.start)
        for scene in self._likely(opening, scenes) if len(run.stages) > 1 else ():
            goes_on = self._relation(opening, scene.finished) in (Relation.REPEAT, Relation.STAGE)
            if goes_on and self._relation(scene.finished, run.finished) is Relation.STAGE:
                earlier, scene.stages = scene.stages, run.stages
                for stage in earlier:
                    self._add(stage, scene, Relation.STAGE)
                return scene
        return None

    def _runs(self, states: list[State]) -> list[Scene]:
        """Join each unbroken row of states that one of them shows in full.

        This goes backwards, so that each state is compared with a finished one.
        """
        runs = [Scene([[states[-1]]])]
        for state in reversed(states[:-1]):
            relation = self._relation(state, runs[-1].finished)
            if relation is Relation.DIFFERENT:
                runs.append(Scene([[state]]))
            elif relation is Relation.FULLER:
                runs[-1].stages.insert(0, [state])
            else:
                self._add([state], runs[-1], relation)
        return runs[::-1]

    def _likely(self, state: State, scenes: list[Scene]) -> list[Scene]:
        """Return the scenes that look most like the state, or lack least of it."""
        if not scenes:
            return []
        orders = [np.argsort([state.distance(each.finished) for each in scenes], kind="stable")[:1]]
        if self._is_in_fixed_view(state):
            excess = self._excess(state, [each.finished for each in scenes])
            measures = abs(excess).sum(axis=1), excess.clip(min=0).sum(axis=1)
            orders = [np.argsort(each, kind="stable")[:_COMPARED] for each in measures] + orders
        return [scenes[n] for n in dict.fromkeys(np.concatenate(orders).tolist())]

    def _excess(self, state: State, others: list[State]) -> NDArray[np.int16]:
        """Return how many more edges the state has than each other one, cell by cell."""
        own, *inks = (
            self._motion.candidates[s.best].thumbnail.ink.ravel() for s in (state, *others)
        )
        return own.astype(np.int16) - np.array(inks, np.int16)

    def _add(self, equals: list[State], scene: Scene, relation: Relation) -> None:
        """Add equal states to the scene's stage that they repeat, or as a new one."""
        if relation is Relation.REPEAT:
            scene.stages[0] += equals
            return
        if stages := scene.stages[1:][-_REMEMBERED:]:
            apart = abs(self._excess(equals[0], [stage[0] for stage in stages])).sum(axis=1)
            nearest = stages[int(apart.argmin())]
            if self._relation(equals[0], nearest[0]) is Relation.REPEAT:
                nearest += equals
                return
        scene.stages.append(equals)

    def _relation(self, state: State, other: State) -> Relation:
        if (state, other) not in self.relations:
            by_pixels = self._by_pixels(state, other)
            self.relations[state, other] = by_pixels or self._by_appearance(state, other)
        return self.relations[state, other]

    def _by_pixels(self, state: State, other: State) -> Relation | None:
        """Return None where held content does not settle it, as in footage."""
        motion, first, second = self._motion, state.best, other.best
        are_neighbours = state.members.stop == other.members.start
        are_neighbours |= other.members.stop == state.members.start
        if not (
            are_neighbours or (self._is_in_fixed_view(state) and self._is_in_fixed_view(other))
        ):
            return None
        if not motion.change(first, second).is_same_view:
            are_still = motion.is_still(first) and motion.is_still(second)
            return Relation.DIFFERENT if are_still or are_neighbours else None
        containment = self._containment
        if containment.loss(first, second):
            # Only an earlier state can finish a run, so a later one is spared the second question.
            is_fuller = first < second and self._is_stage(other, of=state)
            return Relation.FULLER if is_fuller else Relation.DIFFERENT
        if containment.loss(second, first):
            return Relation.STAGE if self._is_stage(state, of=other) else Relation.DIFFERENT
        return Relation.REPEAT if self._pages.are_one_state(first, second) else None

    def _by_appearance(self, state: State, other: State) -> Relation:
        # Within one view the room is the same, so only what is in it can tell a return.
        is_one_view = self._motion.views[state.best] == self._motion.views[other.best]
        nearest = self._calibration.comeback
        if is_one_view or state.rests or other.rests:
            nearest = THRESHOLDS.at_rest_share * self._calibration.entrance
        return Relation.REPEAT if state.distance(other) < nearest else Relation.DIFFERENT

    def _is_stage(self, state: State, *, of: State) -> bool:
        """A shot in which all moves holds nothing, and yet is no stage of anything."""
        if not (self._pages.includes(state.best) or self._motion.is_still(state.best)):
            return False
        return not self._containment.loss(state.best, of.best)

    def _is_in_fixed_view(self, state: State) -> bool:
        number, views = state.best, self._motion.views
        has_company = views[max(0, number - 1) : number + 2].count(views[number]) > 1
        return has_company or self._motion.is_still(number)
