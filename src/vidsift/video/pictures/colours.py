"""Settle a frame's colour matrix and range as players do, where its own tags fall short."""

from __future__ import annotations

from typing import NamedTuple

import av
from av.video.codeccontext import VideoCodecContext

from vidsift.errors import VideoError

# These numbers are those of ITU-T H.273.
_BT709, _BT601, _BT2020 = 1, 6, 9
_DEFINED_MATRICES = {_BT709, *range(4, 18)}  # the others are unspecified, reserved or for RGB
_BT2020_CONSTANT_LUMINANCE = 10  # the converter lacks it, and its sibling is close
_MATRICES_FROM_PRIMARIES = (12, 13)
_MATRIX_OF_PRIMARIES = {1: _BT709, 5: _BT601, 6: _BT601, 7: _BT601, 9: _BT2020}
_DEFINED_RANGES = (1, 2)  # limited, full


class StreamColours(NamedTuple):
    """What the container says about every frame."""

    matrix: int
    levels: int
    overrules_frames: bool

    @classmethod
    def of(cls, codec: VideoCodecContext) -> StreamColours:
        """Call it before decoding, which overwrites the container's tags."""
        # VP8 has no room for tags, so its decoder says BT.601 whatever was recorded.
        return cls(codec.colorspace, codec.color_range, codec.codec.canonical_name == "vp8")

    def settle(self, frame: av.VideoFrame) -> None:
        """Give the frame tags that the converter takes."""
        if frame.format.is_rgb or frame.format.has_palette:
            return
        order = -1 if self.overrules_frames else 1
        matrices = [frame.colorspace, self.matrix][::order]
        ranges = [frame.color_range, self.levels][::order]
        matrix = next((each for each in matrices if each in _DEFINED_MATRICES), None)
        if matrix == _BT2020_CONSTANT_LUMINANCE:
            matrix = _BT2020
        elif matrix in _MATRICES_FROM_PRIMARIES:
            matrix = _MATRIX_OF_PRIMARIES.get(frame.color_primaries)
        frame.colorspace = matrix or _usual_matrix(frame)
        frame.color_range = next((each for each in ranges if each in _DEFINED_RANGES), 0)


def check_palette(frame: av.VideoFrame) -> None:
    """A palette that was never filled is all zeros, even in its alpha, unlike a black one."""
    if frame.format.has_palette and not any(bytes(frame.planes[1])):
        raise VideoError("the video's palette is missing from the file", "unsupported_codec")


def _usual_matrix(frame: av.VideoFrame) -> int:
    if _MATRIX_OF_PRIMARIES.get(frame.color_primaries) == _BT2020:
        return _BT2020
    short, long = sorted((frame.width, frame.height))
    return _BT709 if long >= 1280 or short > 576 else _BT601
