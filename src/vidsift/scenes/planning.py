"""Where to look for a given k: first evenly, then wherever a look could change the outline."""

from __future__ import annotations

import math
from bisect import bisect_left, insort
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vidsift.scenes.appearance import shipped_calibration
from vidsift.scenes.effort import JUST, MAX_CANDIDATES, Costs, Effort
from vidsift.scenes.outline import Outline, Reasons
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import share
from vidsift.video.span import Span

_FOLLOW_SECONDS = 0.6  # long enough for a speaker to move, and seldom for a slide to turn
_HINT_ERROR = 0.4  # seconds by which a hint's time may be off
_FINEST_SECONDS = 1.5  # no shorter gap is searched, but in a short video
_COARSE_SECONDS = 3.0  # nor one this short for a given k, unless pages are seen to build up
_SHORT_SLOT_SECONDS = 2.0
_AFFORDABLE_LOOKS = 4  # what a first look may cost to decode where there is no keyframe
_BUSY_SHARE = 0.3  # of the steps; with fewer that stay in their shot, there are far more shots
_BUILDING_UP = 1.2  # stages a scene, from which pages are taken to build up
_PAGES_SEEN_TWICE = 2
_ROOM_SHARE = 0.2  # of a page's allowance goes to a visit, whose end need not be found
_CHECKING_SHARE = 0.1  # of the allowance is left once k scenes are found, to see that they hold
_ON_THE_WAY_SHARE = 0.4  # of a long decode may go to more looks, as coming back repeats it
_WATCHED_LOOKS = 4  # enough to learn where a video always moves
_LONG_SLOT_SECONDS = 10.0
# How likely a gap is to hide something, by how its two ends differ.
_NEW_SCENE, _UNKNOWN, _NO_CHANGE = 1.0, 0.4, 0.03
_LEAST_VALUE = 0.15  # of a first look's; a gap that promises less is left


class Proposal(NamedTuple):
    value: float  # seconds of video in which something may hide, times how likely that is
    times: tuple[float, ...]


def _steady_steps(reasons: Reasons) -> list[bool]:
    """Mark the steps in which the camera stayed on its subject, or on a page that was turned."""
    return [
        step.is_same_view
        and (after in reasons.pages.turns or share(step.changed) < THRESHOLDS.still_share)
        for after, step in enumerate(reasons.containment.motion.steps, 1)
    ]


def _is_busy(outline: Outline, reasons: Reasons, has_enough: bool) -> bool:
    """In a film with far more shots than looks, one more look is as good as any other."""
    times = [each.time for each in reasons.containment.motion.candidates]
    looks = [outline.appearances[n] for n in outline.times.searchsorted(times)]
    stays = [
        is_steady or 1 - before @ after < shipped_calibration().comeback
        for is_steady, (before, after) in zip(_steady_steps(reasons), pairwise(looks), strict=True)
    ]
    return sum(stays) < _BUSY_SHARE * (2 if has_enough else 1) * len(stays)


def _pages_stand_whole(outline: Outline) -> bool:
    """Tell that several pages were the same at two looks, so the others hardly build up either."""
    is_same = (np.diff(outline.stage) == 0) & (np.diff(outline.times) > THRESHOLDS.held_seconds)
    return len(set(outline.scene[1:][is_same & outline.written[1:]].tolist())) >= _PAGES_SEEN_TWICE


class Planner:
    def __init__(self, span: Span, effort: Effort, costs: Costs) -> None:
        self._span, self._effort, self._costs = span, effort, costs
        looks = effort.first_looks
        if span.length < looks * _SHORT_SLOT_SECONDS:  # nothing long can hide between the looks
            looks = max(round(span.length / _SHORT_SLOT_SECONDS), 3 * looks // 4)
        self._slots = span.cut(max(1, looks))
        self._slot = self._slots[0].length
        self._finest = min(_FINEST_SECONDS, max(self._slot, 2 * _HINT_ERROR))
        self._least_value = _LEAST_VALUE * min(self._slot, _LONG_SLOT_SECONDS)
        self._asked: list[float] = []
        self._spent = 0.0

    def first_times(self) -> list[float]:
        """Take each slot's centre or keyframe if that is cheap, and leave no long gap."""
        if self._effort.times is not None:
            return list(self._effort.times)
        costs, times = self._costs, []
        for slot in self._slots:
            keys = (costs.keyframe_before(time) for time in (slot.centre, slot.end - JUST))
            if costs.is_cheap(slot.centre):
                times.append(slot.centre)
            elif (key := next((key for key in keys if key >= slot.start), None)) is not None:
                times.append(key)
            elif costs.of_decoding(slot.centre) < _AFFORDABLE_LOOKS * costs.of_look:
                times.append(slot.centre)
        for part in self._span.cut(max(self._effort.frames, len(self._slots) // 2)):
            place = bisect_left(times, part.start)
            if place == len(times) or times[place] >= part.end:
                times.insert(place, part.start + min(part.length / 4, _HINT_ERROR))
        self._asked = times
        return times + self._on_the_way(times)

    def next_times(self, outline: Outline, reasons: Reasons) -> list[float]:
        """Return the most promising times that the allowance pays for."""
        effort, costs, motion = self._effort, self._costs, reasons.containment.motion
        is_given_k = effort.times is None
        builds_up = outline.stage_count > _BUILDING_UP * outline.scene_count
        has_enough = (
            is_given_k and outline.scene_count - reasons.pages.doubtful_turns >= effort.frames
        )
        has_choice = 2 * len(motion.candidates) >= 3 * effort.frames
        if is_given_k and has_choice and _is_busy(outline, reasons, has_enough):
            return []
        is_sure = has_enough and not reasons.pages.doubtful_turns
        if is_sure and not builds_up and _pages_stand_whole(outline):
            return []
        allowance = effort.allowance + effort.allowance_per_scene * self._found(outline, reasons)
        if has_enough:  # the more scenes to choose from, the less of the looking serves a pick
            allowance *= effort.frames / outline.scene_count * (1 if builds_up else _CHECKING_SHARE)
        if (left := allowance - self._spent) < 3 * costs.of_look:  # a pass has a cost of its own
            return []
        finest = min(_COARSE_SECONDS, self._span.length / 5) if is_given_k and not builds_up else 0
        costs.read_sizes()
        proposals = list(self._follows(outline, reasons))
        if effort.times is None:
            proposals += self._gaps(outline, max(finest, self._finest), only_page_ends=has_enough)
        room = min(max(8, len(outline.times)), MAX_CANDIDATES - len(outline.times))
        taken: list[float] = []
        reached: dict[float, float] = {}  # the cost of decoding so far from each keyframe
        proposals = [proposal for proposal in proposals if any(map(self._is_new, proposal.times))]
        for proposal in sorted(proposals, key=self._worth, reverse=True):
            times = list(filter(self._is_new, proposal.times))
            if not times or len(taken) >= room:
                continue
            further = {costs.keyframe_before(time): costs.of_decoding(time) for time in times}
            further = {key: cost for key, cost in further.items() if cost > reached.get(key, 0)}
            decoding = sum(cost - reached.get(key, 0) for key, cost in further.items())
            if (cost := decoding + len(times) * costs.of_look) <= left:
                left, self._spent = left - cost, self._spent + cost
                reached |= further
                taken += times
                for time in times:
                    insort(self._asked, time)
        if effort.times is not None:
            return taken
        free = self._on_the_way(taken, outline)[: max(0, room - len(taken))]
        self._spent += len(free) * costs.of_look
        return taken + free

    def _found(self, outline: Outline, reasons: Reasons) -> float:
        """Count the stages in a fixed view, which earn more looks."""
        is_steady, candidates = (
            [False, *_steady_steps(reasons)],
            reasons.containment.motion.candidates,
        )
        in_view = [c.time for n, c in enumerate(candidates) if any(is_steady[n : n + 2])]
        numbers = outline.times.searchsorted(in_view)
        worth = np.where(outline.written[numbers], 1, _ROOM_SHARE)
        stages = dict(zip(outline.stage[numbers].tolist(), worth.tolist(), strict=True))
        return min(float(sum(stages.values())), self._effort.frames)

    def _worth(self, proposal: Proposal) -> float:
        return proposal.value / math.sqrt(
            self._costs.of_decoding(proposal.times[-1]) + self._costs.of_look
        )

    def _follows(self, outline: Outline, reasons: Reasons) -> Iterator[Proposal]:
        """Two candidates may differ by a word or by a speaker's hand. A look soon after tells."""
        motion, turns = reasons.containment.motion, reasons.pages.turns
        times = [each.time for each in motion.candidates]
        scene = outline.scene[outline.times.searchsorted(times)]
        # Pictures that only look alike are told apart if they stand still, which no film does.
        known = [motion.is_still(n) for n in range(len(times)) if motion.is_known(n)]
        may_stand_still = 2 * sum(known) + 1 >= len(known)
        is_in_doubt = [
            n + 1 in turns
            or (may_stand_still and not step.is_same_view and scene[n] == scene[n + 1])
            for n, step in enumerate(motion.steps)
        ]
        watched = sum(sides > 0 for sides in motion.near_sides) // 2
        for number, time in enumerate(times):
            if motion.is_known(number) or not any(is_in_doubt[max(0, number - 1) : number + 1]):
                continue
            watched += 1
            is_page = reasons.pages.includes(number)
            value = self._slot * (8 if watched <= _WATCHED_LOOKS else 0.2 if is_page else 1)
            following = times[number + 1] if number + 1 < len(times) else self._span.end
            if following - time > THRESHOLDS.near_seconds:
                yield Proposal(value, (time + _FOLLOW_SECONDS,))
            elif time - _FOLLOW_SECONDS > self._span.start:
                yield Proposal(value, (time - _FOLLOW_SECONDS,))

    def _gaps(self, outline: Outline, finest: float, *, only_page_ends: bool) -> Iterator[Proposal]:
        candidates, hints = outline.pool.candidates, self._costs.hints
        starts = [self._span.start, *(each.until for each in candidates)]
        ends = [*(each.time for each in candidates), self._span.end]
        for number, gap in enumerate(map(Span, starts, ends)):
            if gap.length <= (finest if 0 < number < len(candidates) else self._finest):
                continue
            chance = self._chance(outline, number)
            is_page = bool(outline.still[max(0, number - 1)])
            if only_page_ends and not (is_page and (chance == _NEW_SCENE or gap.end == ends[-1])):
                continue
            # A hint shortly before a changed candidate is explained by it.
            explained = self._finest if chance == _NEW_SCENE else 0
            hint = hints.within(gap.start + _HINT_ERROR, gap.end - explained).strongest()
            value = gap.length * chance + (hint[1] * min(self._slot, 2 * gap.length) if hint else 0)
            sees_ends = is_page or gap.length > finest
            if number == len(candidates) and sees_ends:
                yield Proposal(value + self._slot, (gap.end - self._finest / 2,))
            elif number == 0 and sees_ends:
                yield Proposal(value + self._slot, (gap.start + self._finest / 2,))
            elif chance == _NEW_SCENE and (is_page or gap.length > 2 * self._finest):
                hint = hints.within(gap.start, gap.end).strongest()
                yield Proposal(value, self._times_in(gap, hint and hint[0], both_sides=is_page))
            elif hint and gap.length > 2 * self._finest:
                yield Proposal(value, self._times_in(gap, hint[0], both_sides=False))
            elif value > self._least_value:
                yield Proposal(value, self._times_in(gap, None, both_sides=False))

    def _chance(self, outline: Outline, number: int) -> float:
        """Judge the gap before a candidate."""
        if number in (0, len(outline.times)):
            return _UNKNOWN
        pair = slice(number - 1, number + 1)
        if outline.stage[number - 1] != outline.stage[number] or not outline.shows[pair].all():
            return _NEW_SCENE
        if outline.written[pair].all():
            return _NO_CHANGE
        distance = 1 - outline.appearances[number - 1] @ outline.appearances[number]
        return float(np.clip(distance / shipped_calibration().comeback, _NO_CHANGE, 0.9))

    def _times_in(self, gap: Span, hint: float | None, *, both_sides: bool) -> tuple[float, ...]:
        """Look around the hint, or else near the middle. A keyframe is best, as it costs least."""
        costs, margin = self._costs, gap.length / 6
        keys = (costs.keyframe_before(time) for time in (gap.centre, gap.end - margin))
        key = next((key for key in keys if key >= gap.start + margin), None)
        if hint is not None:
            before, after = hint - 1.5 * _HINT_ERROR, hint + _HINT_ERROR
            if abs(costs.keyframe_before(after) - hint) < JUST and not costs.is_cheap(after):
                after = hint
            wanted = (before, after) if both_sides or after > gap.end - _HINT_ERROR else (after,)
            times = tuple(t for t in wanted if gap.start < t < gap.end and self._is_new(t))
            is_dear = times and costs.of_decoding(times[0]) > 8 * costs.of_look
            if times and not (is_dear and key is not None and both_sides):
                return times
        if key is not None and self._is_new(key) and not costs.is_cheap(gap.centre):
            return (key,)
        return (gap.centre,)

    def _on_the_way(self, times: list[float], outline: Outline | None = None) -> list[float]:
        """Add looks at frames that are decoded in any case, but not where nothing changes."""
        costs, free = self._costs, []
        for key, last in {costs.keyframe_before(time): time for time in sorted(times)}.items():
            way = Span(max(key, self._span.start), max(last, self._span.start))
            affordable = _ON_THE_WAY_SHARE * costs.of_decoding(last) / costs.of_look
            step = self._slot / 3
            count = int(min(affordable, way.length / max(step, self._finest / 1.5)))
            for slot in way.cut(count) if count else ():
                place = 0 if outline is None else int(outline.times.searchsorted(slot.centre))
                is_open = outline is None or self._chance(outline, place) > _NO_CHANGE
                if is_open and self._is_new(slot.centre, slot.length / 2):
                    free.append(slot.centre)
                    insort(self._asked, slot.centre)
        return free

    def _is_new(self, time: float, apart: float = _HINT_ERROR / 2) -> bool:
        place = bisect_left(self._asked, time - apart)
        return place == len(self._asked) or self._asked[place] > time + apart
