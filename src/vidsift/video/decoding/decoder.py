"""Decode from one keyframe to the frames shown at given stamps, and no further."""

from __future__ import annotations

import heapq
import math
import re
import threading
from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import av
from av.codec.context import ThreadType

from vidsift.video.demuxing.container import MAX_PIXELS
from vidsift.video.demuxing.damage import packet_check
from vidsift.video.demuxing.packets import MAX_REORDER, Packet, PacketReader

_PROGRESSIVE_FIELD_ORDERS = (0, 1)  # unknown, progressive
# Decoders that can be told packet by packet to skip a frame that no other refers to.
_SKIPPING_CODECS = {"h264", "hevc", "mpeg2video"}
_MAX_PACKETS_TO_PAUSE = 3 * MAX_REORDER


class Decoded(NamedTuple):
    stamp: int
    position: int  # in decoding order, from the keyframe
    frame: av.VideoFrame


class Run:
    """One stretch of decoding. It ends at damage, which spoils all that is decoded after it.

    A run may pause after its last target, and go on to later ones. For that it decodes a few
    frames more than it needs, as the only other way to get frames out of a decoder ends its work.
    """

    def __init__(self, reader: PacketReader) -> None:
        """The reader stands at a keyframe, with its decoder prepared."""
        self.damaged_at: int | None = None
        self.too_early: list[int] = []  # targets before the first frame that this keyframe gives
        self.is_paused = False
        # It met damage after a pause began, maybe in a frame that it did not need. Only a run
        # that never pauses can tell which targets are intact.
        self.is_in_doubt = False
        self._reader = reader
        self._by_order = reader.clock.by_order
        self._codec = reader.codec
        stated = reader.stream.codec_context
        # Whether a packet is exactly the frame of its stamp. Only then can work be left out.
        self._predictable = not self._by_order and stated.field_order in _PROGRESSIVE_FIELD_ORDERS
        self._may_skip = self._predictable and self._codec.name in _SKIPPING_CODECS
        self._window = MAX_REORDER + 1 if stated.has_b_frames else 1
        self._is_broken = packet_check(reader)
        self._fed: list[int] = []  # stamps, in decoding order
        self._known: list[int] = []  # sorted stamps of the packets fed and of the next few
        self._unclaimed: list[int] = []
        self._inside: set[int] = set()  # positions of recent packets whose frame is not out yet
        self._recent: deque[Decoded] = deque()  # the frame at the last target, and those after it
        self._spoiled_from = math.inf
        self._has_paused = self._is_drained = self._enough = False

    @property
    def resumes_at(self) -> int:
        """The earliest target that a paused run can go on to."""
        return self._recent[0].stamp

    def has_reached(self, key: int) -> bool:
        """Tell whether going on is no more work than starting at that keyframe."""
        # Where frames are timed by their order, those just after a key can need the group before.
        slack = MAX_REORDER * self._reader.step if self._by_order else 0
        return self._fed[0] <= key <= max(self._fed[-self._window :]) + slack

    def ended_well_before(self, target: int) -> bool:
        """Tell that damage ended it so early that any later target would fare the same."""
        return self.damaged_at is not None and not self.is_in_doubt and self._known[-1] < target

    def frames(
        self, targets: Sequence[int], stop: threading.Event, pauses_after: float = math.inf
    ) -> Iterator[Decoded]:
        """Yield the frame on show at each of the sorted targets, once.

        The run then pauses, if it has decoded `pauses_after` packets or more in all.
        """
        self._targets, self._stop, self._pauses_after = targets, stop, pauses_after
        self.too_early, self.is_paused, self._enough = [], False, False
        waiting = deque(targets)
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
                if decoded.stamp <= targets[-1]:
                    self._recent.clear()
                self._recent.append(decoded)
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
        if decoded.position < self._spoiled_from and not self.is_in_doubt:
            yield decoded

    def _frames(self) -> Iterator[Decoded]:
        earlier, self._recent = self._recent, deque()
        while earlier:
            yield earlier.popleft()
        while self._can_feed() and self._needs_more():
            yield from self._feed()
        pauses = len(self._fed) >= self._pauses_after and self.damaged_at is None
        if pauses:
            self._has_paused = True
            for _ in range(_MAX_PACKETS_TO_PAUSE):
                if not self._can_feed() or self._has_settled():
                    break
                yield from self._feed()
            self.is_paused = self._can_feed() and self._has_settled()
        if self.is_paused:
            return
        if not self._is_drained:
            self._is_drained = True
            # Frames still inside the decoder lack those between them, so their order tells no time.
            untimed = self._by_order and (self.damaged_at is not None or bool(self._reader.peek(1)))
            for decoded in self._decode(None):
                if not untimed:
                    yield decoded
        # At the video's end, the last frames are all that later targets can need.
        if pauses and self.damaged_at is None and not self._reader.peek(1):
            self.is_paused = bool(self._recent)

    def _can_feed(self) -> bool:
        return self.damaged_at is None and not self._stop.is_set() and bool(self._reader.peek(1))

    def _needs_more(self) -> bool:
        if self._enough or not self._fed:
            return not self._enough
        last = self._targets[-1]
        if not self._predictable:
            return True
        if self._fed[0] == self._targets[0] == last:
            return False
        return any(packet.stamp <= last for packet in self._next_packets())

    def _has_settled(self) -> bool:
        """Tell whether the targets' frames have come out, and all that they could be built on."""
        last = self._targets[-1]
        if not self._recent:
            return False
        if self._by_order:
            needed = self._recent[0].position
            return self._enough and all(position > needed for position in self._inside)
        if not (self._predictable or self._enough):
            return False
        stamps = self._fed[-_MAX_PACKETS_TO_PAUSE - 2 * MAX_REORDER :]
        while stamps and stamps[-1] > last:
            stamps.pop()
        return self._recent[-1].stamp >= max(stamps, default=last)

    def _next_packets(self) -> Iterator[Packet]:
        return islice(self._reader.peek(self._window), self._window)

    def _feed(self) -> Iterator[Decoded]:
        packet, position = next(iter(self._reader)), len(self._fed)
        ahead = [other.stamp for other in self._next_packets()]
        for stamp in [packet.stamp, *ahead] if position == 0 else ahead[-1:]:
            insort(self._known, stamp)
        self._fed.append(packet.stamp)
        if self._is_broken(packet):
            self._spoil(position)
            return
        if self._may_skip:
            self._codec.skip_frame = "DEFAULT" if self._may_be_shown(packet.stamp) else "NONREF"
        if self._by_order and not packet.data.is_discard:
            heapq.heappush(self._unclaimed, packet.stamp)
            self._inside.add(position)
            self._inside.discard(position - 2 * MAX_REORDER)  # it will not come out any more
        packet.data.pts = position  # comes back on the frame, naming its packet
        yield from self._decode(packet.data)

    def _may_be_shown(self, stamp: int) -> bool:
        target = bisect_left(self._targets, stamp)
        if target == len(self._targets):
            return self._pauses_after < math.inf  # a target after the pause may show it
        successor = bisect_right(self._known, stamp)
        return successor == len(self._known) or self._targets[target] < self._known[successor]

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
            self._inside.discard(position)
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
            self.is_in_doubt = self._has_paused


def decoder_options(codec: str, first_packet: bytes) -> dict[str, str]:
    options = {"max_pixels": str(MAX_PIXELS)}
    if codec == "hevc":  # it hides its errors otherwise
        options["err_detect"] = "explode"
    # The decoder makes up for faults of old x264 releases, but only the first frame names one.
    if codec == "h264" and (release := re.search(rb"x264 - core (\d{1,4})", first_packet)):
        options["x264_build"] = release[1].decode()
    return options


def prepare_decoder(reader: PacketReader, options: dict[str, str], threads: int) -> None:
    codec = reader.codec
    if codec.is_open:
        codec.flush_buffers()
    else:
        codec.thread_count = 1 if reader.clock.by_order else threads
        codec.thread_type = ThreadType.FRAME
        codec.options = dict(options)
