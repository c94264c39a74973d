"""Put a site's separate picture and sound into one file. yt-dlp would need a system FFmpeg."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from vidsift.errors import VideoError, first_line, output_error
from vidsift.video.sources.ffmpeg import open_input

_CODECS_IN_MP4 = {"h264", "hevc", "vp9", "av1", "aac", "mp3", "opus", "ac3", "eac3"}


def merge(picture: Path, sound: Path, target: Path) -> None:
    """Nothing is encoded, and the same parts give the same bytes."""
    try:
        with ExitStack() as opened:
            pictures, sounds = (
                opened.enter_context(open_input(opened.enter_context(path.open("rb"))))
                for path in (picture, sound)
            )
            streams: list[Any] = [pictures.streams.video[0], sounds.streams.audio[0]]
            codecs = {stream.codec_context.codec.canonical_name for stream in streams}
            # An MP4 lists every frame, which makes it quicker to search.
            kind = "mp4" if codecs <= _CODECS_IN_MP4 else "matroska"
            file = opened.enter_context(target.open("wb"))
            output = opened.enter_context(
                av.open(file, "w", kind, container_options={"fflags": "+bitexact"})
            )
            tracks = _copied(pictures, streams[0], output), _copied(sounds, streams[1], output)
            for _, packet in heapq.merge(*tracks, key=lambda timed: timed[0]):
                output.mux(packet)
    except OSError as error:
        raise output_error("cannot join the video's picture and sound", error) from None
    except (av.FFmpegError, IndexError, AttributeError, ValueError) as error:
        cause = f"the site's picture and sound cannot be joined: {first_line(error)}"
        raise VideoError(cause, "download_failed") from None


def _copied(
    source: InputContainer, stream: Any, output: OutputContainer
) -> Iterator[tuple[float, av.Packet[Any]]]:
    """Add the stream now, as all must be there before the first packet, and yield its packets."""
    copy = output.add_stream_from_template(stream, opaque=True)

    def packets() -> Iterator[tuple[float, av.Packet[Any]]]:
        for packet in source.demux(stream):
            if packet.size:
                time = float((packet.dts or packet.pts or 0) * stream.time_base)
                packet.stream = copy
                yield time, packet

    return packets()
