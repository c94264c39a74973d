"""A video's idle readers, some with a paused decoder, so that walking forward is one pass."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from vidsift.video.decoding.decoder import Run
from vidsift.video.decoding.timeline import Timeline
from vidsift.video.demuxing.packets import PacketReader


@dataclass(eq=False)
class Loan:
    reader: PacketReader
    run: Run | None = None  # if it is paused when the loan ends, it stays with the reader


class Readers:
    """Any thread may borrow one."""

    def __init__(self, first: PacketReader, timeline: Timeline, max_paused: int) -> None:
        self._max_paused = max_paused
        self._source, self._timeline = first.source, timeline
        self._idle = [Loan(first)]
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self, key: int | None = None, target: int | None = None) -> Iterator[Loan]:
        """Lend the reader best placed for the keyframe `key`.

        With a `target`, that is the one whose paused run can go on to it soonest, if there is one.
        """
        with self._lock:
            loan = self._paused_before(key, target) or self._free_for(key)
            if loan:
                self._idle.remove(loan)
        if not loan:
            loan = Loan(PacketReader(self._source))
            loan.reader.use(self._timeline.clock)
        try:
            yield loan
        finally:
            if loan.run and not loan.run.is_paused:
                loan.run = None
            with self._lock:
                self._idle.append(loan)
                for oldest in [each for each in self._idle if each.run][: -self._max_paused]:
                    oldest.run = None

    def turn_to(self, key: int, target: int) -> None:
        """Give up the paused runs that are not near `target`, so that their memory is reused."""
        with self._lock:
            for loan in self._idle:
                if loan.run and (
                    not loan.run.has_reached(key)
                    or not self._is_just_ahead(loan.run.resumes_at, key, target)
                ):
                    loan.run = None

    def close(self) -> None:
        while self._idle:
            self._idle.pop().reader.close()

    def _paused_before(self, key: int | None, target: int | None) -> Loan | None:
        if key is None or target is None:
            return None
        places = {
            loan: loan.run.resumes_at
            for loan in self._idle
            if loan.run and loan.run.has_reached(key) and loan.run.resumes_at <= target
        }
        return max(places, key=places.__getitem__, default=None)

    def _free_for(self, key: int | None) -> Loan | None:
        free = [loan for loan in reversed(self._idle) if not loan.run]
        if key is None or self._timeline.clock.can_seek:
            return max(free, key=lambda loan: loan.reader.codec.is_open, default=None)
        # A reader that cannot seek goes back by reading the whole file up to there again.
        places = {
            loan: -math.inf if loan.reader.passed_key is None else loan.reader.passed_key
            for loan in free
        }
        if behind := [loan for loan in free if places[loan] < key]:
            return max(behind, key=places.__getitem__)
        furthest = max(free, key=places.__getitem__, default=None)
        has_room = len(self._idle) <= self._max_paused
        if furthest and has_room and self._is_just_ahead(places[furthest], key, key):
            return None
        return furthest

    def _is_just_ahead(self, place: float, key: int, target: int) -> bool:
        """Tell whether `place` is less far after `target` than `target` is from a fresh start."""
        start = key if self._timeline.clock.can_seek else self._timeline.first_key
        return place - target <= target - start
