"""The formats that FFmpeg reads for us: SAMI, LRC, and broadcast captions (CEA-608 and SCC)."""

from __future__ import annotations

import io
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, cast

import av
from av.subtitles.codeccontext import SubtitleCodecContext
from av.subtitles.subtitle import AssSubtitle

from vidsift.words.subtitle_formats.markup import plain_ass_lines, tidied, unescaped
from vidsift.words.subtitle_formats.subtitle import Parsed, Subtitle

CAPTIONS_CODEC = "cc_dec"
# Without the list, a playlist named like a subtitle file would make FFmpeg open other files.
_ONLY_TEXT = {"format_whitelist": "sami,lrc,scc"}
_ERASE_SCREEN = b"\xfc\x94\x2c"
_LONGEST_SHOWN = 24 * 3600  # seconds; FFmpeg gives a last cue that has no end a longer time


def parse_with_ffmpeg(text: str) -> Parsed | None:
    try:
        with av.open(io.BytesIO(text.encode()), "r", options=_ONLY_TEXT) as container:
            stream = container.streams.subtitles[0]
            packets = (each for each in container.demux(stream) if each.size)
            subtitles = decoded((stated_seconds(packet), packet) for packet in packets)
            return Parsed(subtitles, has_times=True)
    except (av.FFmpegError, UnicodeDecodeError):
        return None


def decoded(packets: Iterable[tuple[float, av.Packet[Any]]]) -> list[Subtitle]:
    """Decode the packets of one stream, each of which comes with its time on our clock."""
    subtitles: list[Subtitle] = []
    decoder, shift = None, 0.0

    def decode(decoder: SubtitleCodecContext, packet: av.Packet[Any]) -> None:
        with suppress(av.FFmpegError):  # The SAMI decoder calls an empty cue an error.
            shown = decoder.decode2(packet)
            for each in shown or ():
                if shown and shown.pts is not None and isinstance(each, AssSubtitle):
                    start = shown.pts / av.time_base + shift
                    length = shown.end_display_time / 1000
                    end = start + length if length < _LONGEST_SHOWN else start
                    lines = tidied(map(unescaped, event_lines(each.ass)))  # SAMI is HTML
                    subtitles.append(Subtitle(start, end, lines))

    for time, packet in packets:
        decoder = cast(SubtitleCodecContext, packet.stream.codec_context)
        shift = time - stated_seconds(packet)
        decode(decoder, packet)
    if decoder and decoder.name == CAPTIONS_CODEC:  # It gives a screen only once that is erased.
        erase = av.Packet(_ERASE_SCREEN)
        erase.pts = packet.pts
        decode(decoder, erase)
    return subtitles


def event_lines(event: bytes) -> tuple[str, ...]:
    """Return the text of an ASS event as Matroska and FFmpeg's decoders hold it."""
    return plain_ass_lines(event.decode(errors="replace").split(",", 8)[-1])


def stated_seconds(packet: av.Packet[Any]) -> float:
    return float((packet.pts or 0) * (packet.time_base or 0))
