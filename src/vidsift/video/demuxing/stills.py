"""Tell a still image, which FFmpeg opens like any video."""

from __future__ import annotations

from collections.abc import Sequence

import av

from vidsift.video.demuxing.boxes import is_image_file
from vidsift.video.demuxing.container import MAX_PIXELS
from vidsift.video.demuxing.packets import Packet, PacketReader

_JPEG_FORMATS = ("jpeg_pipe", "jpeg_mpf", "mjpeg")
_IMAGE_FORMATS = ("gif", "apng", "fits", "alias_pix", "brender_pix", "iff", "msp", "astc", "ktx")
_MAX_PICTURES_IN_PHOTOGRAPH = 8


def is_still(reader: PacketReader, head: Sequence[Packet]) -> bool:
    """`head` holds the file's first packets."""
    if reader.format in _JPEG_FORMATS:
        return _is_photograph(head)
    if reader.format == "ico":
        return True
    return len(head) == 1 and (
        reader.format.endswith("_pipe")
        or reader.format in _IMAGE_FORMATS
        or is_image_file(reader.source)
    )


def _is_photograph(jpegs: Sequence[Packet]) -> bool:
    """Phones append previews, depth maps and gain maps, and only some list them (MPF)."""
    if len(jpegs) <= 2 or b"MPF\0" in bytes(jpegs[0].data):
        return True
    return len(jpegs) <= _MAX_PICTURES_IN_PHOTOGRAPH and len(set(map(_size_of, jpegs))) > 1


def _size_of(jpeg: Packet) -> tuple[int, int] | None:
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"max_pixels": str(MAX_PIXELS)}
    try:
        return next(((frame.width, frame.height) for frame in decoder.decode(jpeg.data)), None)
    except av.FFmpegError:
        return None
