"""A video that gives the frame at any time, at a cost that follows the frames asked for."""

from __future__ import annotations

import math
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import VideoError
from vidsift.times import format_time
from vidsift.video.decoding.decoder import Decoded, Run, prepare_decoder
from vidsift.video.decoding.readers import Loan, Readers
from vidsift.video.decoding.sizes import PacketSizes, indexed_rows, lists_every_frame
from vidsift.video.decoding.threads import limits_for, map_on_threads, workers_for
from vidsift.video.decoding.timeline import read_timeline
from vidsift.video.decoding.webp import copy_to_mov, is_animated_webp
from vidsift.video.demuxing.container import check_size
from vidsift.video.demuxing.listing import IS_BROKEN, IS_KEY, IS_SHOWN, SIZE, STAMP, Listing
from vidsift.video.demuxing.numbering import frames_before_key
from vidsift.video.demuxing.packets import MAX_REORDER, PacketReader
from vidsift.video.pictures.colours import StreamColours, check_palette
from vidsift.video.pictures.picture import Picture
from vidsift.video.sources.source import Source, VideoInput

T = TypeVar("T")

CHEAP_PIXELS = 40_000_000  # decoding this many takes less time than starting Python and NumPy
_KEPT_BYTES = 64 << 20  # of the frames of a cheap stretch
_AUDITED_BYTES = 16 << 20
_AUDITED_FRAMES = 4_000
_LISTED_BYTES, _LISTED_FRAMES = 64 << 20, 40_000  # the most to read for the sizes of frames
_PIXELS_PER_DECODER = 1_000_000  # with fewer to decode, opening the file again takes longer
_EARLIER_KEYS = 3  # how far back to go when a keyframe gives no picture at once
_LONG_RUN = 32  # packets; a shorter run is paused only when the next call seems to need it


class _DeadEnd(NamedTuple):
    """Decoding from `key` ends at damage, so `target` and all later ones give `last_intact`."""

    key: int
    target: int
    last_intact: list[Picture]


class _DecodedStretch(NamedTuple):
    """Every frame that is on show from the first of the times until `end`."""

    times: list[float]
    end: float
    pictures: list[Picture]

    def pictures_at(self, targets: list[float]) -> list[Picture] | None:
        if not self.times[0] <= targets[0] <= targets[-1] < self.end:
            return None
        places = dict.fromkeys(bisect_right(self.times, target) - 1 for target in targets)
        return [self.pictures[place] for place in places]


class Video:
    """Times are seconds from the first shown frame."""

    first_time = 0.0  # Only frames in memory may begin later.

    def __init__(self, video: VideoInput) -> None:
        with ExitStack() as opened:
            self._source = source = Source(video)
            opened.callback(source.close)
            self.name, self._is_cut_short = source.name, False
            if is_animated_webp(source):
                from tempfile import TemporaryFile

                copy = opened.enter_context(TemporaryFile())
                self._is_cut_short = copy_to_mov(source, copy)
                self._source = Source(copy)
            reader = PacketReader(self._source)
            with ExitStack() as on_failure:
                on_failure.callback(reader.close)
                self._colours = StreamColours.of(reader.stream.codec_context)
                self._timeline = read_timeline(reader)
                on_failure.pop_all()
            self._limits = limits_for(reader.stream.codec_context)
            self._readers = Readers(reader, self._timeline, self._limits.paused_runs)
            opened.callback(self._readers.close)
            self._describe(reader)
            self._opened = opened.pop_all()

    def _describe(self, reader: PacketReader) -> None:
        timeline, codec = self._timeline, reader.stream.codec_context
        self._is_cut_short |= timeline.truncated
        self._has_full_index = lists_every_frame(reader, timeline)
        self._damaged = reader.take_gaps()
        self._listing: Listing | None = None
        self._key_numbers: dict[int, int | None] = {}
        self._keyless = range(0)  # stamps from a keyframe on, among which there is no other
        self._last_key: int | None = None  # where the last call of `map` ended
        self._dead_end: _DeadEnd | None = None
        self._decoded: _DecodedStretch | None = None
        self._stored_size = codec.width, codec.height
        self._pixel_aspect = _plausible(reader.stream.sample_aspect_ratio)
        self.size = round(codec.width * self._pixel_aspect), codec.height  # before any turn
        check_size(*self.size)
        self.pixels = max(1, codec.width * codec.height)
        self._origin = timeline.opening[0]
        if timeline.clock.by_order or self._origin < timeline.first_key:
            self._origin = self._first_shown()
        self.duration = self._seconds(max(timeline.end, self._origin + 1))
        self.rate = timeline.rate

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._decoded = None
        self._opened.close()

    @property
    def warnings(self) -> list[str]:
        """The damage met so far."""
        found = []
        if self._is_cut_short:
            found.append(f"the file is cut short: its video ends at {format_time(self.duration)}")
        if self._damaged:
            first = format_time(max(0.0, self._seconds(min(self._damaged))))
            found.append(f"the video is damaged: its first spoiled frame is at {first}")
        return found

    def is_cheap(self, seconds: float) -> bool:
        """Tell whether a stretch of that length can be decoded whole without anyone noticing."""
        return seconds * self.rate * self.pixels <= CHEAP_PIXELS

    def keyframe_before(self, time: float) -> float:
        """Return where decoding must start to reach `time`. It may lie before 0."""
        return self._seconds(self._key_before(self._stamp(time)))

    def frame_times(self, start: float, end: float) -> list[float]:
        """List the frames in [start, end) without decoding, so spoiled ones too."""
        rows = self._packets_of(start, end)
        times = set(map(self._seconds, rows[rows[:, IS_SHOWN] == 1, STAMP].tolist()))
        return sorted(time for time in times if start <= time < end)

    def frame_numbers(self, times: Sequence[float], *, count: bool = False) -> list[int | None]:
        """Return each frame's number from 0, or None where the container's index cannot give it.

        With `count`, such a video's packets are counted up to the last of the times.
        """
        numbers = [self._frame_number(time) for time in times]
        if count and None in numbers:
            self._packets_of(0, max(times))  # one pass for all of them
            return [self._frames_between(self._origin, time) for time in times]
        return numbers

    def _frame_number(self, time: float) -> int | None:
        if not self._has_full_index:
            return None
        key = self._key_before(self._stamp(time))
        if key <= self._origin:
            return self._frames_between(self._origin, time)
        if key not in self._key_numbers:
            with self._borrow() as loan:
                self._key_numbers[key] = frames_before_key(loan.reader, key)
        if (before := self._key_numbers[key]) is None:
            return None
        # Frames that lead the first keyframe are listed, though they cannot be shown.
        never_shown = bisect_left(self._timeline.opening, self._origin)
        return before - never_shown + self._frames_between(key, time)

    def _frames_between(self, first: int, time: float) -> int:
        if (stamp := self._stamp(time)) <= first:
            return 0
        rows = self._packets_of(self._seconds(first), time)
        stamps = rows[rows[:, IS_SHOWN] == 1, STAMP]
        return max(0, int(((first <= stamps) & (stamps <= stamp)).sum()) - 1)

    def packet_sizes(
        self, start: float, end: float, *, at_any_cost: bool = False
    ) -> PacketSizes | None:
        """List the frames in [start, end) with their sizes, or None if that is not nearly free.

        Times from an index are decode times, shifted so that keyframes land on their own.
        Reordered frames, and the keyframes of open groups, can be off by a few frames.
        """
        if self._indexed_sizes is not None:
            return self._indexed_sizes.between(start, end)
        seconds = min(end, self.duration) - start
        if not at_any_cost and (
            self._source.is_remote
            or seconds * self.rate > _LISTED_FRAMES
            or seconds / self.duration * self._source.size > _LISTED_BYTES
        ):
            return None
        rows = self._packets_of(start, end)
        table = rows[rows[:, IS_SHOWN] == 1][:, [STAMP, SIZE, IS_KEY]]
        return PacketSizes.of(table, self._timeline, self._origin).between(start, end)

    @cached_property
    def _indexed_sizes(self) -> PacketSizes | None:
        with self._borrow() as loan:
            rows = indexed_rows(loan.reader, self._timeline, self._key_before)
        return None if rows is None else PacketSizes.of(rows, self._timeline, self._origin)

    def check(self, start: float, end: float, *, strict: bool) -> None:
        """Look for damage. If `strict`, look everywhere and refuse any."""
        self.look_for_damage(start, end, thorough=strict)
        if strict and self.warnings:
            raise VideoError(self.warnings[0], "damaged")

    def look_for_damage(self, start: float, end: float, *, thorough: bool = False) -> None:
        """Check all of a stretch as far as that is cheap; `thorough` decodes it at any cost."""
        small = self._source.size <= _AUDITED_BYTES and not self._source.is_remote
        decode = thorough or self.is_cheap(end - start)
        if thorough or (small and self.duration * self.rate <= _AUDITED_FRAMES):
            rows = self._packets_of(start, end, check=True)
            stamps = rows[rows[:, IS_BROKEN] == 1, STAMP].tolist()
            self._damaged.update(s for s in stamps if start <= self._seconds(s) < end)
        if decode:
            self._decode_all(start, end)

    def _decode_all(self, start: float, end: float) -> None:
        """Keep the frames of a small and intact stretch, so that none is decoded again."""
        self._decoded, times = None, self.frame_times(start, end)

        def keep(picture: Picture) -> Picture | None:
            return picture if len(times) * picture.bytes <= _KEPT_BYTES else None

        pictures = list(filter(None, self.map(times, keep if self.is_cheap(end - start) else None)))
        if pictures and not self._damaged and [each.time for each in pictures] == times:
            self._decoded = _DecodedStretch(times, end, pictures)

    def map_again(self, times: Sequence[float], work: Callable[[Picture], T]) -> list[T]:
        """Like `map`, for the true times of frames that were intact before: one result each."""
        results = dict(self.map(times, lambda picture: (picture.time, work(picture))))
        if any(time not in results for time in times):
            raise VideoError("a frame could not be decoded again", "damaged")
        return [results[time] for time in times]

    def map(
        self,
        times: Iterable[float],
        work: Callable[[Picture], T] | None,
        *,
        skips_repeats: bool = False,
    ) -> list[T]:
        """Call `work` on the frame on show at each time, and return its results in time order.

        A frame counts once, however many times it covers. A spoiled frame is left out or gives
        way to the last intact one before it. Decoding and `work` run on several threads.
        A call goes on from where an earlier one stopped, if that is nearer than a keyframe.
        With `skips_repeats`, a frame that repeats the one before may be left out too.
        """
        if not (targets := sorted({self._stamp(time) for time in times})):
            return []
        if self._decoded and (
            pictures := self._decoded.pictures_at([*map(self._seconds, targets)])
        ):
            if skips_repeats:  # by keyframes, as below, so that the result is the same
                groups = groupby(pictures, lambda picture: self.keyframe_before(picture.time))
                pictures = [each for _, group in groups for each in _without_repeats(group)]
            return map_on_threads(work, pictures, self.pixels) if work else []
        runs = self._runs(targets)
        self._readers.turn_to(runs[0][0], runs[0][1][0])
        is_walking = runs[0][0] == self._last_key or not self._timeline.clock.can_seek
        self._last_key = last_key = runs[-1][0]
        limits = self._limits
        # Separate runs share out best. Threads inside a decoder report damage late.
        worthwhile = 1 + int(self.duration * self.rate * self.pixels / _PIXELS_PER_DECODER)
        decoders = min(len(runs), limits.decoders, worthwhile)
        decoders = decoders if self._timeline.clock.can_seek else 1
        threads = 1 if self.is_cheap(self.duration) else limits.decoding_threads // decoders
        room = threading.Semaphore(limits.queued_frames)
        stop = threading.Event()
        results: dict[float, Future[T]] = {}

        def finished(result: Future[T]) -> None:
            if not result.cancelled() and result.exception():
                stop.set()
            room.release()

        def decode(run: tuple[int, list[int]]) -> None:
            # Only the last run ends where a later call may want to go on.
            pauses_after = math.inf if run[0] != last_key else 1 if is_walking else _LONG_RUN
            pictures = self._pictures(*run, threads, pauses_after, stop)
            for picture in _without_repeats(pictures) if skips_repeats else pictures:
                if work is not None and picture.time not in results:
                    room.acquire()
                    results[picture.time] = result = working.submit(work, picture)
                    result.add_done_callback(finished)

        with (
            ThreadPoolExecutor(workers_for(self.pixels)) as working,
            ThreadPoolExecutor(decoders) as decoding,
        ):
            try:
                list(decoding.map(decode, runs))
                return [results[time].result() for time in sorted(results)]
            finally:
                stop.set()

    def _runs(self, targets: list[int]) -> list[tuple[int, list[int]]]:
        """Group sorted stamps by the keyframe that they are decoded from."""
        runs = []
        while targets:
            key = self._key_before(targets[-1])
            first = bisect_left(targets, key) if key <= targets[-1] else 0
            runs.append((key, targets[first:]))
            del targets[first:]
        return runs[::-1]

    def _pictures(
        self, key: int, targets: list[int], threads: int, pauses_after: float, stop: threading.Event
    ) -> Iterator[Picture]:
        for _ in range(_EARLIER_KEYS):
            run = yield from self._run(key, targets, threads, pauses_after, stop)
            if run and run.is_in_doubt:
                run = yield from self._run(key, targets, threads, math.inf, stop, resume=False)
            if not run or not run.too_early or key <= self._timeline.first_key:
                return
            key, targets = self._key_before(key - 1), run.too_early

    def _run(
        self,
        key: int,
        targets: list[int],
        threads: int,
        pauses_after: float,
        stop: threading.Event,
        *,
        resume: bool = True,
    ) -> Generator[Picture, None, Run | None]:
        if stop.is_set():
            return None
        if (end := self._dead_end) and end.key == key and end.target <= targets[0]:
            yield from end.last_intact
            return None
        last: list[Picture] = []
        with self._borrow(key, targets[0] if resume else None) as loan:
            if not loan.run:
                if not loan.reader.move_to(key):
                    self._damaged.add(key)
                    return None
                prepare_decoder(loan.reader, self._timeline.decoder_options, threads)
                loan.run = Run(loan.reader)
            run = loan.run
            for decoded in run.frames(targets, stop, pauses_after):
                if decoded.stamp >= self._origin:
                    yield from (last := [self._picture(decoded, loan.reader)])
        if run.damaged_at is not None and not run.is_in_doubt:
            self._damaged.add(run.damaged_at)
            if run.ended_well_before(targets[0]):
                self._dead_end = _DeadEnd(key, targets[0], last)
        return run

    def _picture(self, decoded: Decoded, reader: PacketReader) -> Picture:
        frame, aspect = decoded.frame, self._pixel_aspect
        if (frame.width, frame.height) != self._stored_size:
            aspect = _plausible(reader.codec.sample_aspect_ratio)
        check_size(round(frame.width * aspect), frame.height)
        check_palette(frame)
        self._colours.settle(frame)
        # Screen recorders leave the fourth byte of a pixel at zero, and AVI calls it alpha.
        return Picture(self._seconds(decoded.stamp), frame, aspect, reader.format == "avi")

    def _first_shown(self) -> int:
        """Only decoding tells whether the frames that lead the first keyframe can be shown."""
        opening = self._timeline.opening
        with self._borrow() as loan:
            if loan.reader.move_to(self._timeline.first_key):
                prepare_decoder(loan.reader, self._timeline.decoder_options, 1)
                run = Run(loan.reader)
                frames = run.frames(opening[:MAX_REORDER], threading.Event())
                stamps = [decoded.stamp for decoded in frames]
                if stamps and run.damaged_at is None:
                    return stamps[0]
        return opening[0]

    def _key_before(self, stamp: int) -> int:
        keys, first = self._timeline.keys, self._timeline.first_key
        if keys is not None:
            return keys[found - 1] if (found := bisect_right(keys, stamp)) else first
        if stamp <= first:
            return first
        # A demuxer that counts its times, as AVI's does, miscounts after damage until it seeks.
        listing = self._listing if self._timeline.clock.stamps == "pts" else None
        if listing and (listed := listing.key_before(stamp)) is not None:
            return listed
        if stamp not in (keyless := self._keyless):
            with self._borrow() as loan:
                key = loan.reader.keyframe_before(stamp, keyless)
            self._keyless = keyless = range(first if key is None else key, stamp + 1)
        return keyless.start

    def _packets_of(self, start: float, end: float, *, check: bool = False) -> NDArray[np.int64]:
        """Return the rows of a `Listing` for [start, end), and for a few frames around it."""
        timeline, listing = self._timeline, self._listing
        first = self._stamp(start)
        key, last = self._key_before(first), self._stamp(end) + MAX_REORDER * timeline.step
        if not listing or not listing.covers(key, last, check=check):
            # A walk that reads as far ahead as it had to read to get here stays linear in cost.
            way = first - (key if timeline.clock.can_seek else timeline.first_key)
            ahead = max(0, way) if listing else 0
            with self._borrow(key) as loan:
                self._listing = listing = Listing.read(loan.reader, key, last + ahead, check=check)
        self._damaged.update(gap for gap in listing.gaps if key <= gap <= last)
        return listing.between(self._stamp(start - 1), last)

    @contextmanager
    def _borrow(self, key: int | None = None, target: int | None = None) -> Iterator[Loan]:
        with self._readers.borrow(key, target) as loan:
            try:
                yield loan
            finally:
                self._damaged |= loan.reader.take_gaps()

    def _seconds(self, stamp: int) -> float:
        tick = self._timeline.tick
        return round((stamp - self._origin) * tick.numerator / tick.denominator, 6)

    def _stamp(self, time: float) -> int:
        # Containers round times to their tick, and ours are rounded to a microsecond.
        tick = float(self._timeline.tick)
        return self._origin + int((time + max(1e-6, min(tick / 2, 5e-4))) // tick)


def _without_repeats(pictures: Iterable[Picture]) -> Iterator[Picture]:
    shown = None
    for picture in pictures:
        if shown is None or not picture.repeats(shown):
            yield (shown := picture)


def _plausible(pixel_aspect: Fraction | None) -> Fraction:
    usable = pixel_aspect and Fraction(1, 8) <= pixel_aspect <= 8
    return Fraction(pixel_aspect) if pixel_aspect and usable else Fraction(1)
