"""Read the subtitle tracks in a video."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import av

from vidsift.errors import VideoError
from vidsift.video.recording import Recording, Track
from vidsift.words.subtitle_formats.ffmpeg import (
    CAPTIONS_CODEC,
    decoded,
    event_lines,
    stated_seconds,
)
from vidsift.words.subtitle_formats.markup import tagged_subtitles
from vidsift.words.subtitle_formats.subtitle import Subtitle
from vidsift.words.subtitle_formats.ttml import is_ttml, parse_ttml

_LONGEST_CUE = 60  # seconds that a track is read before a stretch, for a cue that reaches into it
_NO_DECODER = ""  # FFmpeg has none for TTML
# FFmpeg's decoders for these would drop a voice's name, and take `vector<S>` for a tag.
_TAGGED_CODECS = "srt", "subrip", "text", "webvtt", "mov_text"
_ASS_CODECS = "ass", "ssa"


def may_hold_text(track: Track) -> bool:
    return track.codec in (*_TAGGED_CODECS, *_ASS_CODECS, CAPTIONS_CODEC, _NO_DECODER)


def track_subtitles(
    recording: Recording, track: Track, start: float, end: float | None
) -> list[Subtitle]:
    if not may_hold_text(track):
        raise VideoError(f"its format, {track.codec}, is not text")
    # One packet of TTML can hold the cues of the whole video.
    first = 0 if track.codec == _NO_DECODER else start - _LONGEST_CUE
    # Broadcast captions are known only once the next ones replace them.
    last = end + _LONGEST_CUE if end is not None and track.codec == CAPTIONS_CODEC else end
    packets = ((t, packet) for t, packet in recording.packets(track, first, last) if t is not None)
    if track.codec == CAPTIONS_CODEC:
        return decoded(packets)
    return [each for time, packet in packets for each in _in_packet(track.codec, time, packet)]


def _in_packet(codec: str, time: float, packet: av.Packet[Any]) -> Iterator[Subtitle]:
    data, end = bytes(packet), time + float((packet.duration or 0) * (packet.time_base or 0))
    if codec == "mov_text":  # The text follows its length, and its styles follow it.
        data = data[2 : 2 + int.from_bytes(data[:2])]
    text = data.decode("utf-16" if data[:2] in (b"\xfe\xff", b"\xff\xfe") else "utf-8", "replace")
    if codec in _ASS_CODECS:
        yield Subtitle(time, end, event_lines(data))
    elif codec in _TAGGED_CODECS:
        yield from tagged_subtitles(time, end, text.replace("\r\n", "\n"))
    elif is_ttml(text):  # Its times are the file's, and not counted from the packet.
        shift = time - stated_seconds(packet)
        for each in parse_ttml(text).subtitles:
            yield each._replace(start=each.start + shift, end=each.end + shift)
    else:
        raise VideoError("its format is unknown")
