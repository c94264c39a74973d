"""Encode a stretch of a video as an MP4 with its sound, cut at the frame and not at a keyframe."""

from __future__ import annotations

from collections.abc import Callable
from typing import IO, TYPE_CHECKING

import av

from vidsift.errors import VideoError, first_line
from vidsift.logs import log
from vidsift.video.pictures.picture import fit
from vidsift.video.reader import Video
from vidsift.video.recording import Recording
from vidsift.video.sound import read_sound
from vidsift.video.sources.source import VideoInput
from vidsift.video.span import Span
from vidsift.video.writing.writer import (
    PACKET_SAMPLES,
    SAMPLE_RATE,
    SOUND_MARGIN,
    SoundWriter,
    VideoWriter,
)

if TYPE_CHECKING:
    from av.container import OutputContainer

MAX_SIDE = 1920
# About three seconds, in whole packets of sound, so that one piece joins the next without a click.
PIECE_SECONDS = 150 * PACKET_SAMPLES / SAMPLE_RATE

_PIECE_SIDE, _PIECE_RATE = 960, 30  # little enough to convert as fast as it plays
_FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}
_FRAMES_AT_ONCE = 16


def write_clip(
    video: VideoInput, span: Span, file: IO[bytes], on_progress: Callable[[], None] | None = None
) -> None:
    """The clip is upright and in H.264, so that it plays wherever it is sent.

    An exception from `on_progress` ends the work.
    """
    _encode(video, span, file, on_progress, is_piece=False)


def write_piece(
    video: VideoInput, span: Span, file: IO[bytes], on_progress: Callable[[], None] | None = None
) -> str:
    """Write a small, quick clip that a browser can join to others, and return its media type."""
    has_sound = _encode(video, span, file, on_progress, is_piece=True)
    return f'video/mp4; codecs="avc1.42C028{", mp4a.40.2" * has_sound}"'


def _encode(
    video: VideoInput,
    span: Span,
    file: IO[bytes],
    on_progress: Callable[[], None] | None,
    *,
    is_piece: bool,
) -> bool:
    """Return whether the clip has sound."""
    side, options = (_PIECE_SIDE, _FRAGMENTED) if is_piece else (MAX_SIDE, None)
    try:
        with (
            Video(video) as opened,
            Recording(opened) as recording,
            av.open(file, "w", format="mp4", container_options=options) as output,
        ):
            first = opened.map([span.start], lambda picture: picture.image(side))
            size = first[0].size if first else fit(opened.size, side)
            pictures = VideoWriter(output, size, opened.rate, is_preview=is_piece)
            sound = _sound_writer(recording, span, output)
            times = opened.frame_times(*span)
            if is_piece:
                times = times[:: max(1, round(len(times) / span.length / _PIECE_RATE))]
            for image in first:
                pictures.add(image, 0)
            is_empty = not first
            for at in range(0, len(times), _FRAMES_AT_ONCE):
                some = times[at : at + _FRAMES_AT_ONCE]
                for time, frame in opened.map(some, lambda p: (p.time, pictures.prepare(p))):
                    pictures.add(frame, 0 if is_empty else time - span.start)
                    is_empty = False
                if sound:
                    sound.write_until(some[-1] - span.start)
                if on_progress:
                    on_progress()
            if is_empty:
                raise VideoError("no frame of the stretch can be decoded", "damaged")
            pictures.finish(span.length)
            if sound:
                sound.finish()
            return sound is not None
    except av.FFmpegError as error:
        raise VideoError(f"cannot encode a clip: {first_line(error)}") from None


def _sound_writer(recording: Recording, span: Span, output: OutputContainer) -> SoundWriter | None:
    tracks = [track for track in recording.sound_tracks if track.codec]
    if not tracks:
        if recording.sound_tracks:
            log.warning("%s: a clip has no sound, as its codec is not supported", recording.name)
        return None
    start, end = span.start - SOUND_MARGIN, span.end + SOUND_MARGIN
    blocks = read_sound(recording, tracks[0], start, end, rate=SAMPLE_RATE, layout="stereo")
    return SoundWriter(output, blocks, span.length)
