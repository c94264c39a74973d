"""The sound and subtitle tracks of a file, with their packets on the clock of its frames."""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from typing import IO, Any, NamedTuple, Self, TypeAlias, cast

import av
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from vidsift.errors import VideoError
from vidsift.video.demuxing.container import open_any
from vidsift.video.demuxing.packets import PacketReader
from vidsift.video.reader import Video
from vidsift.video.sources.digest import content_id
from vidsift.video.sources.ffmpeg import tags_of
from vidsift.video.sources.source import Source, SourceView, VideoInput

TimedPacket: TypeAlias = "tuple[float | None, av.Packet[Any]]"

_INTERLEAVING_SECONDS = 2  # how far a track may be stored from the frames of its time
_UNNOTICED_TAIL = 0.5  # seconds of sound after the last frame, as encoders leave them
_NEARBY_FRAMES, _MAX_WAITING_PACKETS = 24, 1000


class Track(NamedTuple):
    index: int  # type: ignore[assignment]
    codec: str
    language: str | None
    title: str
    flags: frozenset[str]  # FFmpeg's dispositions, such as `default` and `forced`


class Recording:
    """A video, or a file with only sound, whose times then count from its start.

    An open `Video` is shared and stays open.
    """

    def __init__(self, video: VideoInput | Video) -> None:
        with ExitStack() as opened:
            self.video: Video | None
            self.location: str | None  # its path or URL, with any secrets
            if isinstance(video, Video):
                self.video, self._source, self.location = video, video._source, video.name
                self.name = video.name
            else:
                self._source = opened.enter_context(closing(Source(video)))
                self.video, self.name = _video_in(self._source, opened), self._source.name
                self.location = os.fspath(video) if isinstance(video, str | os.PathLike) else None
            with open_any(self._source) as container:
                self._describe(container)
            self._opened = opened.pop_all()

    def _describe(self, container: InputContainer) -> None:
        sounds = [_track(stream) for stream in container.streams.audio]
        self.sound_tracks = sorted(sounds, key=lambda track: "default" not in track.flags)
        self.subtitle_tracks = [_track(stream) for stream in container.streams.subtitles]
        begins = (container.start_time or 0) / av.time_base
        self.stated_duration = (container.duration or 0) / av.time_base
        self.has_video = self.video is not None
        if video := self.video:
            self.origin = float(video._origin * video._timeline.tick)
        elif sounds:
            self.origin = begins
        else:
            raise VideoError("the file holds neither video nor sound", "no_video_stream")
        self.lead = max(0.0, self.origin - begins)  # seconds that play before the first frame

    @cached_property
    def duration(self) -> float:
        """That of the longest track. It is infinite for a sound file that states none."""
        if self.video is None:
            return self.stated_duration or math.inf
        ends, stated = [self.video.duration], self.stated_duration - self.lead
        if stated > self.video.duration + _UNNOTICED_TAIL:
            # A header also states more where the file was cut short, so the packets decide.
            for track in self.sound_tracks:
                packets = self.packets(track, self.video.duration, stated)
                last = max((time + _length(p) for time, p in packets if time), default=0.0)
                ends.append(min(last, stated))
        return max(ends)

    @property
    def can_seek(self) -> bool:
        """Whether `packets` can begin in the middle. If not, it reads from the file's start."""
        return self.video is not None and self.video._timeline.clock.can_seek

    @property
    def warnings(self) -> list[str]:
        return self.video.warnings if self.video else []

    @cached_property
    def content_id(self) -> str:
        return content_id(self._source)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def packets(self, track: Track, start: float, end: float | None) -> Iterator[TimedPacket]:
        """Yield the track's packets with their times, from `start` or earlier up to `end`."""
        with open_any(self._source) as container:
            stream = container.streams[track.index]
            clock = self.video._timeline.clock if self.video else None
            if clock and not clock.can_seek and clock.stamps != "count":
                stated = self._across_joins(container, stream)
            else:
                if self.can_seek and start > _INTERLEAVING_SECONDS:
                    with suppress(av.FFmpegError):
                        target = self.origin + start - _INTERLEAVING_SECONDS
                        container.seek(int(target * av.time_base))
                stated = ((_stated_time(packet), packet) for packet in _demux(container, [stream]))
            for time, packet in stated:
                time = None if time is None else time - self.origin
                if time is not None and end is not None and time > end + _INTERLEAVING_SECONDS:
                    break
                yield time, packet
        self._source.check()

    def _across_joins(self, container: InputContainer, stream: Stream) -> Iterator[TimedPacket]:
        """Shift each packet as `joins` shifts the frames that are stored around it.

        At a join, packets of both recordings are mixed. Each takes the shift that brings it
        nearest to the frame before it, so it waits until the next few frames' shifts are known.
        """
        assert self.video
        shifts: deque[float] = deque(maxlen=2 * _NEARBY_FRAMES)
        waiting: deque[tuple[int, float, av.Packet[Any]]] = deque()

        def release() -> TimedPacket:
            _, frame_time, packet = waiting.popleft()
            if (time := _stated_time(packet)) is None:
                return None, packet
            options = [time + shift for shift in set(shifts) or [0.0]]
            return min(options, key=lambda option: abs(option - frame_time)), packet

        with closing(PacketReader(self._source)) as reader:
            reader.use(self.video._timeline.clock)
            frames, count, frame_time = iter(reader), 0, self.origin
            for packet in _demux(container, [stream, container.streams[reader.stream.index]]):
                if packet.stream_index == stream.index:
                    waiting.append((count, frame_time, packet))
                elif frame := next(frames, None):
                    count, frame_time = count + 1, float(frame.stamp * reader.tick)
                    if packet.dts is not None and frame.data.dts is not None:
                        shifts.append(float((frame.data.dts - packet.dts) * reader.tick))
                while waiting and (
                    count - waiting[0][0] > _NEARBY_FRAMES or len(waiting) > _MAX_WAITING_PACKETS
                ):
                    yield release()
        while waiting:
            yield release()


def _video_in(source: Source, opened: ExitStack) -> Video | None:
    try:
        return opened.enter_context(Video(cast(IO[bytes], SourceView(source))))
    except VideoError as error:
        source.check()
        if error.kind != "no_video_stream":
            raise
        return None


def _track(stream: Stream) -> Track:
    tags = tags_of(stream.metadata)
    flags = frozenset(str(flag.name) for flag in Disposition if stream.disposition & flag)
    codec = stream.codec_context.name if stream.codec_context else ""
    return Track(stream.index, codec, tags.get("language"), tags.get("title", ""), flags)


def _demux(container: InputContainer, streams: Iterable[Stream]) -> Iterator[av.Packet[Any]]:
    wanted = {stream.index: stream for stream in streams}
    for other in container.streams:
        if other.index not in wanted:
            other.discard = Discard.all  # where the format allows, its bytes are then not read
    # `Video` reports a file that breaks off. PyAV trips over a stream that turns up late.
    with suppress(av.FFmpegError, IndexError):
        yield from (packet for packet in container.demux(list(wanted.values())) if packet.size)


def _stated_time(packet: av.Packet[Any]) -> float | None:
    if packet.pts is None or not packet.time_base:
        return None
    return packet.pts * packet.time_base.numerator / packet.time_base.denominator


def _length(packet: av.Packet[Any]) -> float:
    return float((packet.duration or 0) * (packet.time_base or 0))
