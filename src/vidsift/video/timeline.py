"""Where a video starts and ends and how its times work, read from packets, as headers lie."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import cast

import av
from av.format import Flags

from vidsift.errors import UsageError, VideoError
from vidsift.times import parse_time
from vidsift.video.damage import packet_check
from vidsift.video.decoder import decoder_options
from vidsift.video.packets import INDEXED_FORMATS, Clock, Packet, PacketReader

_NO_TIMESTAMPS = cast(int, Flags.no_timestamps.value)
_HEAD_PACKETS = 48
# It has no index, and its time may restart. MPEG-PS is always read through: after a seek, the
# times that its demuxer fills in are wrong.
_BROADCAST = "mpegts"
_SCAN_BELOW_BYTES = 16 << 20
_TIME_SAMPLES = 24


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


def read_timeline(reader: PacketReader) -> Timeline:
    """Also sets the reader's clock. The reader must not have moved."""
    head = list(reader.peek(_HEAD_PACKETS))
    if not head:
        raise VideoError("the video stream holds no frames", "no_frames")
    if len(head) == 1 and reader.format.endswith("_pipe"):
        what = "a WebP image" if reader.format == "webp_pipe" else "a still image"
        raise VideoError(f"not a video: it is {what}", "not_a_video")
    options = decoder_options(reader.stream.codec_context.name, bytes(head[0].data))
    reader.use(_choose_clock(reader, head))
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
        and _time_only_rises(reader)
    )
    if reader.format in ("avi", "asf", "mpeg") or any(packet.data.pts is None for packet in head):
        return Clock("dts", reorders, can_seek)
    # A codec that reorders under stamps that do not: they may be decode times in disguise.
    in_order = all(a.stamp <= b.stamp for a, b in pairwise(head))
    return Clock("pts", reorders and in_order, can_seek)


def _time_only_rises(reader: PacketReader) -> bool:
    sampler = PacketReader(reader.source)
    size, times = reader.source.size, []
    try:
        for part in range(_TIME_SAMPLES + 1):
            offset = (size - min(size // 16, 1 << 19)) * part // _TIME_SAMPLES
            sampler.container.seek(offset, unsupported_byte_offset=True)
            stated = (data.dts for data in sampler.container.demux(sampler.stream))
            times.append(next((dts for dts in stated if dts is not None), None))
    except (av.FFmpegError, IndexError):
        return False
    finally:
        sampler.close()
    return all(a <= b for a, b in pairwise(time for time in times if time is not None))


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
    if reader.format == _BROADCAST:
        claimed -= 2 * _HEAD_PACKETS * reader.step  # a seek lands on any packet there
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
        return last is not None and last.pos + last.size > reader.source.size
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
