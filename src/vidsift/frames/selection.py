"""The result of a selection, and the forms in which models take it."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from vidsift.errors import UsageError
from vidsift.frames.frame import Frame
from vidsift.frames.grid import GRID_SIDE, draw_grid
from vidsift.models.selector_folder import shipped_folder
from vidsift.scenes.outline import Row
from vidsift.system import whole_number
from vidsift.times import format_time
from vidsift.video.in_memory import VideoInMemory
from vidsift.video.pictures.images import encode as encode
from vidsift.video.pictures.picture import fit
from vidsift.video.span import Span

_LONGEST_SIDE = 8192
_FINE_RATE, _TIME_ERROR = 1000.0, 0.05  # frames a second; seconds, as Qwen reads tenths


@dataclass(frozen=True)
class Selection:
    source: str
    duration: float  # of the whole video
    frames: tuple[Frame, ...]
    warnings: tuple[str, ...]
    selector: str
    start: float
    end: float
    rate: float  # the video's mean frames a second
    curve: tuple[tuple[float, float], ...] = field(repr=False)  # each candidate's time and score
    runtime: str | None = None  # of the model that read a query
    k: int | None = None  # as asked for; a short video has fewer frames
    # For each frame, those of its spans in which its own scene is on show, and not one like it.
    scene_spans: tuple[tuple[tuple[float, float], ...], ...] = field(default=(), repr=False)
    _explanation: Sequence[Row] = field(default=(), repr=False, compare=False)
    _embedded: NDArray[np.float32] | None = field(default=None, repr=False, compare=False)

    @property
    def candidates(self) -> int:
        """How many frames were scored."""
        return len(self.curve)

    @property
    def images(self) -> list[Image.Image]:
        return [frame.image for frame in self.frames]

    @property
    def times(self) -> list[float]:
        return [frame.time for frame in self.frames]

    @cached_property
    def embeddings(self) -> NDArray[np.float32]:
        """A row a frame, at unit length, from the shipped encoder whatever the selector was."""
        rows = self._embedded
        if rows is None:
            encoder = shipped_folder().encoder("cpu")
            pictures = VideoInMemory(self.images, 1, None)
            rows = np.stack(pictures.map(range(len(self.frames)), encoder.embed))
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12))

    def to_array(
        self, size: int | tuple[int, int] | None = None, *, pad: bool = False
    ) -> NDArray[np.uint8]:
        """Return RGB as (frames, height, width, 3).

        Args:
            size: (height, width), or a square's side. The default is the first frame's size.
            pad: Give every video the same shape without distorting it. Black bars fill up a
                frame, and the last frame is repeated if the video had fewer than k.
        """
        wanted = self.frames[0].image.size if size is None else _width_and_height(size)
        images = [
            ImageOps.pad(each, wanted) if pad else each.resize(wanted) for each in self.images
        ]
        if pad and self.k:
            images += images[-1:] * (self.k - len(images))
        return np.stack([np.asarray(image) for image in images])

    def to_grid(self, max_side: int = GRID_SIDE, columns: int | None = None) -> Image.Image:
        """Return the frames as one picture, each with its time, for a model that takes only one."""
        return draw_grid(self.frames, max_side, columns)

    def to_openai(self, max_side: int | None = 768, *, label: bool = True) -> list[dict[str, Any]]:
        """Return content parts for an OpenAI-style chat message.

        `label` puts each frame's time before it, which also keeps servers from fusing two images.
        """
        parts: list[dict[str, Any]] = []
        for frame in self.frames:
            if label:
                parts.append({"type": "text", "text": f"Frame at {format_time(frame.time)}:"})
            parts.append(image_part(shrunk(frame.image, max_side)))
        return parts

    def to_transformers(self, *, repeat_single: bool = True, repeat: int = 1) -> dict[str, Any]:
        """Return keyword arguments for a transformers processor, so that it knows the times.

        Qwen merges frames in pairs and gives a pair its mean time. With `repeat=2` each frame is a
        pair of its own, at twice the tokens. With `repeat_single`, a lone frame always is.
        """
        whole_number("repeat", repeat, 8)
        copies = max(repeat, 2 if repeat_single and len(self.frames) == 1 else 1)
        video = replace(self, frames=tuple(sorted(self.frames, key=lambda frame: frame.time)))
        array, (rate, indices) = video.to_array().repeat(copies, axis=0), video._indices_by_time()
        metadata = {
            # Qwen2.5-VL divides this by the frames to get its time step, so it counts the stretch.
            "total_num_frames": max(round((self.end - self.start) * rate), len(array)),
            "fps": rate,
            "duration": self.duration,
            "height": array.shape[1],
            "width": array.shape[2],
            "frames_indices": np.repeat(indices, copies).tolist(),
        }
        return {"videos": [array], "video_metadata": [metadata], "do_sample_frames": False}

    def _indices_by_time(self) -> tuple[float, list[int]]:
        """Processors divide an index by a rate to get a time, so a true index could mislead them.

        Where the rate varies, the mean one may be too coarse to tell the times.
        """
        for rate in (self.rate, _FINE_RATE):
            indices: list[int] = []
            for time in self.times:
                indices.append(max(round(time * rate), indices[-1] + 1 if indices else 0))
            if np.allclose(np.divide(indices, rate), self.times, rtol=0, atol=_TIME_ERROR):
                break
        return rate, indices

    def to_dict(self) -> dict[str, Any]:
        """Return the record that `vidsift select --json` prints."""
        return {
            "source": self.source,
            "duration": self.duration,
            "frames": [frame.to_dict() for frame in self.frames],
            "warnings": list(self.warnings),
            "selector": self.selector,
            "candidates": self.candidates,
        } | ({"query_runtime": self.runtime} if self.runtime else {})

    def sheet(self) -> Image.Image:
        """Draw the frames over the score curve."""
        from vidsift.frames.sheet import draw_sheet

        span = Span(self.start, self.end)
        return draw_sheet(self.frames, self.curve, span, self.source, self.selector)

    def _repr_png_(self) -> bytes:
        return encode(self.sheet(), "png")


def _width_and_height(size: int | tuple[int, int]) -> tuple[int, int]:
    sides = tuple(size) if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2:
        raise UsageError(f"size must be (height, width) or one side, not {size!r}")
    height, width = (whole_number("a side of size", side, _LONGEST_SIDE) for side in sides)
    return width, height


def shrunk(image: Image.Image, max_side: int | None) -> Image.Image:
    size = fit(image.size, max_side)
    return image if size == image.size else image.resize(size)


def image_part(image: Image.Image) -> dict[str, Any]:
    """Return a picture as a part of an OpenAI-style message."""
    url = f"data:image/jpeg;base64,{base64.b64encode(encode(image, 'jpeg')).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
