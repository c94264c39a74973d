"""The frozen encoder under a scorer: the shipped one, the shipped one built anew, or timm's."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from vidsift.cache import key_of
from vidsift.models.encoder import Preprocessing
from vidsift.models.onnx_model import OnnxModel
from vidsift.models.selector_folder import ENCODER, shipped_folder
from vidsift.models.timm_encoder import load_timm_encoder
from vidsift.models.torch_runtime import numpy_call, torch_device
from vidsift.system import core_count
from vidsift.training.export import to_onnx
from vidsift.training.frames.recipe import REBUILT_ENCODER, SHIPPED_ENCODER, Recipe
from vidsift.video.sources.digest import content_id

_MOBILENET, _MOBILENET_SIDE = "mobilenetv4_conv_small.e2400_r224_in1k", 128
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


def load_encoder(recipe: Recipe, device: str) -> FrozenEncoder:
    if recipe.encoder == SHIPPED_ENCODER:
        folder = shipped_folder()
        exported = (folder.path / ENCODER).read_bytes()
        return _from_onnx(
            folder.encoder_name, folder.encoder_licence, folder.preprocessing, exported
        )
    if recipe.encoder == REBUILT_ENCODER:
        return _build_shipped()

    encoder = load_timm_encoder(recipe.encoder, recipe.encoder_size)
    preprocessing = encoder.preprocessing
    exported = to_onnx(encoder.model, [_noise(preprocessing)])
    run = _ByTorch(recipe.encoder, recipe.encoder_size, device)
    digest = key_of(content_id(encoder.weights), asdict(preprocessing))
    return FrozenEncoder(recipe.encoder, encoder.licence, preprocessing, exported, digest, run)


class _PooledStages(torch.nn.Module):
    """MobileNetV4's mean activations at two depths: textures and parts, then objects.

    Both are taken after a ReLU, so that their root exists, which evens out the channels. The head
    is left out: it holds half of the weights.
    """

    def __init__(self, mobilenet: Any) -> None:
        super().__init__()
        blocks, block = mobilenet.blocks, mobilenet.blocks[3][0]
        # The cut lies inside a block that has no skip connection, where it is widest.
        self.early = torch.nn.Sequential(
            mobilenet.conv_stem, mobilenet.bn1, *blocks[:3], block.dw_start, block.pw_exp
        )
        self.late = torch.nn.Sequential(block.dw_mid, block.pw_proj, *blocks[3][1:], *blocks[4:])

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        early = self.early(pixels)
        roots = (each.mean(dim=(2, 3)).sqrt() for each in (early, self.late(early)))
        return torch.cat([torch.nn.functional.normalize(root, dim=1) for root in roots], dim=1)


def _build_shipped() -> FrozenEncoder:
    mobilenet = load_timm_encoder(_MOBILENET, _MOBILENET_SIDE)
    exported = to_onnx(_PooledStages(mobilenet.model), [_noise(mobilenet.preprocessing)])
    return _from_onnx(_MOBILENET, mobilenet.licence, mobilenet.preprocessing, exported)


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
