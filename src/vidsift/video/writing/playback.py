"""What a browser needs to know to play a file as it is."""

from __future__ import annotations

from contextlib import closing, suppress
from typing import NamedTuple

import av
from av.container import InputContainer

from vidsift.errors import VideoError
from vidsift.video.demuxing.container import open_any, open_container
from vidsift.video.sources.source import Source, VideoInput

# As `canPlayType` names them. The profile is a usual one: a file that needs more fails to play.
_CODECS = {
    "h264": "avc1.640028",
    "hevc": "hvc1.1.6.L93.B0",
    "av1": "av01.0.04M.08",
    "vp8": "vp8",
    "vp9": "vp09.00.10.08",
    "aac": "mp4a.40.2",
    "mp3": "mp3",
    "opus": "opus",
    "vorbis": "vorbis",
    "flac": "flac",
    "ac3": "ac-3",
    "eac3": "ec-3",
}
# By FFmpeg's names of the formats. Whether a browser knows the codec shows when it tries.
_SOUND_TYPES = {
    "mov": "audio/mp4",
    "matroska": "audio/webm",
    "mp3": "audio/mpeg",
    "ogg": "audio/ogg",
    "flac": "audio/flac",
    "wav": "audio/wav",
}
_WEBM_CODECS = {"av1", "vp8", "vp9", "opus", "vorbis"}


class Playback(NamedTuple):
    media_type: str | None  # with its codecs; None where a browser would lack picture or sound
    first_frame_at: float  # A browser counts the file's own times, and we count from this frame.
    mp4_start: float = 0.0  # Firefox counts an MP4's times from where its first track begins.


def playback_of(video: VideoInput) -> Playback:
    try:
        with closing(Source(video)) as source:
            container, pictures = open_container(source)
            with container:
                contexts = [each.codec_context for each in (pictures, *container.streams.audio)]
                codecs = [each.codec.canonical_name if each else "" for each in contexts]
                start = float((pictures.start_time or 0) * (pictures.time_base or 0))
                media_type = _media_type(container.format.name, codecs)
                return Playback(media_type, max(0.0, start), _mp4_start(container))
    except VideoError as error:
        return _sound_playback(video) if error.kind == "no_video_stream" else Playback(None, 0.0)


def _sound_playback(video: VideoInput) -> Playback:
    with suppress(VideoError), closing(Source(video)) as source, open_any(source) as container:
        media_type = _SOUND_TYPES.get(container.format.name.split(",")[0])
        return Playback(media_type, _start(container), _mp4_start(container))
    return Playback(None, 0.0)


def _start(container: InputContainer) -> float:
    return max(0.0, (container.start_time or 0) / av.time_base)


def _mp4_start(container: InputContainer) -> float:
    return _start(container) if container.format.name.startswith("mov") else 0.0


def _media_type(formats: str, codecs: list[str]) -> str | None:
    matroska = "video/webm" if _WEBM_CODECS.issuperset(codecs) else "video/x-matroska"
    container = {"mov": "video/mp4", "matroska": matroska}.get(formats.split(",")[0])
    if container is None or not _CODECS.keys() >= set(codecs):
        return None
    return f'{container}; codecs="{", ".join(_CODECS[name] for name in dict.fromkeys(codecs))}"'
