"""A video that gives the frame at any time, at a cost that follows the frames asked for."""

from __future__ import annotations

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from itertools import takewhile
from typing import Self, TypeVar

from vidsift.errors import VideoError
from vidsift.system import core_count
from vidsift.times import format_time
from vidsift.video.container import check_size
from vidsift.video.damage import packet_check
from vidsift.video.decoder import Decoded, Run, prepare_decoder
from vidsift.video.packets import MAX_REORDER, Packet, PacketReader
from vidsift.video.picture import Picture
from vidsift.video.source import Source, VideoInput
from vidsift.video.timeline import read_timeline

T = TypeVar("T")

CHEAP_PIXELS = 40_000_000  # decoding this many takes less time than starting Python and NumPy
_AUDITED_BYTES = 16 << 20
_AUDITED_FRAMES = 4_000
_MAX_DECODERS, _MAX_THREADS = 4, 8  # each holds several frames
_QUEUED_PIXELS = 20_000_000
_EARLIER_KEYS = 3  # how far back to go when a keyframe gives no picture at once


class Video:
    """Times are seconds from the first shown frame."""

    def __init__(self, video: VideoInput) -> None:
        with ExitStack() as opened:
            self._source = Source(video)
            opened.callback(self._source.close)
            self._idle = [PacketReader(self._source)]
            opened.callback(self._close_readers)
            self._describe(self._idle[0])
            self._opened = opened.pop_all()

    def _describe(self, reader: PacketReader) -> None:
        self.name = self._source.name
        self._damaged: set[int] = set()
        self._timeline = timeline = read_timeline(reader)
        codec = reader.stream.codec_context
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
        self._opened.close()

    @property
    def warnings(self) -> list[str]:
        """The damage met so far."""
        found = []
        if self._timeline.truncated:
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
        with self._packets_of(start, end) as (_, packets):
            times = {self._seconds(p.stamp) for p in packets if not p.data.is_discard}
        return sorted(time for time in times if start <= time < end)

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
            with self._packets_of(start, end) as (reader, packets):
                is_broken = packet_check(reader)
                stamps = [packet.stamp for packet in packets if is_broken(packet)]
            self._damaged.update(s for s in stamps if start <= self._seconds(s) < end)
        if decode:
            self.map(self.frame_times(start, end), None)

    def map_again(self, times: Sequence[float], work: Callable[[Picture], T]) -> list[T]:
        """Like `map`, for the true times of frames that were intact before: one result each."""
        results = dict(self.map(times, lambda picture: (picture.time, work(picture))))
        if any(time not in results for time in times):
            raise VideoError("a frame could not be decoded again", "damaged")
        return [results[time] for time in times]

    def map(self, times: Iterable[float], work: Callable[[Picture], T] | None) -> list[T]:
        """Call `work` on the frame on show at each time, and return its results in time order.

        A frame counts once, however many times it covers. A spoiled frame is left out or gives
        way to the last intact one before it. Decoding and `work` run on several threads.
        """
        runs = self._runs(sorted({self._stamp(time) for time in times}))
        cores = core_count()
        # Separate runs share out best. Threads inside a decoder report damage late.
        threads = 1 if self.is_cheap(self.duration) else min(cores, _MAX_THREADS)
        decoders = (
            max(1, min(len(runs), threads, _MAX_DECODERS)) if self._timeline.clock.can_seek else 1
        )
        threads //= decoders
        room = threading.Semaphore(max(cores, _QUEUED_PIXELS // self.pixels))
        stop = threading.Event()
        results: dict[float, Future[T]] = {}

        def finished(result: Future[T]) -> None:
            if not result.cancelled() and result.exception():
                stop.set()
            room.release()

        def decode(run: tuple[int, list[int]]) -> None:
            for picture in self._pictures(*run, threads, stop):
                if work is not None and picture.time not in results:
                    room.acquire()
                    results[picture.time] = result = working.submit(work, picture)
                    result.add_done_callback(finished)

        with ThreadPoolExecutor(cores) as working, ThreadPoolExecutor(decoders) as decoding:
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
        self, key: int, targets: list[int], threads: int, stop: threading.Event
    ) -> Iterator[Picture]:
        for _ in range(_EARLIER_KEYS):
            if stop.is_set():
                return
            with self._reader() as reader:
                if not reader.move_to(key):
                    self._damaged.add(key)
                    return
                prepare_decoder(reader, self._timeline.decoder_options, threads)
                run = Run(reader, targets, stop)
                for decoded in run:
                    if decoded.stamp >= self._origin:
                        yield self._picture(decoded, reader)
            if run.damaged_at is not None:
                self._damaged.add(run.damaged_at)
            if not run.too_early or key <= self._timeline.first_key:
                return
            key, targets = self._key_before(key - 1), run.too_early

    def _picture(self, decoded: Decoded, reader: PacketReader) -> Picture:
        frame, aspect = decoded.frame, self._pixel_aspect
        if (frame.width, frame.height) != self._stored_size:
            aspect = _plausible(reader.stream.codec_context.sample_aspect_ratio)
        check_size(round(frame.width * aspect), frame.height)
        return Picture(self._seconds(decoded.stamp), frame, aspect)

    def _first_shown(self) -> int:
        """Only decoding tells whether the frames that lead the first keyframe can be shown."""
        opening = self._timeline.opening
        with self._reader() as reader:
            if reader.move_to(self._timeline.first_key):
                prepare_decoder(reader, self._timeline.decoder_options, 1)
                run = Run(reader, opening[:MAX_REORDER], threading.Event())
                stamps = [decoded.stamp for decoded in run]
                if stamps and run.damaged_at is None:
                    return stamps[0]
        return opening[0]

    def _key_before(self, stamp: int) -> int:
        keys, first = self._timeline.keys, self._timeline.first_key
        if keys is not None:
            return keys[found - 1] if (found := bisect_right(keys, stamp)) else first
        if stamp <= first:
            return first
        with self._reader() as reader:
            key = reader.keyframe_before(stamp)
        return first if key is None else key

    @contextmanager
    def _packets_of(
        self, start: float, end: float
    ) -> Iterator[tuple[PacketReader, Iterator[Packet]]]:
        key, last = self._key_before(self._stamp(start)), self._stamp(end)
        last += MAX_REORDER * self._timeline.step
        with self._reader() as reader:
            packets = reader if reader.move_to(key) else ()
            yield reader, takewhile(lambda packet: packet.stamp <= last, packets)

    @contextmanager
    def _reader(self) -> Iterator[PacketReader]:
        try:
            reader = self._idle.pop()
        except IndexError:
            reader = PacketReader(self._source)
            reader.use(self._timeline.clock)
        try:
            yield reader
        finally:
            self._damaged |= reader.gaps
            self._idle.append(reader)

    def _close_readers(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _seconds(self, stamp: int) -> float:
        tick = self._timeline.tick
        return round((stamp - self._origin) * tick.numerator / tick.denominator, 6)

    def _stamp(self, time: float) -> int:
        # Containers round times to their tick, and ours are rounded to a microsecond.
        tick = float(self._timeline.tick)
        return self._origin + int((time + max(1e-6, min(tick / 2, 5e-4))) // tick)


def _plausible(pixel_aspect: Fraction | None) -> Fraction:
    usable = pixel_aspect and Fraction(1, 8) <= pixel_aspect <= 8
    return Fraction(pixel_aspect) if pixel_aspect and usable else Fraction(1)
