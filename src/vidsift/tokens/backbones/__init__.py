"""One small adapter for each model family. A new one is a file, and a line in `_ADAPTERS`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from vidsift.errors import ModelError

if TYPE_CHECKING:
    from vidsift.tokens.backbones.torch_base import TorchBackbone

_ADAPTERS = {
    "SiglipModel": ("siglip_torch", "TorchSiglipFrames"),
    "VideoMAEForVideoClassification": ("videomae", "VideoMae"),
    "VivitForVideoClassification": ("vivit", "Vivit"),
    "SwinTransformer3d": ("swin", "Swin"),
}


def adapt(model: object) -> TorchBackbone:
    for kind in type(model).__mro__:
        if kind.__name__ in _ADAPTERS:
            module, name = _ADAPTERS[kind.__name__]
            backbone: TorchBackbone = getattr(import_module(f"{__name__}.{module}"), name)(model)
            return backbone
    raise unsupported(type(model).__name__)


def unsupported(name: str) -> ModelError:
    cause = f"tokens cannot be dropped from {name}: vidsift knows {', '.join(_ADAPTERS)}"
    return ModelError(cause, "unsupported_model")
