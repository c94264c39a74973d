"""Video Swin: torchvision's Kinetics weights by name, or a folder as in docs/classify.md."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torchvision.models import get_model, get_model_weights
from torchvision.models.video import SwinTransformer3d
from torchvision.transforms import functional

from vidsift.errors import ModelError, first_line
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

    @property
    def size(self) -> tuple[int, int]:
        return self.crop, self.crop

    def prepare(self, image: Image.Image) -> torch.Tensor:
        resized = functional.resize(functional.pil_to_tensor(image), [self.resize], antialias=False)
        pixels: torch.Tensor = functional.normalize(resized / 255, _MEAN, _STD)
        return pixels


def load_swin(name: str, folder: Path | None, config: dict[str, Any]) -> LoadedSwin:
    if folder is None:
        weights = get_model_weights(name).KINETICS400_V1
        try:
            state = weights.get_state_dict(progress=False, check_hash=True, weights_only=True)
        except Exception as error:
            cause = f"downloading torchvision's {name} failed: {first_line(error)}"
            raise ModelError(cause, "download_failed") from None
        model = get_model(name)
        model.load_state_dict(state)
        return LoadedSwin(model.eval(), tuple(weights.meta["categories"]))
    with loading(folder):
        classes, shape = tuple(map(str, config["labels"])), config["architecture"]
        if isinstance(shape, str):
            model = get_model(shape, num_classes=len(classes))
        else:
            model = SwinTransformer3d(**shape, num_classes=len(classes))
        sampling = {
            key: config[key] for key in ("frames", "rate", "resize", "crop") if key in config
        }
    load_weights(model, folder / "model.safetensors")
    return LoadedSwin(model.eval(), classes, **sampling)
