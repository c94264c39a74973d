"""Any timm model as a frame encoder."""

from __future__ import annotations

import json
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray

from vidsift.errors import ModelError
from vidsift.models.encoder import Preprocessing
from vidsift.models.hub import fetch, is_hub_id
from vidsift.models.torch_runtime import loading, numpy_call

if TYPE_CHECKING:
    from vidsift.video.pictures.picture import Picture

_FILES = "config.json", "model.safetensors"
_MOBILECLIP_INPUT = Preprocessing(256, 256, short_side=256)  # bilinear, whatever timm's config says


@dataclass(frozen=True)
class TimmEncoder:
    model: torch.nn.Module
    preprocessing: Preprocessing
    licence: str
    weights: Path
    _running: threading.Lock = field(default_factory=threading.Lock)

    def embed(self, picture: Picture) -> NDArray[np.float32]:
        pixels = self.preprocessing(picture)
        with self._running:
            embedding: NDArray[np.float32] = numpy_call(self.model)(pixels)[0]
        return embedding


def load_timm_encoder(name: str, size: int | None = None) -> TimmEncoder:
    """`name` is timm's name, a hub id or a folder. `size` squeezes frames to that square."""
    folder = fetch(_location(name), _FILES, required=_FILES)
    with loading(name):
        config = json.loads((folder / _FILES[0]).read_bytes())
        settings = config.get("pretrained_cfg", {})
        options: dict[str, Any] = {}
        if size and settings.get("fixed_input_size"):
            options["img_size"] = size
        # A CLIP tower's head is its projection and stays; a classifier's goes.
        tag = settings.get("tag") or Path(name.partition("@")[0] if is_hub_id(name) else name).name
        is_clip = "clip" in f"{config['architecture']} {tag}" and "_ft_" not in tag
        model: Any = timm.create_model(f"local-dir:{folder}", pretrained=True, **options)
        if not is_clip:
            model.reset_classifier(0)
        model = timm.utils.reparameterize_model(model.eval(), inplace=True)
        data = timm.data.resolve_model_data_config(model)
    if size:
        preprocessing = Preprocessing(size, size, tuple(data["mean"]), tuple(data["std"]))
    elif is_clip and config["architecture"].startswith("fastvit_mci"):
        preprocessing = _MOBILECLIP_INPUT
    else:
        _, height, width = data["input_size"]
        preprocessing = Preprocessing(
            width,
            height,
            tuple(data["mean"]),
            tuple(data["std"]),
            int(max(width, height) / data["crop_pct"]),
            "bilinear" if data["interpolation"] == "bilinear" else "bicubic",
        )
    known = (
        timm.models.get_pretrained_cfg(name, allow_unregistered=True)
        if timm.is_model(name)
        else None
    )
    licence = settings.get("license") or (known and known.license) or "see its model card"
    return TimmEncoder(model, preprocessing, licence, folder / _FILES[1])


def _location(name: str) -> str:
    if Path(name).is_dir() or is_hub_id(name):
        return name
    with loading(name):
        config = timm.models.get_pretrained_cfg(name) if timm.is_model(name) else None
    if config is None or not config.hf_hub_id:
        raise ModelError(f"timm has no pretrained model named {name!r}", "unknown_model")
    return str(config.hf_hub_id)
