"""Save a stretch of a video as an MP4 with its sound, cut at the frame and not at a keyframe."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, closing
from fractions import Fraction
from typing import IO

import av

from vidsift.errors import VideoError, first_line
from vidsift.logs import log
from vidsift.video.container import open_container
from vidsift.video.picture import fit
from vidsift.video.reader import Video
from vidsift.video.source import Source, VideoInput
from vidsift.video.span import Span
from vidsift.video.writer import VideoWriter

MAX_SIDE = 1920

_FRAMES_AT_ONCE = 16
_SAMPLE_RATE = 48_000


def write_clip(video: VideoInput, span: Span, file: IO[bytes]) -> None:
    """The clip is encoded anew, upright and in H.264, so that it plays wherever it is sent."""
    try:
        with Video(video) as opened, av.open(file, "w", format="mp4") as output:
            first = opened.map([span.start], lambda picture: picture.size)
            size = fit(first[0] if first else opened.size, MAX_SIDE)
            writer = VideoWriter(output, size, opened.rate)
            sound = list(_sound(video, span, output))
            times, image = [span.start, *opened.frame_times(*span)], None
            for at in range(0, len(times), _FRAMES_AT_ONCE):
                some = times[at : at + _FRAMES_AT_ONCE]
                for time, image in opened.map(some, lambda p: (p.time, p.image(MAX_SIDE))):
                    writer.add(image, max(0.0, time - span.start))
                while sound and (sound[0].pts or 0) < (some[-1] - span.start) * _SAMPLE_RATE:
                    output.mux(sound.pop(0))
            if image is None:
                raise VideoError("no frame of the stretch can be decoded", "damaged")
            if span.end - times[-1] > 2 * writer.step:  # The last frame stays on show for long.
                writer.add(image, span.length - writer.step)
            writer.finish()
            output.mux(sound)
    except av.FFmpegError as error:
        raise VideoError(f"cannot encode a clip: {first_line(error)}") from None


def _sound(
    video: VideoInput, span: Span, output: av.container.OutputContainer
) -> Iterator[av.Packet[av.AudioStream]]:
    """Add a stream for the stretch's sound, if there is any, and yield its packets."""
    stream, written = None, 0
    for frame in _sound_frames(video, span):
        if stream is None:
            stream = output.add_stream("aac", _SAMPLE_RATE, layout="stereo")
            written = max(0, frame.pts or 0)
        frame.pts, frame.time_base = written, Fraction(1, _SAMPLE_RATE)
        written += frame.samples
        yield from stream.encode(frame)
    if stream is not None:
        yield from stream.encode(None)


def _sound_frames(video: VideoInput, span: Span) -> Iterator[av.AudioFrame]:
    """Yield stereo frames whose stamps count samples from the stretch's start."""
    with ExitStack() as opened:
        source = opened.enter_context(closing(Source(video)))
        try:
            container, pictures = open_container(source)
        except VideoError:  # FFmpeg cannot open an animated WebP, which has no sound anyway.
            return
        opened.enter_context(container)
        if not container.streams.audio:
            return
        origin = float((pictures.start_time or 0) * (pictures.time_base or 0)) + span.start
        resampler = av.AudioResampler("fltp", "stereo", _SAMPLE_RATE)
        try:
            if span.start > 1:
                container.seek(int((origin - 1) * av.time_base))
            for frame in container.decode(audio=0):
                if frame.time is None or frame.time - origin >= span.length:
                    break
                if (time := frame.time - origin) >= 0:
                    for stereo in resampler.resample(frame):
                        stereo.pts = round(time * _SAMPLE_RATE)
                        yield stereo
        except (av.FFmpegError, ValueError) as error:
            log.warning("%s: a clip lacks some of its sound: %s", source.name, first_line(error))
