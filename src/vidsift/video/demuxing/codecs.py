"""Choose a stream's decoder, where the one that FFmpeg names would give wrong pictures."""

from __future__ import annotations

from typing import cast

import av
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from vidsift.video.sources.ffmpeg import tags_of

# FFmpeg's own decoders drop the transparency that WebM keeps beside these codecs' frames.
_DECODERS_WITH_ALPHA = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_PALETTE_BYTES = 1024
_PALETTE_AFTER_PIXELS = "PAL\x08"  # the codec tag that makes the raw decoder look for it there


def decoder_of(stream: VideoStream) -> VideoCodecContext:
    name = _DECODERS_WITH_ALPHA.get(stream.codec_context.name)
    if name and name in av.codecs_available and tags_of(stream.metadata).get("alpha_mode") == "1":
        return _create(name)
    return stream.codec_context


def raw_decoder_of(stream: VideoStream, first: av.Packet[VideoStream]) -> VideoCodecContext:
    """A stream that is called uncompressed may hold more than pixels, as its packets show."""
    codec, header = stream.codec_context, bytes(memoryview(first)[:6])
    if header[:2] == b"BM" and int.from_bytes(header[2:], "little") == first.size:
        return _create("bmp")
    if codec.pix_fmt == "pal8" and first.size == codec.width * codec.height + _PALETTE_BYTES:
        codec.codec_tag = _PALETTE_AFTER_PIXELS
    return codec


def _create(name: str) -> VideoCodecContext:
    return cast(VideoCodecContext, av.CodecContext.create(name, "r"))
