"""The result of a selection, and the forms in which models take it."""

from __future__ import annotations

import base64
import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.frames.frame import Frame
from vidsift.times import format_time
from vidsift.video.picture import fit
from vidsift.video.span import Span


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

    def to_array(self) -> NDArray[np.uint8]:
        """Return RGB as (frames, height, width, 3), at the first frame's size."""
        size = self.frames[0].image.size
        return np.stack([np.asarray(image.resize(size)) for image in self.images])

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

    def to_transformers(self, *, repeat_single: bool = True) -> dict[str, Any]:
        """Return keyword arguments for a transformers processor, so that it knows the times.

        Qwen's processors take frames in pairs, so with `repeat_single` a lone frame is given twice.
        """
        array = self.to_array()
        indices: list[int] = []
        for time in self.times:  # at a varying rate, two frames can round to one index
            indices.append(max(round(time * self.rate), indices[-1] + 1 if indices else 0))
        if repeat_single and len(indices) == 1:
            array, indices = array.repeat(2, axis=0), indices * 2
        metadata = {
            # Qwen2.5-VL divides this by the frames to get its time step, so it counts the stretch.
            "total_num_frames": max(round((self.end - self.start) * self.rate), len(indices)),
            "fps": self.rate,
            "duration": self.duration,
            "height": array.shape[1],
            "width": array.shape[2],
            "frames_indices": indices,
        }
        return {"videos": [array], "video_metadata": [metadata], "do_sample_frames": False}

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


def shrunk(image: Image.Image, max_side: int | None) -> Image.Image:
    size = fit(image.size, max_side)
    return image if size == image.size else image.resize(size)


def image_part(image: Image.Image) -> dict[str, Any]:
    """Return a picture as a part of an OpenAI-style message."""
    url = f"data:image/jpeg;base64,{base64.b64encode(encode(image, 'jpeg')).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def encode(image: Image.Image, image_format: str) -> bytes:
    """Return a `jpeg` or `png` file's bytes."""
    file = io.BytesIO()
    if image_format == "png":
        image.save(file, "PNG", compress_level=1)
    else:
        from PIL import JpegImagePlugin  # noqa: F401  or Pillow loads every plug-in to find it

        image.save(file, "JPEG", quality=92)
    return file.getvalue()
