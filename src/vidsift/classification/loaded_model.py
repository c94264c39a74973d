"""A classifier in memory, which samples a video as its weights expect."""

from __future__ import annotations

from bisect import bisect_right
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from vidsift.classification.model_files import ModelFiles
from vidsift.classification.sampling import Sampling
from vidsift.classification.views import MAX_FRAMES, Views
from vidsift.errors import UsageError, VideoError
from vidsift.system import whole_number
from vidsift.tokens.arrays import Array, Floats, as_numpy
from vidsift.tokens.backbones.pretrained import Pretrained
from vidsift.video.pictures.picture import Picture
from vidsift.video.reader import Video
from vidsift.video.span import Span


@dataclass(frozen=True)
class Sample:
    pixels: Array  # (views, frames, 3, height, width), the crops of a stretch together
    times: list[list[float]]  # of each stretch's frames
    warnings: tuple[str, ...]


class LoadedModel:
    def __init__(
        self, files: ModelFiles, pretrained: Pretrained, frames: int | None, views: Views
    ) -> None:
        if views.crops > 1 and not pretrained.takes_crops:
            cause = "this model sees the whole picture, not crops"
            raise UsageError(f"{cause}: use {views.stretches}x1")
        cell_frames = pretrained.backbone.cell[0]
        count = whole_number("frames", frames or pretrained.frames, MAX_FRAMES, cell_frames)
        if count != pretrained.frames and pretrained.has_fixed_frames:
            raise UsageError(f"this model takes {pretrained.frames} frames, not {frames}")
        if count % cell_frames:
            raise UsageError(f"this model takes a multiple of {cell_frames} frames")
        self.pretrained, self._views = pretrained, views
        self.backbone = copy(pretrained.backbone)  # An evaluation sets a cache on its own copy.
        self.sampling = Sampling(count, pretrained.stride, pretrained.rate)
        # It is in the key of everything that is cached, so the two runtimes share no entry.
        parts = files.identity, pretrained.conversion
        self.identity = " ".join(filter(None, parts))

    def sample(self, video: Video, span: Span) -> Sample:
        wanted, warning = self.sampling.times(span, video.rate, self._views.stretches)

        def prepared(picture: Picture) -> tuple[float, Floats]:
            whole = self.pretrained.prepare(picture.image())
            return picture.time, _crops(whole, self.pretrained.size, self._views.crops)

        if not (found := dict(video.map((t for times in wanted for t in times), prepared))):
            raise VideoError(
                "no frame of the video can be decoded", "damaged" if video.warnings else "no_frames"
            )
        known = list(found)
        shown = [
            [known[max(0, bisect_right(known, t + 1e-3) - 1)] for t in times] for times in wanted
        ]
        pixels = np.concatenate([np.stack([found[t] for t in times], axis=1) for times in shown])
        warnings = *video.warnings, *filter(None, [warning])
        return Sample(self.backbone.from_numpy(pixels), shown, warnings)

    def as_rgb(self, pixels: Array) -> Floats:
        """Undo the normalisation, to values from 0 to 1."""
        black, white = self._black_and_white
        rgb: Floats = ((as_numpy(pixels) - black) / (white - black)).clip(0, 1)
        return rgb

    @cached_property
    def _black_and_white(self) -> list[Floats]:
        plain = (Image.new("RGB", self.pretrained.size, colour) for colour in ("black", "white"))
        return [self.pretrained.prepare(image)[:, :1, :1] for image in plain]


def _crops(pixels: Floats, size: tuple[int, int], count: int) -> Floats:
    """Return the centre, or `count` crops from one end of the longer side to the other."""
    slack = [side - wanted for side, wanted in zip(pixels.shape[1:], size, strict=True)]
    corners = [[room // 2 for room in slack] for _ in range(count)]
    longer = int(slack[1] >= slack[0])
    for number, corner in enumerate(corners if count > 1 else ()):
        corner[longer] = slack[longer] * number // (count - 1)
    return np.stack(
        [pixels[:, top : top + size[0], left : left + size[1]] for top, left in corners]
    )
