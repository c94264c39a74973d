"""Tell a change that stays, such as a new line of text, from a speaker, a clock or a subtitle.

A mark is a changed patch that is longer than a pointer, holds still before and after the change,
and lies neither where its view is always moving nor in an overlay.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import compress, groupby, pairwise
from typing import NamedTuple

from vidsift.scenes import cells
from vidsift.scenes.cells import Cells
from vidsift.scenes.change import OTHER_VIEW, Change
from vidsift.scenes.looks import Looks
from vidsift.scenes.pool import Candidate
from vidsift.scenes.thresholds import THRESHOLDS

_FEWEST_SAMPLES = 3  # of a view, to tell where it always moves
_TOP, _BOTTOM = THRESHOLDS.margin_rows
_MARGINS = cells.rows(0, _TOP) | cells.rows(cells.ROWS - _BOTTOM, cells.ROWS)


class Marks(NamedTuple):
    lost: Cells = 0
    gained: Cells = 0

    def __bool__(self) -> bool:
        return bool(self.lost or self.gained)


@dataclass(eq=False)
class View:
    """An unbroken row of candidates that show the same page, wall or room."""

    size: int = 0
    samples: list[Cells] = field(default_factory=list)  # what moved in those that were watched
    moves: list[tuple[int, Cells]] = field(default_factory=list)  # of people, by candidate
    restless: Cells = 0
    written: Cells = 0  # the cells in which marks have come or gone
    turns: int = 0
    is_board: bool = False  # its writing grows
    has_camera_moved: bool = False

    @property
    def has_people(self) -> bool:
        """Bodies move for much of the time, or make up much of the little that ever moves."""
        count, least = len(self.moves), THRESHOLDS.peopled_share
        if count >= 2 * _FEWEST_SAMPLES and count >= 2 * least * sum(map(bool, self.samples)):
            return True
        return count >= max(2, least * len(self.samples))

    @property
    def shows_pages(self) -> bool:
        """Then the writing makes the scenes, whoever comes and goes."""
        return self.turns >= THRESHOLDS.page_turns or self.is_board


def _moved(change: Change) -> Cells:
    """Noise, focus and a flash stir many cells. Movement also takes edges away or brings some."""
    if not change.is_same_view:
        return cells.ALL
    return change.stirred & cells.grown(change.lost | change.gained, 2)


def _like_a_body(change: Change) -> Cells:
    """Return the changed cells that are solid, or all if a few edges have only shifted.

    Writing gains edges and loses none, and a turned or scrolled page changes far more.
    """
    lost, gained = sorted((change.lost.bit_count(), change.gained.bit_count()))
    if cells.share(change.stirred) < THRESHOLDS.fidget_share and gained <= 4 * lost + 4:
        return change.stirred
    if not change.solid or cells.share(change.solid) > THRESHOLDS.largest_body_share:
        return 0
    return cells.flooded(change.solid, change.stirred, THRESHOLDS.body_cells // 3)


class Motion:
    """What moves in each of some candidates, and the marks that two of them differ by.

    Each list has an entry for each candidate, but `steps` and `marks`, which lie between them.
    """

    def __init__(
        self, candidates: Sequence[Candidate], looks: Looks, followed: Collection[float]
    ) -> None:
        """Each `followed` candidate got a neighbour soon after it, only to see what moves."""
        self.candidates, self._looks = candidates, looks
        self.steps = [looks.change(a.time, b.time) for a, b in pairwise(candidates)]
        self.views: list[View] = []
        self.moving: list[Cells] = []  # taken to be none, where it is not known
        self.is_watched: list[bool] = []  # it has a neighbour near enough to show what moves
        self.is_known: list[bool] = []  # it is watched, or equals a neighbour
        self.is_camera_still: list[bool] = []
        self._learn_what_moves(followed)
        self.overlay: Cells = 0
        self.marks = [self.between(n, n + 1) for n in range(len(self.steps))]
        self._learn_overlay()
        self._find_hidden_turns()
        for number, marks in enumerate(self.marks):
            view = self.views[number]
            view.written |= marks.lost | marks.gained
            view.turns += bool(marks) and self._is_turn(number)
        for view, numbers in groupby(range(len(candidates)), self.views.__getitem__):
            view.is_board = self.fills_up(list(numbers), THRESHOLDS.board_ratio)

    def change(self, first: int, second: int) -> Change:
        may_align = self.views[first].has_camera_moved or self.views[second].has_camera_moved
        times = self.candidates[first].time, self.candidates[second].time
        return self._looks.change(*times, may_align=may_align)

    def between(self, first: int, second: int) -> Marks:
        change = self.change(first, second)
        if not change.lost and not change.gained:
            return Marks()
        ignored = self.ignored(first, second, change)
        lost, gained = (
            cells.in_lines(each & ~ignored, THRESHOLDS.mark_cells)
            for each in (change.lost, change.gained)
        )
        bodies = change.stirred & ignored & ~self.overlay
        stray = THRESHOLDS.stray_share * bodies.bit_count()
        if change.has_camera_moved:  # no alignment is perfect
            stray = max(stray, 2 * THRESHOLDS.line_cells)
        is_person = bodies.bit_count() >= THRESHOLDS.least_move_cells
        if is_person and not (lost | gained) & ~cells.grown(bodies, THRESHOLDS.mark_cells):
            lost = gained = 0  # they all cling to somebody
        lines = self._lines(first, second, change)
        return Marks(
            lines.lost | (lost if lost.bit_count() > stray else 0),
            lines.gained | (gained if gained.bit_count() > stray else 0),
        )

    def _lines(self, first: int, second: int, change: Change) -> Marks:
        """Whole lines of writing count even right beside a person, or where one often walks."""
        hidden = change.solid
        for number in first, second:
            hidden |= (
                self.moving[number] if self.is_watched[number] else self.views[number].restless
            )
        hidden, found = cells.grown(hidden) | self.overlay, []
        for number, changed in (first, change.lost), (second, change.gained):
            strokes = changed & self.candidates[number].thumbnail.strokes & ~hidden
            lines = cells.in_rows(strokes, THRESHOLDS.line_cells)
            found.append(lines if lines.bit_count() >= 2 * THRESHOLDS.line_cells else 0)
        return Marks(*found)

    def ignored(self, first: int, second: int, change: Change) -> Cells:
        """Return the cells of whatever moves in either candidate, and those of the overlay."""
        restless = self.views[first].restless | self.views[second].restless
        moving = self.moving[first] | self.moving[second]
        if bodies := cells.in_lines(restless | moving, THRESHOLDS.mark_cells):
            bodies = cells.grown(cells.flooded(bodies, change.stirred, THRESHOLDS.body_cells))
        bodies |= self._pausing_bodies(first, second, change)
        return bodies | cells.grown(restless) | self.overlay

    def _pausing_bodies(self, first: int, second: int, change: Change) -> Cells:
        """A person may hold still, so ignore what changes like a body where one has moved."""
        lively, most = 0, THRESHOLDS.remembered_moves
        for number in first, second:
            moves = self.views[number].moves
            place = bisect_left(moves, (number, 0))
            for _, moved in moves[max(0, place - most) : place + most]:
                lively |= moved
        if not (seeds := lively and cells.grown(lively) & _like_a_body(change)):
            return 0
        reach = 2 * THRESHOLDS.body_cells
        return cells.grown(cells.flooded(seeds, cells.grown(_like_a_body(change)), reach))

    def erases_writing(self, first: int, second: int) -> bool:
        """Tell that lines of writing are gone where nobody walks, though they seemed to move."""
        view = self.views[first]
        if view.moves or not (lost := self.change(first, second).lost):
            return False
        strokes = self.candidates[first].thumbnail.strokes & ~view.restless & ~self.overlay
        lines = cells.in_rows(lost & strokes, THRESHOLDS.line_cells)
        return lines.bit_count() > THRESHOLDS.erased_share * strokes.bit_count()

    def unrest(self, number: int) -> float:
        """Return the share of a candidate's cells that are moving."""
        return cells.share(self.moving[number] & ~self.overlay)

    def inset(self, number: int) -> Cells:
        """Return the restless cells if they are few, as of an inset camera or a clock."""
        restless = self.views[number].restless
        return restless if cells.share(restless) <= THRESHOLDS.inset_share else 0

    def writing(self, number: int) -> float:
        """Count the cells of writing that a candidate shows, less what lies in front of it."""
        seen, restless = self.candidates[number].thumbnail, self.inset(number)
        in_front = seen.ink & self.overlay | self.moving[number] & ~restless
        return (seen.strokes & ~self.overlay & ~restless).bit_count() - in_front.bit_count() / 20

    def fills_up(self, numbers: Sequence[int], ratio: float) -> bool:
        """Tell that the last third of these candidates shows more writing than the first."""
        if (third := len(numbers) // 3) < 2:
            return False
        early, late = (
            sorted(map(self.writing, each)) for each in (numbers[:third], numbers[-third:])
        )
        at = 3 * (third - 1) // 4  # a high one, in which little is covered
        return late[at] > ratio * (early[at] + THRESHOLDS.line_cells)

    @property
    def doubtful_marks(self) -> int:
        """Count the steps whose marks may be a person's, as they hold no line of writing."""
        return sum(
            bool(marks and step.solid) and not self._lines(number, number + 1, step)
            for number, (step, marks) in enumerate(zip(self.steps, self.marks, strict=True))
        )

    def _is_turn(self, number: int) -> bool:
        """Tell that the marks after a candidate are surely writing, and no rest of a person."""
        step, (lost, gained) = self.steps[number], self.marks[number]
        is_most = 2 * (lost | gained).bit_count() > (step.lost | step.gained).bit_count()
        is_known = self.is_known[number] and self.is_known[number + 1]
        if is_known and is_most and not step.solid:
            return True
        is_learnt = is_known or len(self.views[number].samples) >= _FEWEST_SAMPLES
        return is_learnt and bool(self._lines(number, number + 1, step))

    def _learn_what_moves(self, followed: Collection[float]) -> None:
        """A cell moves if it differs from both neighbours, and they are too near for new slides."""
        gaps = [b.time - a.until <= THRESHOLDS.near_seconds for a, b in pairwise(self.candidates)]
        is_near, steps = [False, *gaps, False], [OTHER_VIEW, *self.steps, OTHER_VIEW]
        lasts = [c.until - c.time >= THRESHOLDS.near_seconds / 3 for c in self.candidates]
        moved = [_moved(step) for step in steps]
        unheld = [0 if lasts[n] else moved[n] & moved[n + 1] for n in range(len(lasts))]
        is_held = [not cells.in_lines(each, THRESHOLDS.mark_cells) for each in unheld]
        view = View()
        for number, moving in enumerate(unheld):
            before, after = steps[number : number + 2]
            view = view if before.is_same_view else View()
            view.size += 1
            view.has_camera_moved |= before.has_camera_moved
            near_steps = compress((before, after), is_near[number : number + 2])
            partners = list(compress((number - 1, number + 1), is_near[number : number + 2]))
            was_watched = lasts[number] or len(partners) == 2
            if not was_watched and partners:
                # One near neighbour is evidence only if it was not put there to catch a change,
                # and if a change shows in both: otherwise a page turned between the two.
                is_asked = self.candidates[min(number, *partners)].time in followed
                is_asked |= number in (0, len(gaps))
                was_watched = is_asked and (is_held[number] or not is_held[partners[0]])
            if was_watched:
                view.samples.append(moving)
                is_body = any(_like_a_body(step) & moving for step in near_steps)
                if is_body and moving.bit_count() >= THRESHOLDS.least_move_cells:
                    view.moves.append((number, moving))
            self.views.append(view)
            self.is_watched.append(was_watched)
            self.moving.append(moving if was_watched else 0)
            self.is_known.append(was_watched or is_held[number])
            self.is_camera_still.append(
                lasts[number]
                or any(s.is_same_view and not s.has_camera_moved for s in (before, after))
            )
        for view in set(self.views):
            often = max(_FEWEST_SAMPLES, THRESHOLDS.restless_share * len(view.samples))
            view.restless = cells.in_at_least(view.samples, often)
            if not view.has_people:
                view.moves.clear()

    def _find_hidden_turns(self) -> None:
        """A page may turn while somebody stands before it. Then compare from further apart."""
        erased = [
            cells.in_rows(step.lost & each.thumbnail.strokes, THRESHOLDS.line_cells).bit_count()
            if step.is_same_view and view.moves
            else 0
            for step, each, view in zip(self.steps, self.candidates, self.views, strict=False)
        ]
        for number, count in enumerate(erased):
            for reach in (1, 2) if count >= 2 * THRESHOLDS.line_cells else ():
                first, last = max(0, number - reach), min(len(erased), number + 1 + reach)
                is_one_view = self.views[first] is self.views[last]
                if (
                    is_one_view
                    and count == max(erased[first:last])
                    and not any(self.marks[first:last])
                ):
                    lines = self._lines(first, last, self.change(first, last))
                    self.marks[number] = lines if lines.lost else Marks()

    def _learn_overlay(self) -> None:
        """Subtitles, tickers and toolbars come and go in a margin while the rest stays."""
        alone = [m for m in self.marks if m.lost and not (m.lost | m.gained) & ~_MARGINS]
        again = cells.in_at_least(
            [cells.grown(each.lost) for each in alone], THRESHOLDS.overlay_changes
        )
        if again:
            self.overlay = cells.grown(cells.whole_rows(again))
            self.marks = [self.between(n, n + 1) for n in range(len(self.steps))]
