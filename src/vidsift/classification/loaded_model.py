"""A classifier's model, loaded with its own sampling and preprocessing."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor

from vidsift.classification.model_files import ModelFiles
from vidsift.classification.sampling import Sampling
from vidsift.errors import ModelError, UsageError, VideoError
from vidsift.models.pretrained import load_pretrained, load_processor
from vidsift.models.siglip import Siglip
from vidsift.models.torch_runtime import torch_device
from vidsift.system import whole_number
from vidsift.tokens.backbones import adapt
from vidsift.tokens.backbones.torch_base import TorchBackbone, pair
from vidsift.tokens.names import MAX_FRAMES, Views
from vidsift.video.picture import Picture
from vidsift.video.reader import Video
from vidsift.video.span import Span

_SIGLIP_FRAMES, _SSV2_CLASSES = 8, 174
_STRIDES = {"videomae": 4, "vivit": 2}


@dataclass(frozen=True)
class Sample:
    pixels: Tensor  # (views, frames, 3, height, width), the crops of a window together
    times: list[list[float]]  # of each window's frames
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class LoadedModel:
    files: ModelFiles
    backbone: TorchBackbone
    sampling: Sampling
    prepare: Callable[[Image.Image], Tensor]  # to (3, height, width), not cropped yet
    size: tuple[int, int]
    classes: tuple[str, ...] = ()  # of a fixed head
    siglip: Siglip | None = None

    def sampled_by(self, frames: int | None, views: Views) -> LoadedModel:
        """Return a copy with its own adapter and that many frames a view, if the model allows."""
        if self.siglip and views.crops > 1:
            raise UsageError(f"SigLIP sees the whole picture, not crops: use {views.windows}x1")
        count = whole_number(
            "frames", frames or self.sampling.frames, MAX_FRAMES, self.backbone.cell[0]
        )
        if count != self.sampling.frames and self.files.family in _STRIDES:
            raise UsageError(f"this model takes {self.sampling.frames} frames, not {frames}")
        if count % self.backbone.cell[0]:
            raise UsageError(f"this model takes a multiple of {self.backbone.cell[0]} frames")
        return replace(
            self, backbone=adapt(self.backbone.model), sampling=replace(self.sampling, frames=count)
        )

    def sample(self, video: Video, span: Span, views: Views) -> Sample:
        wanted, warning = self.sampling.times(span, video.rate, views.windows)

        def prepared(picture: Picture) -> tuple[float, Tensor]:
            return picture.time, _crops(self.prepare(picture.image()), self.size, views.crops)

        if not (found := dict(video.map((t for times in wanted for t in times), prepared))):
            raise VideoError(
                "no frame of the video can be decoded", "damaged" if video.warnings else "no_frames"
            )
        known = list(found)
        shown = [
            [known[max(0, bisect_right(known, t + 1e-3) - 1)] for t in times] for times in wanted
        ]
        pixels = torch.cat([torch.stack([found[time] for time in times], dim=1) for times in shown])
        return Sample(
            pixels.to(self.backbone.device), shown, (*video.warnings, *filter(None, [warning]))
        )

    def as_rgb(self, pixels: Tensor) -> Tensor:
        """Undo the normalisation, to values from 0 to 1."""
        black, white = self._black_and_white
        return ((pixels.float().cpu() - black) / (white - black)).clamp(0, 1)

    @cached_property
    def _black_and_white(self) -> list[Tensor]:
        return [self.prepare(Image.new("RGB", self.size, c))[:, :1, :1] for c in ("black", "white")]


def load_model(files: ModelFiles, device: str) -> LoadedModel:
    loaders = {"siglip": _load_siglip, "swin3d": _load_swin}
    return loaders.get(files.family, _load_video_transformer)(files, device)


def _load_siglip(files: ModelFiles, device: str) -> LoadedModel:
    siglip = Siglip(Path(files.folder or ""), device)
    prepare, size = (
        partial(_by_images, siglip.image_processor),
        pair(siglip.model.config.vision_config.image_size),
    )
    return LoadedModel(
        files, adapt(siglip.model), Sampling(_SIGLIP_FRAMES), prepare, size, siglip=siglip
    )


def _load_video_transformer(files: ModelFiles, device: str) -> LoadedModel:
    folder = Path(files.folder or "")
    model = load_pretrained(
        transformers.AutoModelForVideoClassification, folder, torch_device(device)
    )
    config = model.config
    if (folder / "preprocessor_config.json").exists():
        processor = load_processor(transformers.AutoImageProcessor, folder)
        prepare = partial(_by_images, processor, do_center_crop=False)
    elif any(folder.glob("*processor_config.json")):
        prepare = partial(_by_video, load_processor(transformers.AutoVideoProcessor, folder))
    else:
        raise ModelError(
            f"{files.name} has no preprocessor_config.json: save its processor beside it"
        )
    # Something-Something's actions last the whole clip, and its checkpoints were trained so.
    stride = None if config.num_labels == _SSV2_CLASSES else _STRIDES[files.family]
    classes = tuple(str(config.id2label[number]) for number in range(config.num_labels))
    sampling = Sampling(config.num_frames, stride)
    model = LoadedModel(files, adapt(model), sampling, prepare, pair(config.image_size), classes)
    resized = min(prepare(Image.new("RGB", model.size)).shape[1:])
    if not min(model.size) <= resized <= 1.5 * min(model.size):
        sizes = f"makes {resized} pixels a side, and its model takes {min(model.size)}"
        raise ModelError(f"the processor of {files.name} {sizes}")
    return model


def _load_swin(files: ModelFiles, device: str) -> LoadedModel:
    from vidsift.models.swin import load_swin

    swin = load_swin(files.name, files.folder, files.config)
    backbone = adapt(swin.model.to(torch_device(device)))
    return LoadedModel(
        files,
        backbone,
        Sampling(swin.frames, rate=swin.rate),
        swin.prepare,
        swin.size,
        swin.classes,
    )


def _by_images(processor: Any, image: Image.Image, **options: Any) -> Tensor:
    pixels: Tensor = processor([image], return_tensors="pt", **options)["pixel_values"]
    return pixels.reshape(pixels.shape[-3:])


def _by_video(processor: Any, image: Image.Image) -> Tensor:
    pixels: Tensor = processor([np.array(image)[None]], return_tensors="pt", do_center_crop=False)[
        "pixel_values"
    ]
    return pixels[0, 0]


def _crops(pixels: Tensor, size: tuple[int, int], count: int) -> Tensor:
    """Return the centre, or `count` crops from one end of the longer side to the other."""
    slack = [side - wanted for side, wanted in zip(pixels.shape[1:], size, strict=True)]
    corners = [[room // 2 for room in slack] for _ in range(count)]
    longer = int(slack[1] >= slack[0])
    for number, corner in enumerate(corners if count > 1 else ()):
        corner[longer] = slack[longer] * number // (count - 1)
    return torch.stack(
        [pixels[:, top : top + size[0], left : left + size[1]] for top, left in corners]
    )
