"""Turn a decoded frame into what a player shows: upright, unsqueezed, and in sRGB."""

from __future__ import annotations

import struct
import threading
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.plane import VideoPlane
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from vidsift.errors import VideoError

_Turn = Image.Transpose
# By the signs of the display matrix's a, b, c and d. An angle alone cannot tell a mirror.
_TURNS = {
    (-1, 0, 0, 1): _Turn.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): _Turn.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): _Turn.ROTATE_180,
    (0, 1, -1, 0): _Turn.ROTATE_270,
    (0, -1, 1, 0): _Turn.ROTATE_90,
    (0, 1, 1, 0): _Turn.TRANSPOSE,
    (0, -1, -1, 0): _Turn.TRANSVERSE,
}
_SIDEWAYS = {_Turn.ROTATE_90, _Turn.ROTATE_270, _Turn.TRANSPOSE, _Turn.TRANSVERSE}
_PIXELS = {"L": "gray", "RGB": "rgb24", "RGBA": "rgba"}  # Pillow's names and FFmpeg's
_HDR_CURVES = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
# What an encoder's later touches change of a still picture: a few samples a little, and none much.
_NOISE_LEVELS, _TOUCHED_SHARE, _TOUCHED_LEVELS = 8, 3e-4, 32

_scalers = threading.local()  # setting one up costs more than a frame does


@dataclass(frozen=True)
class Picture:
    """A decoded frame. Its pixels are converted only when asked for, at the size asked for."""

    time: float
    frame: av.VideoFrame
    pixel_aspect: Fraction
    may_misuse_alpha: bool = False  # then a picture that is wholly transparent counts as opaque
    _squeezed: dict[tuple[int, int], Image.Image] = field(default_factory=dict, repr=False)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as displayed."""
        stored = max(1, round(self.frame.width * self.pixel_aspect)), self.frame.height
        return stored[::-1] if _turn(self.frame) in _SIDEWAYS else stored

    @property
    def bytes(self) -> int:
        return self.frame.width * self.frame.height * self.frame.format.padded_bits_per_pixel // 8

    @property
    def only_needs_scaling(self) -> bool:
        """Tell whether its YUV planes show it as they are, at any size."""
        frame = self.frame
        is_special = frame.interlaced_frame or frame.color_trc in _HDR_CURVES
        return _is_opaque_yuv(frame.format.name) and not is_special and _turn(frame) is None

    def repeats(self, other: Picture) -> bool:
        """Tell that the two are the same but for compression. This costs less than scaling one."""
        one, two = self.frame, other.frame
        if (one.format.name, one.width, one.height) != (two.format.name, two.width, two.height):
            return False
        if not _has_a_byte_a_sample(one.format.name):
            return False
        for planes in zip(one.planes, two.planes, strict=True):
            first, second = map(_every_other_row, planes)
            steps = np.maximum(first, second) - np.minimum(first, second)
            if (largest := steps.max()) > _TOUCHED_LEVELS:
                return False
            touched = largest > _NOISE_LEVELS and np.count_nonzero(steps > _NOISE_LEVELS)
            if touched > _TOUCHED_SHARE * steps.size:
                return False
        return True

    def image(self, max_side: int | None = None) -> Image.Image:
        frame = _deinterlaced(self.frame) if self.frame.interlaced_frame else self.frame
        return self._render(frame, fit(self.size, max_side), "BICUBIC")

    def squeezed(self, width: int, height: int) -> Image.Image:
        """Scale the whole picture to a size while converting it, which is the cheap way."""
        if (width, height) not in self._squeezed:
            self._squeezed[width, height] = self._render(self.frame, (width, height), "AREA")
        return self._squeezed[width, height]

    def grey(self, width: int, height: int) -> NDArray[np.uint8]:
        """Return the whole picture's brightness from 0 to 255, as (height, width)."""
        frame = self.frame
        if frame.color_trc in _HDR_CURVES or not _is_opaque_yuv(frame.format.name):
            return np.asarray(self._render(frame, (width, height), "AREA").convert("L"))
        turn = _turn(frame)
        size = (height, width) if turn in _SIDEWAYS else (width, height)
        image = _converted(frame, size, "L", "AREA")
        return np.asarray(image if turn is None else image.transpose(turn))

    def _render(self, frame: av.VideoFrame, size: tuple[int, int], method: str) -> Image.Image:
        turn = _turn(self.frame)
        mode = "RGBA" if _has_alpha(frame.format.name) else "RGB"
        image = _converted(frame, size[::-1] if turn in _SIDEWAYS else size, mode, method)
        if frame.color_trc in _HDR_CURVES:
            from vidsift.video.pictures.hdr import tone_map

            is_hlg = frame.color_trc == ColorTrc.ARIB_STD_B67
            image = image.filter(tone_map(is_hlg, frame.color_primaries != ColorPrimaries.BT709))
        if mode == "RGBA":
            is_opaque = self.may_misuse_alpha and image.getchannel("A").getbbox() is None
            image = image.convert("RGB") if is_opaque else on_white(image)
        return image if turn is None else image.transpose(turn)


def on_white(image: Image.Image) -> Image.Image:
    """Lay an RGBA picture on white, as a page would show it."""
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=image)
    return page


def _converted(frame: av.VideoFrame, size: tuple[int, int], mode: str, method: str) -> Image.Image:
    scalers: dict[tuple[str, str], VideoReformatter] = vars(_scalers).setdefault("by_use", {})
    scaler = scalers.get((mode, method)) or scalers.setdefault((mode, method), VideoReformatter())
    levels = ColorRange.JPEG if mode == "L" else None
    try:
        converted = scaler.reformat(
            frame, *size, _PIXELS[mode], interpolation=method, dst_color_range=levels, threads=1
        )
    except av.FFmpegError:
        cause = f"cannot convert {frame.format.name} with colour matrix {frame.colorspace} to RGB"
        raise VideoError(cause, "unsupported_codec") from None
    plane = converted.planes[0]
    return Image.frombytes(mode, size, memoryview(plane), "raw", mode, plane.line_size)


def _every_other_row(plane: VideoPlane) -> NDArray[np.uint8]:
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
    return rows[::2, : plane.width]


@cache
def _has_a_byte_a_sample(pixels: str) -> bool:
    parts = av.VideoFormat(pixels).components
    return len({part.plane for part in parts}) == len(parts) > 1 and parts[0].bits == 8


@cache
def _is_opaque_yuv(pixels: str) -> bool:
    return not av.VideoFormat(pixels).is_rgb and not _has_alpha(pixels)


@cache
def _has_alpha(pixels: str) -> bool:
    layout = av.VideoFormat(pixels)
    return layout.has_palette or any(component.is_alpha for component in layout.components)


def fit(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    """Shrink a size, never grow it."""
    scale = min(1.0, max_side / max(1, *size)) if max_side else 1.0
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _turn(frame: av.VideoFrame) -> Image.Transpose | None:
    # Not `frame.side_data`: that ties a reference cycle, which keeps the pixels in memory.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return None
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    nearest = (a, 0, 0, d) if abs(a) >= abs(b) else (0, b, c, 0)
    return _TURNS.get(tuple((value > 0) - (value < 0) for value in nearest))  # type: ignore[arg-type]


def _deinterlaced(frame: av.VideoFrame) -> av.VideoFrame:
    from vidsift.video.filters import filter_graph

    try:
        with filter_graph() as graph:
            source = graph.add(
                "buffer",
                video_size=f"{frame.width}x{frame.height}",
                pix_fmt=frame.format.name,
                time_base="1/25",
                colorspace=str(frame.colorspace),
                range=str(frame.color_range),
            )
            graph.link_nodes(source, graph.add("yadif"), graph.add("buffersink")).configure()
            graph.vpush(frame)
            graph.vpush(None)
            return graph.vpull()
    except av.FFmpegError:  # too small, or in a format that the filter does not take
        return frame
