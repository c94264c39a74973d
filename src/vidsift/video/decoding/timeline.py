"""Where a video starts and ends and how its times work, read from packets, as headers lie."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice, pairwise
from typing import NamedTuple, cast

import av
from av.format import Flags

from vidsift.errors import UsageError, VideoError
from vidsift.times import parse_time
from vidsift.video.decoding.decoder import decoder_options
from vidsift.video.demuxing.boxes import end_of_whole_fragments
from vidsift.video.demuxing.damage import packet_check
from vidsift.video.demuxing.joins import is_leap, shortest_leap
from vidsift.video.demuxing.keys import key_source
from vidsift.video.demuxing.packets import INDEXED_FORMATS, Clock, Packet, PacketReader
from vidsift.video.demuxing.stills import is_still

_NO_TIMESTAMPS = cast(int, Flags.no_timestamps.value)
_HEAD_PACKETS = 48
# It has no index, and its time may restart. MPEG-PS is always read through: after a seek, the
# times that its demuxer fills in are wrong.
_BROADCAST = "mpegts"
_SCAN_BELOW_BYTES = 16 << 20
_TIME_SAMPLES = 24
_SEARCHED_STRETCHES = 3  # of those between the samples, for a leap of the clock


@dataclass(frozen=True)
class Timeline:
    clock: Clock
    tick: Fraction  # in seconds
    step: int  # ticks a frame, as a rule
    rate: float  # frames a second, on average
    first_key: int
    opening: list[int]  # sorted stamps of the first frames; leading ones may be undecodable
    end: int
    keys: list[int] | None  # every keyframe, where the file had to be read through
    truncated: bool
    decoder_options: dict[str, str]


class _Sample(NamedTuple):
    offset: int
    time: int  # when the packet is decoded
    shown: int


def read_timeline(reader: PacketReader) -> Timeline:
    """Also sets the reader's clock. The reader must not have moved."""
    head = list(reader.peek(_HEAD_PACKETS))
    if not head:
        raise VideoError("the video stream holds no frames", "no_frames")
    if is_still(reader, head):
        raise VideoError("not a video: it is a still image", "not_a_video")
    options = decoder_options(reader.stream.codec_context.name, bytes(head[0].data))
    clock = _choose_clock(reader, head)
    key_flags = key_source(reader.source, reader.format, [packet.data for packet in head])
    has_palette = head[0].data.has_sidedata("palette")
    # A seek would miss the packets that change the palette.
    can_seek = clock.can_seek and not has_palette and key_flags != "first"
    reader.use(replace(clock, can_seek=can_seek, keys=key_flags, has_palette=has_palette))
    first_key, opening = _opening(reader)
    rate, keys = _rate(reader, opening), None
    end = _end_by_seeking(reader) if reader.clock.can_seek else None
    if end is None:
        reader.rewind()
        keys, end = _scan(reader)
    truncated = reader.broke_off or _promises_more(reader, end)
    return Timeline(
        reader.clock,
        reader.tick,
        reader.step,
        rate,
        first_key,
        opening,
        end,
        keys,
        truncated,
        options,
    )


def _choose_clock(reader: PacketReader, head: list[Packet]) -> Clock:
    reorders = bool(reader.stream.codec_context.has_b_frames)
    if reader.container.format.flags & _NO_TIMESTAMPS or all(
        packet.data.pts is None and packet.data.dts is None for packet in head
    ):
        return Clock("count", by_order=True)
    can_seek = reader.format in INDEXED_FORMATS or (
        reader.format == _BROADCAST
        and reader.source.size > _SCAN_BELOW_BYTES
        and _time_runs_evenly(reader)
    )
    if reader.format in ("avi", "asf", "mpeg") or any(packet.data.pts is None for packet in head):
        return Clock("dts", reorders, can_seek)
    # A codec that reorders under stamps that do not: they may be decode times in disguise.
    in_order = all(a.stamp <= b.stamp for a, b in pairwise(head))
    return Clock("pts", reorders and in_order, can_seek)


def _time_runs_evenly(reader: PacketReader) -> bool:
    """Tell from samples of the file that its clock neither starts again nor leaps."""
    sampler = PacketReader(reader.source)

    def times_from(offset: int) -> Iterator[_Sample]:
        sampler.container.seek(offset, unsupported_byte_offset=True)
        packets = sampler.container.demux(sampler.stream)
        for data in packets:
            if data.dts is not None:
                yield _Sample(offset, data.dts, max(data.dts, data.pts or data.dts))

    def holds_leap(early: _Sample, late: _Sample) -> bool:
        """Halve the stretch, always following the half that takes more time."""
        while late.time - early.time > shortest_leap(reader.step, reader.second):
            ticks, distance = late.time - early.time, late.offset - early.offset
            if is_leap(ticks, distance, reader.step, reader.second):
                return True
            middle = next(times_from(early.offset + distance // 2), late)
            if not early.time <= middle.time <= late.time or middle.time == late.time:
                return True
            is_in_first_half = middle.time - early.time > late.time - middle.time
            early, late = (early, middle) if is_in_first_half else (middle, late)
        return False

    size = reader.source.size
    tail = size - min(size // 16, 1 << 19)
    try:
        offsets = (tail * part // _TIME_SAMPLES for part in range(_TIME_SAMPLES))
        samples = [sample for offset in offsets for sample in islice(times_from(offset), 1)]
        samples += times_from(tail)
        # A leap among the very last frames shows only in their presentation times.
        if samples:
            samples.append(samples[-1]._replace(time=max(sample.shown for sample in samples)))
        stretches = sorted(pairwise(samples), key=lambda pair: pair[0].time - pair[1].time)
        return all(early.time <= late.time for early, late in stretches) and not any(
            holds_leap(*stretch) for stretch in stretches[:_SEARCHED_STRETCHES]
        )
    except (av.FFmpegError, IndexError):
        return False
    finally:
        sampler.close()


def _opening(reader: PacketReader) -> tuple[int, list[int]]:
    """Skip what precedes the first keyframe, and what an edit list hides."""
    first, first_key = None, None
    shown: list[int] = []
    is_broken = packet_check(reader)
    for packet in reader:
        first = packet.stamp if first is None else first
        # A ruined first keyframe no longer looks like one, but the video still begins there.
        if first_key is None and (packet.is_key or (packet.stamp == first and is_broken(packet))):
            first_key, shown = packet.stamp, []
        if not packet.data.is_discard and len(shown) < _HEAD_PACKETS:
            shown.append(packet.stamp)
        if first_key is not None and len(shown) == _HEAD_PACKETS:
            break
    if first is None or not shown:
        raise VideoError("the video stream holds no frames", "no_frames")
    return first if first_key is None else first_key, sorted(set(shown))


def _rate(reader: PacketReader, opening: list[int]) -> float:
    """A raw stream's header has none, AVI counts empty chunks, and a recorder's may say 1,000."""
    stated = float(reader.stream.average_rate or 0)
    if 0 < stated < 500 and reader.clock.stamps == "pts":
        return stated
    steps = [later - earlier for earlier, later in pairwise(opening)] or [reader.step]
    return float(1 / (sorted(steps)[len(steps) // 2] * reader.tick))


def _end_by_seeking(reader: PacketReader) -> int | None:
    stream, container = reader.stream, reader.container
    if stream.duration:
        claimed = (stream.start_time or 0) + stream.duration
    elif container.duration and stream.time_base:
        claimed = (stream.start_time or 0) + int(
            container.duration / av.time_base / stream.time_base
        )
    else:
        return None
    if reader.format == _BROADCAST or reader.clock.keys != "flags":
        # A seek lands on any packet there.
        claimed = max(claimed - 2 * _HEAD_PACKETS * reader.step, stream.start_time or 0)
    if not reader.jump(claimed) or not reader.peek(1):
        return None
    return _scan(reader)[1] or None


def _scan(reader: PacketReader) -> tuple[list[int], int]:
    """Read on to the end. Return the keyframes met and when the last frame stops showing."""
    keys, last, length = [], None, 0
    for packet in reader:
        if packet.is_key:
            keys.append(packet.stamp)
        if not packet.data.is_discard and (last is None or packet.stamp > last):
            last, length = packet.stamp, packet.data.duration or 0
    # Only some containers state how long a frame lasts; the others' figure is a guess.
    if length <= 0 or reader.clock.stamps != "pts":
        length = reader.step
    return sorted(keys), 0 if last is None else last + length


def _promises_more(reader: PacketReader, end: int) -> bool:
    stream, container = reader.stream, reader.container
    if reader.format == "mov":
        entries = stream.index_entries
        last = entries[len(entries) - 1] if len(entries) else None
        if last is not None and last.pos + last.size > reader.source.size:
            return True
        is_fragmented = stream.frames < len(entries)  # the header counts only its own frames
        may_walk = is_fragmented and not reader.source.is_remote
        return may_walk and end_of_whole_fragments(reader.source) is not None
    if reader.format == "avi":  # its header holds the file's size
        return int.from_bytes(reader.source.read_at(4, 4), "little") in range(
            reader.source.size, 0xFFFFFFFF
        )
    if reader.format not in ("matroska", "flv") or not container.duration or not stream.time_base:
        return False
    ends_at = float(end * stream.time_base)
    slack = 0.5 + 2 * float(reader.step * stream.time_base)
    promised = container.duration / av.time_base
    if ends_at + slack >= promised:
        return False
    try:
        return ends_at + slack < parse_time(stream.metadata["DURATION"])
    except (KeyError, UsageError):
        return _last_time_of_any_stream(reader, end) + slack < promised


def _last_time_of_any_stream(reader: PacketReader, video_end: int) -> float:
    """Sound may outlast the picture in a whole file."""
    if not reader.jump(video_end - reader.step):
        reader.rewind()
    latest = 0.0
    try:
        for data in reader.container.demux():
            if data.pts is not None:
                latest = max(latest, float((data.pts + (data.duration or 0)) * data.time_base))
    except (av.FFmpegError, IndexError):
        pass
    return latest
