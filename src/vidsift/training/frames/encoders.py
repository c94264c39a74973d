"""The frozen encoder under a scorer: the shipped one, the shipped one built anew, or timm's."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from vidsift.cache import Cache, key_of
from vidsift.datasets.records import Dataset
from vidsift.errors import DatasetError, VideoError
from vidsift.evaluation.footage import Footage
from vidsift.models.encoder import Preprocessing
from vidsift.models.onnx_model import OnnxModel
from vidsift.models.selector_folder import ENCODER, shipped_folder
from vidsift.models.timm_encoder import load_timm_encoder
from vidsift.models.torch_runtime import numpy_call, torch_device
from vidsift.system import core_count
from vidsift.training.export import quantised, to_onnx
from vidsift.training.frames.recipe import REBUILT_ENCODER, SHIPPED_ENCODER, Recipe
from vidsift.video.digest import digest as file_digest

_RESNET, _RESNET_SIDE = "resnet18.a1_in1k", 176
_CALIBRATION_FRAMES = 64
_BATCH = 32


@dataclass(frozen=True)
class FrozenEncoder:
    name: str
    licence: str
    preprocessing: Preprocessing
    onnx: bytes
    digest: str
    run: Callable[[NDArray[np.float32]], NDArray[np.float32]]

    def embed(self, crops: list[NDArray[np.uint8]]) -> NDArray[np.float32]:
        batches = (np.stack(crops[i : i + _BATCH]) for i in range(0, len(crops), _BATCH))
        return np.concatenate([self.run(self.preprocessing.normalise(batch)) for batch in batches])


def load_encoder(recipe: Recipe, dataset: Dataset, cache: Cache, device: str) -> FrozenEncoder:
    if recipe.encoder == SHIPPED_ENCODER:
        folder = shipped_folder()
        exported = (folder.path / ENCODER).read_bytes()
        return _from_onnx(
            folder.encoder_name, folder.encoder_licence, folder.preprocessing, exported
        )
    if recipe.encoder == REBUILT_ENCODER:
        return _build_shipped(dataset, cache)

    encoder = load_timm_encoder(recipe.encoder, recipe.encoder_size)
    preprocessing = encoder.preprocessing
    exported = to_onnx(encoder.model, [_noise(preprocessing)])
    run = _ByTorch(recipe.encoder, recipe.encoder_size, device)
    digest = key_of(file_digest(cache, encoder.weights), asdict(preprocessing))
    return FrozenEncoder(recipe.encoder, encoder.licence, preprocessing, exported, digest, run)


class _PooledStages(torch.nn.Module):
    """The mean activations of a ResNet's last two stages. Their root evens out the channels."""

    def __init__(self, resnet: Any) -> None:
        super().__init__()
        self.resnet = resnet

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        stages = self.resnet.forward_intermediates(pixels, indices=2, intermediates_only=True)
        roots = (stage.mean(dim=(2, 3)).sqrt() for stage in stages)
        return torch.cat([torch.nn.functional.normalize(root, dim=1) for root in roots], dim=1)


def _build_shipped(dataset: Dataset, cache: Cache) -> FrozenEncoder:
    resnet = load_timm_encoder(_RESNET, _RESNET_SIDE)
    preprocessing, examples = resnet.preprocessing, []
    for clip in dataset.clips[:: max(1, len(dataset.clips) // _CALIBRATION_FRAMES)]:
        # The main pass reports a video that cannot be read.
        with suppress(VideoError), Footage(clip, cache) as footage:
            examples += footage.video.map_again(footage.grid_times(1), preprocessing)
    if not examples:
        raise DatasetError(f"{dataset.path}: no video gave a frame to calibrate the encoder on")
    exported = quantised(to_onnx(_PooledStages(resnet.model), examples[:2]), examples)
    return _from_onnx(f"{_RESNET}, 8-bit", resnet.licence, preprocessing, exported)


def _from_onnx(
    name: str, licence: str, preprocessing: Preprocessing, exported: bytes
) -> FrozenEncoder:
    digest = key_of(hashlib.sha256(exported).hexdigest(), asdict(preprocessing))
    return FrozenEncoder(name, licence, preprocessing, exported, digest, _ByOnnx(exported))


@dataclass(frozen=True)
class _ByOnnx:
    exported: bytes

    @cached_property
    def _model(self) -> OnnxModel:
        return OnnxModel(self.exported)

    def __call__(self, pixels: NDArray[np.float32]) -> NDArray[np.float32]:
        with ThreadPoolExecutor(core_count()) as threads:
            return np.concatenate(list(threads.map(self._model.run, pixels[:, None])))


@dataclass(frozen=True)
class _ByTorch:
    name: str
    size: int | None
    device: str

    @cached_property
    def _model(self) -> torch.nn.Module:
        return load_timm_encoder(self.name, self.size).model.to(torch_device(self.device))

    def __call__(self, pixels: NDArray[np.float32]) -> NDArray[np.float32]:
        return numpy_call(self._model)(pixels)


def _noise(preprocessing: Preprocessing) -> NDArray[np.float32]:
    shape = 1, preprocessing.height, preprocessing.width, 3
    return preprocessing.normalise(
        np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    )
