"""Video Swin: torchvision's Kinetics weights by name, or a folder as in docs/formats.md."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from torchvision.models import get_model, get_model_weights
from torchvision.models.video import SwinTransformer3d
from torchvision.transforms import functional

from vidsift.errors import ModelError, first_line
from vidsift.models.hub import read_config
from vidsift.models.torch_runtime import load_weights, loading

_MEAN, _STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


@dataclass(frozen=True)
class LoadedSwin:
    """The defaults are those of torchvision's weights."""

    model: Any
    classes: tuple[str, ...]
    frames: int = 32
    rate: float | None = 15
    resize: int = 256
    crop: int = 224

    def prepare(self, image: Image.Image) -> NDArray[np.float32]:
        resized = functional.resize(functional.pil_to_tensor(image), [self.resize], antialias=False)
        return np.asarray(functional.normalize(resized / 255, _MEAN, _STD).numpy())


def load_swin(source: Path | str) -> LoadedSwin:
    if isinstance(source, str):
        weights = get_model_weights(source).KINETICS400_V1
        try:
            state = weights.get_state_dict(progress=False, check_hash=True, weights_only=True)
        except Exception as error:
            cause = f"downloading torchvision's {source} failed: {first_line(error)}"
            raise ModelError(cause, "download_failed") from None
        model = get_model(source)
        model.load_state_dict(state)
        return LoadedSwin(model.eval(), tuple(weights.meta["categories"]))
    config = read_config(str(source))
    with loading(source):
        classes, shape = tuple(map(str, config["labels"])), config["architecture"]
        if isinstance(shape, str):
            model = get_model(shape, num_classes=len(classes))
        else:
            model = SwinTransformer3d(**shape, num_classes=len(classes))
        sampling = {
            key: config[key] for key in ("frames", "rate", "resize", "crop") if key in config
        }
    load_weights(model, source / "model.safetensors")
    return LoadedSwin(model.eval(), classes, **sampling)
