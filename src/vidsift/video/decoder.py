"""Decode from one keyframe to the frames shown at given stamps, and no further."""

from __future__ import annotations

import heapq
import re
import threading
from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import av
from av.codec.context import ThreadType

from vidsift.video.container import MAX_PIXELS
from vidsift.video.damage import packet_check
from vidsift.video.packets import MAX_REORDER, Packet, PacketReader

_PROGRESSIVE_FIELD_ORDERS = (0, 1)  # unknown, progressive
# Decoders that can be told packet by packet to skip a frame that no other refers to.
_SKIPPING_CODECS = {"h264", "hevc", "mpeg2video"}


class Decoded(NamedTuple):
    stamp: int
    position: int  # in decoding order, from the keyframe
    frame: av.VideoFrame


class Run:
    """One stretch of decoding. It ends at damage, which spoils all that is decoded after it."""

    def __init__(self, reader: PacketReader, targets: Sequence[int], stop: threading.Event) -> None:
        """The reader stands at a keyframe, with its decoder prepared. `targets` are sorted."""
        self.damaged_at: int | None = None
        self.too_early: list[int] = []  # targets before the first frame that this keyframe gives
        self._reader, self._targets, self._stop = reader, targets, stop
        self._by_order = reader.clock.by_order
        self._codec = reader.stream.codec_context
        # Whether a packet is exactly the frame of its stamp. Only then can work be left out.
        self._predictable = (
            not self._by_order and self._codec.field_order in _PROGRESSIVE_FIELD_ORDERS
        )
        self._fed: list[int] = []  # stamps, in decoding order
        self._unclaimed: list[int] = []
        self._spoiled_from = float("inf")
        self._enough = False

    def __iter__(self) -> Iterator[Decoded]:
        """Yield the frame on show at each target, once."""
        waiting = deque(self._targets)
        # A frame may come out before a damaged one that it was built on, so hold it a while.
        held: deque[tuple[int, Decoded]] = deque()
        showing = None
        for count, decoded in enumerate(self._frames()):
            if waiting and decoded.stamp > waiting[0]:
                passed = [waiting.popleft() for _ in range(bisect_left(waiting, decoded.stamp))]
                if showing is None:
                    self.too_early += passed
                else:
                    held.append((count, showing))
            if showing is None or decoded.stamp > showing.stamp:
                showing = decoded
            while held and held[0][0] + MAX_REORDER <= count:
                yield from self._if_intact(held.popleft()[1])
            if not waiting:
                self._enough = True
        if waiting and showing is None and self.damaged_at is None:
            self.too_early += waiting
        elif waiting and showing is not None:
            held.append((0, showing))
        for _, decoded in held:
            yield from self._if_intact(decoded)

    def _if_intact(self, decoded: Decoded) -> Iterator[Decoded]:
        if decoded.position < self._spoiled_from:
            yield decoded

    def _frames(self) -> Iterator[Decoded]:
        is_broken = packet_check(self._reader)
        may_skip = self._predictable and self._codec.name in _SKIPPING_CODECS
        for packet, is_target in self._packets():
            if self._stop.is_set():
                return
            self._fed.append(packet.stamp)
            if is_broken(packet):
                self._spoil(len(self._fed) - 1)
                break
            if may_skip:
                self._codec.skip_frame = "DEFAULT" if is_target else "NONREF"
            if self._by_order and not packet.data.is_discard:
                heapq.heappush(self._unclaimed, packet.stamp)
            packet.data.pts = len(self._fed) - 1  # comes back on the frame, naming its packet
            yield from self._decode(packet.data)
            if self._enough or self.damaged_at is not None:
                break
        # Frames still inside the decoder lack those between them, so their order tells no time.
        untimed = self._by_order and (self._enough or self.damaged_at is not None)
        for decoded in self._decode(None):
            if not untimed:
                yield decoded

    def _packets(self) -> Iterator[tuple[Packet, bool]]:
        """Yield the packets up to the last one needed, each with whether a target shows it."""
        last = self._targets[-1]
        window = MAX_REORDER + 1 if self._codec.has_b_frames else 1
        known: list[int] = []
        for position, packet in enumerate(self._reader):
            if self._predictable and position == 0 and packet.stamp == self._targets[0] == last:
                yield packet, True
                return
            ahead = [other.stamp for other in islice(self._reader.peek(window), window)]
            for stamp in [packet.stamp, *ahead] if position == 0 else ahead[-1:]:
                insort(known, stamp)
            successor = bisect_right(known, packet.stamp)
            target = bisect_left(self._targets, packet.stamp)
            yield (
                packet,
                target < len(self._targets)
                and (successor == len(known) or self._targets[target] < known[successor]),
            )
            if self._predictable and all(stamp > last for stamp in ahead):
                return

    def _decode(self, data: av.Packet | None) -> Iterator[Decoded]:  # type: ignore[type-arg]
        try:
            frames = self._codec.decode(data)
        except av.FFmpegError:
            # With threads, the error belongs to any of the packets in flight.
            self._spoil(max(0, len(self._fed) - self._codec.thread_count))
            return
        if self._by_order and frames and data is not None:
            # More stamps wait than the decoder can hold: it dropped the frames of the oldest.
            while len(self._unclaimed) > len(frames) + self._codec.reorder_depth:
                heapq.heappop(self._unclaimed)
        for frame in frames:
            position = len(self._fed) - 1
            if frame.pts is not None and 0 <= frame.pts < position:
                position = frame.pts
            if self._by_order and not self._unclaimed:
                continue
            stamp = heapq.heappop(self._unclaimed) if self._by_order else self._fed[position]
            if not self._by_order and stamp < self._fed[0] and frame.is_corrupt:
                continue  # leads an open GOP, and refers to the one before
            if frame.is_corrupt:
                self._spoil(position)
            elif position < self._spoiled_from:
                yield Decoded(stamp, position, frame)

    def _spoil(self, position: int) -> None:
        if position < self._spoiled_from and self._fed:
            self._spoiled_from, self.damaged_at = position, self._fed[position]


def decoder_options(codec: str, first_packet: bytes) -> dict[str, str]:
    options = {"max_pixels": str(MAX_PIXELS)}
    if codec == "hevc":  # it hides its errors otherwise
        options["err_detect"] = "explode"
    # The decoder makes up for faults of old x264 releases, but only the first frame names one.
    if codec == "h264" and (release := re.search(rb"x264 - core (\d{1,4})", first_packet)):
        options["x264_build"] = release[1].decode()
    return options


def prepare_decoder(reader: PacketReader, options: dict[str, str], threads: int) -> None:
    codec = reader.stream.codec_context
    if codec.is_open:
        codec.flush_buffers()
    else:
        codec.thread_count = 1 if reader.clock.by_order else threads
        codec.thread_type = ThreadType.FRAME
        codec.options = dict(options)
