"""A video's compressed frames, each with a time stamp, and seeking that checks where it lands.

A stamp counts ticks of the stream's time base.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from typing import Literal, NamedTuple, cast

import av
from av.packet import PacketSideData
from av.stream import Discard
from av.video.stream import VideoStream

from vidsift.video.demuxing import gaps, joins
from vidsift.video.demuxing.codecs import decoder_of, raw_decoder_of
from vidsift.video.demuxing.container import open_container
from vidsift.video.demuxing.keys import KeyProbe, KeySource
from vidsift.video.sources.source import Source

MAX_REORDER = 16  # H.264 and HEVC allow no frame to wait for more than this many others

# Their index lists keyframes, so a seek that lands on one has found the nearest.
INDEXED_FORMATS = {"mov", "matroska", "avi", "flv", "asf", "mxf", "nut"}


class Packet(NamedTuple):
    stamp: int
    is_key: bool
    data: av.Packet[VideoStream]


@dataclass(frozen=True)
class Clock:
    """Where a file's times and keyframes come from."""

    stamps: Literal["pts", "dts", "count"] = "pts"
    by_order: bool = False  # the nth frame out of the decoder takes the nth stamp, not its own
    can_seek: bool = False  # otherwise packets are skipped one by one, and time may restart
    keys: KeySource = "flags"
    has_palette: bool = False  # a packet brings it, and it holds until another does


_AS_STATED = Clock()  # until a file's clock is known, its packets are left as they are


class PacketReader:
    """One position in the file. Not for sharing between threads."""

    _ahead: deque[Packet]
    _demuxed: Iterator[av.Packet[VideoStream]]
    passed_key: int | None  # the last keyframe that was read

    def __init__(self, source: Source) -> None:
        self.source = source
        self.clock = _AS_STATED
        self.broke_off = False
        self._gaps: set[int] = set()
        self._suspected_gaps: set[int] | None = None
        self._probe: KeyProbe | None = None
        self.container, self.stream = open_container(source)
        self.format = self.container.format.name.split(",")[0]
        self.tick = Fraction(self.stream.time_base or 1)  # in seconds
        self.second = max(1, round(1 / self.tick))  # in ticks
        rate = self.stream.guessed_rate or self.stream.average_rate or 25
        self.step = max(1, round(1 / (Fraction(rate) * self.tick)))  # ticks a frame, as a rule
        self._start()

    def __iter__(self) -> Iterator[Packet]:
        while packet := self._ahead.popleft() if self._ahead else next(self._packets, None):
            if packet.is_key:
                self.passed_key = packet.stamp
            yield packet

    def peek(self, count: int) -> deque[Packet]:
        """Return the next `count` packets or more, without moving; fewer at the end."""
        while len(self._ahead) < count and (packet := next(self._packets, None)):
            self._ahead.append(packet)
        return self._ahead

    def use(self, clock: Clock) -> None:
        """Stamp by `clock` from now on. Call it before moving."""
        self.clock = clock
        self._packets = self._stamped([packet.data for packet in self._ahead])
        self._ahead = deque()

    def take_gaps(self) -> set[int]:
        """Return the stamps after which frames are lost, as found since the last call."""
        found, self._gaps = self._gaps, set()
        return found

    @contextmanager
    def skimming(self) -> Iterator[set[int]]:
        """Leave out the other streams, which can have many times the video's packets.

        Their bytes then look like lost ones, so gaps are only suspected. They go into the set that
        this yields, and must be confirmed by reading again. Start by moving, and move again after.
        """
        suspected: set[int] = set()
        if self.format not in gaps.FORMATS or not self.clock.can_seek:
            yield suspected
            return
        self._suspected_gaps = suspected
        self._set_other_streams(Discard.all)
        try:
            yield suspected
        finally:
            self._suspected_gaps = None
            self._set_other_streams(Discard.default)

    def _set_other_streams(self, discard: Discard) -> None:
        for stream in self.container.streams:
            if stream.index != self.stream.index:
                stream.discard = discard

    def keyframe_before(self, stamp: int, known: range = range(0)) -> int | None:
        """Find the last keyframe at or before `stamp`, by seeking.

        `known` starts at a keyframe and holds no other, so the search need not go back through it.
        """
        for attempt in self._landings(stamp):
            found = None
            for position, packet in enumerate(self):
                if packet.stamp > stamp:
                    break
                if position == 0 and packet.stamp + MAX_REORDER * self.step in known:
                    found = known.start if known.start <= packet.stamp else None
                if packet.is_key:
                    found = packet.stamp
                    is_listed = self.format in INDEXED_FORMATS and self.clock.keys == "flags"
                    if attempt == position == 0 and is_listed:
                        break
            if found is not None:
                return found
        return None

    def move_to(self, key: int) -> bool:
        """Make the packet stamped `key` the next one."""
        for _ in self._landings(key):
            while ahead := self.peek(1):
                if ahead[0].stamp == key:
                    return True
                if ahead[0].stamp > key and (ahead[0].is_key or self.clock.can_seek):
                    break
                next(iter(self))
        return False

    def jump(self, stamp: int) -> bool:
        """Seek without checking the landing."""
        try:
            self.container.seek(stamp, stream=self.stream)
        except (av.FFmpegError, OverflowError):
            return False
        self._restart()
        return True

    def rewind(self) -> None:
        self.close()
        self.container, self.stream = open_container(self.source)
        self._start()

    def close(self) -> None:
        self._ahead.clear()
        # Both generators refer to the reader, a cycle that would keep the decoder's memory.
        self._packets, self._demuxed = iter(()), iter(())
        self.container.close()
        if self._probe:
            self._probe.close()
            self._probe = None

    def _landings(self, stamp: int) -> Iterator[int]:
        """Move ever further before `stamp`, at last to the file's start. Counts the attempts."""
        if self.clock.can_seek:
            second, start = self.second, self.stream.start_time or 0
            attempt = back = 0
            while stamp - back // 4 >= start - second:
                if self.jump(max(stamp - back, start - second) if back else stamp):
                    yield attempt
                attempt, back = attempt + 1, back * 4 or second
        elif self.passed_key is None or self.passed_key < stamp:
            yield 1
        self.rewind()
        yield 1

    def _start(self) -> None:
        if self.format == "mov":
            self._set_other_streams(Discard.all)
        self._restart()
        self._at_start = True
        self.codec = decoder_of(self.stream)
        if self.codec.name == "rawvideo" and (ahead := self.peek(1)):
            self.codec = raw_decoder_of(self.stream, ahead[0].data)

    def _restart(self) -> None:
        self._ahead = deque()
        self._demuxed = self._demux()
        self._packets = self._stamped([])
        self.passed_key = None
        self._at_start = False

    def _demux(self) -> Iterator[av.Packet[VideoStream]]:
        index, watched = self.stream.index, self.format in gaps.FORMATS
        watch = gaps.GapWatch(index, has_decode_times=self.format == "flv")
        try:
            for data in self.container.demux() if watched else self.container.demux(self.stream):
                if watched and (before := watch.gap_before(data, self.step)) is not None:
                    suspected = self._suspected_gaps
                    (self._gaps if suspected is None else suspected).add(before)
                    data.is_corrupt |= not data.is_keyframe
                if data.size and data.stream_index == index:
                    yield cast("av.Packet[VideoStream]", data)
        except av.FFmpegError:
            self.broke_off = True
        except IndexError:  # PyAV trips at the end of a file in which a new stream turned up
            pass
        self.source.check()

    def _stamped(self, already_read: list[av.Packet[VideoStream]]) -> Iterator[Packet]:
        clock = self.clock
        # DivX and Xvid write placeholders of a few bytes, and flag some as keyframes.
        smallest_key = 20 if self.stream.codec_context.name == "mpeg4" else 0
        latest = None
        for data in self._mended(chain(already_read, self._demuxed)):
            stamp = None if clock.stamps == "count" else getattr(data, clock.stamps)
            is_key = data.is_keyframe and data.size >= smallest_key
            if clock.keys == "first":
                is_key = latest is None and self._at_start
            elif clock.keys == "decoder" and is_key:
                self._probe = self._probe or KeyProbe(self.source)
                is_key = self._probe.is_key(data)
            if stamp is None and latest is not None:
                stamp = latest + self.step
            elif stamp is None and self._at_start:
                stamp = data.pts or 0 if clock.stamps == "dts" else 0
            elif stamp is None:
                continue
            latest = stamp if latest is None else max(latest, stamp)
            yield Packet(stamp, is_key, data)

    def _mended(
        self, packets: Iterator[av.Packet[VideoStream]]
    ) -> Iterator[av.Packet[VideoStream]]:
        if self.clock is _AS_STATED:
            return packets
        if self.format == "mpegts":
            packets = joins.without_false_damage(packets, self.step, self.second)
        if not self.clock.can_seek and self.clock.stamps != "count":
            is_broadcast = self.format in joins.BROADCAST_FORMATS
            packets = joins.counting_on(packets, self.step, self.second, is_broadcast=is_broadcast)
        return _with_palettes(packets) if self.clock.has_palette else packets


def _with_palettes(packets: Iterator[av.Packet[VideoStream]]) -> Iterator[av.Packet[VideoStream]]:
    """Give every keyframe the palette in force, so that decoding can start there."""
    palette: PacketSideData | None = None
    for data in packets:
        if data.has_sidedata("palette"):
            palette = data.get_sidedata("palette")
        elif palette and data.is_keyframe:
            data.set_sidedata(palette)
        yield data
