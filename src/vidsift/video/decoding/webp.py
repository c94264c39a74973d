"""Animated WebP, which FFmpeg cannot decode. Pillow can, so it is copied without loss to MOV."""

from __future__ import annotations

import io
from fractions import Fraction
from typing import IO

import av
from PIL import Image, ImageSequence

from vidsift.errors import VideoError, first_line
from vidsift.video.demuxing.container import check_size
from vidsift.video.pictures.picture import on_white
from vidsift.video.sources.source import Source

MAX_BYTES = 256 << 20  # Pillow holds the whole file
MAX_TOTAL_PIXELS = 1 << 31
_MILLISECOND = Fraction(1, 1000)
_TOO_BRIEF, _INSTEAD = 10, 100  # milliseconds; browsers slow down such frames
_ANIMATED = 2  # a flag of the VP8X chunk


def is_animated_webp(source: Source) -> bool:
    head = source.read_at(0, 30)
    is_extended = len(head) == 30 and head[:4] == b"RIFF" and head[8:16] == b"WEBPVP8X"
    return is_extended and bool(head[20] & _ANIMATED)


def copy_to_mov(source: Source, copy: IO[bytes]) -> bool:
    """Return whether the animation is cut short."""
    if source.size > MAX_BYTES:
        raise VideoError(f"an animated WebP is limited to {MAX_BYTES >> 20} MiB", "too_large")
    data = io.BytesIO()
    while part := source.read_at(data.tell(), 1 << 20):
        data.write(part)
    source.check()
    is_cut = _drop_unfinished_chunk(data)
    data.seek(24)
    width, height = (1 + int.from_bytes(data.read(3), "little") for _ in range(2))
    check_size(width, height)
    try:
        with Image.open(data, formats=["WEBP"]) as animation:
            count = getattr(animation, "n_frames", 1)
            if count == 1 and not is_cut:
                raise VideoError("not a video: it is a still image", "not_a_video")
            if count * width * height > MAX_TOTAL_PIXELS:
                limit = f"{MAX_TOTAL_PIXELS:,} pixels in all its frames"
                raise VideoError(f"an animated WebP is limited to {limit}", "too_large")
            _write(animation, copy)
    except (OSError, EOFError, av.FFmpegError) as error:
        raise VideoError(f"cannot read the animated WebP: {first_line(error)}", "damaged") from None
    return is_cut


def _drop_unfinished_chunk(file: io.BytesIO) -> bool:
    """Pillow refuses the whole of a file that is cut short. Return whether this one was."""
    with file.getbuffer() as data:
        if 8 + int.from_bytes(data[4:8], "little") <= len(data):
            return False
        end = following = 12
        while following <= len(data):
            end, size = following, int.from_bytes(data[following + 4 : following + 8], "little")
            following += 8 + size + size % 2
        data[4:8] = (end - 8).to_bytes(4, "little")
    file.truncate(end)
    return True


def _write(animation: Image.Image, copy: IO[bytes]) -> None:
    with av.open(copy, "w", format="mov") as container:
        stream = container.add_stream("qtrle")
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        (codec.width, codec.height), codec.pix_fmt = animation.size, "rgb24"
        codec.time_base = _MILLISECOND
        time = 0
        for image in ImageSequence.Iterator(animation):
            frame = av.VideoFrame.from_image(on_white(image.convert("RGBA")))
            frame.pts, frame.time_base = time, _MILLISECOND
            length = image.info["duration"] if image.info["duration"] > _TOO_BRIEF else _INSTEAD
            for packet in stream.encode(frame):
                packet.duration = length
                container.mux(packet)
            time += length
