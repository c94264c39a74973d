"""Encode a stretch of a video as an MP4 with its sound, cut at the frame and not at a keyframe.

A sound file gives only sound. Where the sound outlasts the picture, the last frame stays on show.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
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
    return _encode(video, span, file, on_progress, is_piece=True)


def _encode(
    video: VideoInput,
    span: Span,
    file: IO[bytes],
    on_progress: Callable[[], None] | None,
    *,
    is_piece: bool,
) -> str:
    options = _FRAGMENTED if is_piece else None
    try:
        with (
            Recording(video) as recording,
            av.open(file, "w", format="mp4", container_options=options) as output,
            ExitStack() as writers,
        ):
            if opened := recording.video:
                pictures = _picture_writer(opened, span, output, is_piece=is_piece)
            if sound := _sound_writer(recording, span, output):
                writers.callback(sound.close)
            if opened:
                steps = _add_pictures(opened, span, pictures, is_piece=is_piece)
            elif sound:
                steps = map(float, range(int(span.length)))
            else:
                raise VideoError("the sound's codec is not supported", "unsupported_codec")
            for seconds_done in steps:
                if sound:
                    sound.write_until(seconds_done)
                if on_progress:
                    on_progress()
            if sound:
                sound.finish()
    except av.FFmpegError as error:
        raise VideoError(f"cannot encode a clip: {first_line(error)}") from None
    if not opened:
        return 'audio/mp4; codecs="mp4a.40.2"'
    return f'video/mp4; codecs="avc1.42C028{", mp4a.40.2" if sound else ""}"'


def _picture_writer(
    video: Video, span: Span, output: OutputContainer, *, is_piece: bool
) -> VideoWriter:
    side = _PIECE_SIDE if is_piece else MAX_SIDE
    sizes = video.map([span.start], lambda picture: picture.size)
    size = fit(sizes[0] if sizes else video.size, side)
    return VideoWriter(output, size, video.rate, is_preview=is_piece)


def _add_pictures(
    video: Video, span: Span, writer: VideoWriter, *, is_piece: bool
) -> Iterator[float]:
    """Yield the seconds that are written, a few frames at a time."""
    times = video.frame_times(*span)
    if is_piece:
        times = times[:: max(1, round(len(times) / span.length / _PIECE_RATE))]
    times, is_empty = [span.start, *times], True
    for at in range(0, len(times), _FRAMES_AT_ONCE):
        some = times[at : at + _FRAMES_AT_ONCE]
        for time, frame in video.map(some, lambda picture: (picture.time, writer.prepare(picture))):
            writer.add(frame, 0 if is_empty else time - span.start)
            is_empty = False
        yield some[-1] - span.start
    if is_empty:
        raise VideoError("no frame of the stretch can be decoded", "damaged")
    writer.finish(span.length)


def _sound_writer(recording: Recording, span: Span, output: OutputContainer) -> SoundWriter | None:
    tracks = [track for track in recording.sound_tracks if track.codec]
    if not tracks:
        if recording.sound_tracks:
            log.warning("%s: a clip has no sound, as its codec is not supported", recording.name)
        return None
    start, end = span.start - SOUND_MARGIN, span.end + SOUND_MARGIN
    blocks = read_sound(recording, tracks[0], start, end, rate=SAMPLE_RATE, layout="stereo")
    return SoundWriter(output, blocks, span.length)
