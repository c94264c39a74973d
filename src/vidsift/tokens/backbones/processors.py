"""Load a video classifier of transformers, with the processor that was saved beside it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import transformers
from PIL import Image

from vidsift.errors import ModelError
from vidsift.models.pretrained import load_pretrained, load_processor
from vidsift.models.torch_runtime import torch_device
from vidsift.tokens.arrays import Floats, as_numpy
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.backbones.pretrained import Pretrained
from vidsift.tokens.backbones.torch_base import pair

_SSV2_CLASSES = 174


def load_video_classifier(
    adapter: Callable[[Any], Backbone], folder: Path, device: str, stride: int
) -> Pretrained:
    auto_class = transformers.AutoModelForVideoClassification
    model = load_pretrained(auto_class, folder, torch_device(device))
    config, prepare = model.config, _preparation(folder)
    size = pair(config.image_size)
    resized = min(prepare(Image.new("RGB", size)).shape[1:])
    if not min(size) <= resized <= 1.5 * min(size):
        sizes = f"makes {resized} pixels a side, and its model takes {min(size)}"
        raise ModelError(f"the processor of {folder} {sizes}")
    return Pretrained(
        adapter(model),
        prepare,
        size,
        config.num_frames,
        # Something-Something's actions last the whole clip, and its models were trained so.
        None if config.num_labels == _SSV2_CLASSES else stride,
        has_fixed_frames=True,
        classes=tuple(str(config.id2label[number]) for number in range(config.num_labels)),
    )


def by_image_processor(processor: Any, image: Image.Image, **options: Any) -> Floats:
    pixels = processor([image], return_tensors="pt", **options)["pixel_values"]
    return as_numpy(pixels.reshape(pixels.shape[-3:]))


def _by_video_processor(processor: Any, image: Image.Image) -> Floats:
    inputs = processor([np.array(image)[None]], return_tensors="pt", do_center_crop=False)
    return as_numpy(inputs["pixel_values"][0, 0])


def _preparation(folder: Path) -> Callable[[Image.Image], Floats]:
    if (folder / "preprocessor_config.json").exists():
        processor = load_processor(transformers.AutoImageProcessor, folder)
        return partial(by_image_processor, processor, do_center_crop=False)
    if any(folder.glob("*processor_config.json")):
        return partial(_by_video_processor, load_processor(transformers.AutoVideoProcessor, folder))
    raise ModelError(f"{folder} has no preprocessor_config.json: save its processor beside it")
