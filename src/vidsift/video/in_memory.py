"""Frames that are decoded already, as a video: an array, a tensor or a list of pictures."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from numbers import Real
from typing import Any, TypeAlias, TypeVar

import av
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from vidsift.errors import UsageError, VideoError
from vidsift.video.decoding.threads import map_on_threads
from vidsift.video.demuxing.container import check_size
from vidsift.video.pictures.picture import Picture, on_white
from vidsift.video.reader import Video

T = TypeVar("T")
# A tensor counts too, but naming its type would need PyTorch.
Frames: TypeAlias = NDArray[Any] | Sequence[Image.Image] | Sequence[NDArray[Any]]

_CHANNELS = (1, 3, 4)
_ROUNDING = 1e-3  # by which a resized float picture may leave the range from 0 to 1


def holds_frames(video: object) -> bool:
    return isinstance(video, list | tuple) or getattr(video, "ndim", 1) > 1


class VideoInMemory(Video):
    """It stands in for a file in which every frame is a keyframe. Only frames in use are copied."""

    def __init__(self, frames: Any, fps: float | None, times: ArrayLike | None) -> None:
        if getattr(frames, "ndim", 4) != 4 and not _is_grey_video(frames):
            shape = tuple(frames.shape)
            raise UsageError(f"frames must be (N, height, width, 3), not {shape}")
        if not len(frames):
            raise VideoError("there are no frames", "no_frames")
        given = _times_of(len(frames), fps, times)
        self._order = given.argsort()  # The frames of `k="auto"` are not in the order of time.
        self._frames, self._times = frames, given[self._order]
        steps = np.diff(self._times)
        last_step = 1 / fps if fps else float(np.median(steps)) if len(steps) else 1.0
        self.name, self.first_time = "<frames>", float(self._times[0])
        self.duration = round(float(self._times[-1]) + last_step, 6)
        self.rate = float(fps or len(frames) / (self.duration - self.first_time))
        self.size = self._picture_at(0).size
        self.pixels = self.size[0] * self.size[1]

    def __exit__(self, *_: object) -> None:
        """The frames belong to the caller."""

    @property
    def warnings(self) -> list[str]:
        return []

    def is_cheap(self, seconds: float) -> bool:
        return True

    def keyframe_before(self, time: float) -> float:
        return float(self._times[self._number_at(time)])

    def frame_times(self, start: float, end: float) -> list[float]:
        return list(self._times[(start <= self._times) & (self._times < end)].tolist())

    def frame_numbers(self, times: Sequence[float], *, count: bool = False) -> list[int | None]:
        return [int(self._order[self._number_at(time)]) for time in times]

    def packet_sizes(self, start: float, end: float, *, at_any_cost: bool = False) -> None:
        return None

    def look_for_damage(self, start: float, end: float, *, thorough: bool = False) -> None:
        """Decoded frames have none."""

    def map(
        self,
        times: Iterable[float],
        work: Callable[[Picture], T] | None,
        *,
        skips_repeats: bool = False,
    ) -> list[T]:
        if work is None:
            return []
        numbers = sorted(set(map(self._number_at, times)))
        return map_on_threads(lambda number: work(self._picture_at(number)), numbers, self.pixels)

    def _number_at(self, time: float) -> int:
        return max(0, int(np.searchsorted(self._times, time + 6e-7, side="right")) - 1)

    def _picture_at(self, number: int) -> Picture:
        pixels = _as_rgb(self._frames[int(self._order[number])])
        check_size(pixels.shape[1], pixels.shape[0])
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
        return Picture(float(self._times[number]), frame, Fraction(1))


def _is_grey_video(frames: Any) -> bool:
    """One colour picture also has three dimensions, and its rows must not pass for frames."""
    return bool(frames.ndim == 3 and frames.shape[2] not in _CHANNELS and frames.shape[0] != 3)


def _times_of(count: int, fps: float | None, times: ArrayLike | None) -> NDArray[np.float64]:
    if (fps is None) == (times is None):
        raise UsageError("frames in memory need either fps or times")
    if times is None:
        if not isinstance(fps, Real) or not 0 < float(fps) <= 1e5:
            raise UsageError(f"fps must be a number above 0, not {fps!r}")
        return (np.arange(count) / float(fps)).round(6)
    try:
        seconds = np.asarray(times, np.float64).round(6)
    except (TypeError, ValueError):
        raise UsageError("times must be a list of seconds") from None
    if seconds.shape != (count,):
        raise UsageError(f"there are {count} frames and {seconds.size} times")
    if not ((seconds >= 0) & (seconds < math.inf)).all() or len(set(seconds.tolist())) < count:
        raise UsageError("times must be seconds from 0 on, and no two the same")
    return seconds


def _as_rgb(frame: Any) -> NDArray[np.uint8]:
    if not isinstance(frame, Image.Image):
        pixels = _as_bytes(frame)
        if pixels.shape[2] == 3:
            return pixels
        frame = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if frame.has_transparency_data:
        frame = on_white(frame.convert("RGBA"))
    return np.asarray(frame.convert("RGB"))


def _as_bytes(frame: Any) -> NDArray[np.uint8]:
    """Return (height, width, channels), from channels first or last, and from bytes or floats."""
    if hasattr(frame, "detach"):  # a tensor, perhaps on a GPU or in a type that NumPy lacks
        frame = frame.detach().cpu()
        frame = frame.float() if frame.is_floating_point() else frame
    pixels = np.asarray(frame)
    if pixels.dtype.kind not in "uif" or pixels.ndim not in (2, 3) or not pixels.size:
        raise UsageError(
            f"a frame is a PIL image, an array or a tensor, not {type(frame).__name__}"
        )
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] not in _CHANNELS:
        if pixels.shape[0] not in _CHANNELS:
            raise UsageError(f"a frame must be (height, width, 3), not {pixels.shape}")
        pixels = pixels.transpose(1, 2, 0)
    if pixels.dtype == np.uint8:
        return pixels
    white = 1 if pixels.dtype.kind == "f" else 255
    low, high = pixels.min(), pixels.max()
    if not -_ROUNDING <= low <= high <= white + _ROUNDING:
        found = f"these {pixels.dtype} ones run from {low:g} to {high:g}"
        raise UsageError(f"pixels must be bytes, or floats from 0 to 1: {found}")
    return np.asarray((pixels * (255 / white)).round().clip(0, 255), np.uint8)
