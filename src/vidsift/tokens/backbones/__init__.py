"""The model families that can be pruned. A new one is a file, and a line in `BACKBONES`.

The file has the adapter, which `wrap` puts on a loaded model, and `load`, which `classify` calls.
"""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vidsift.errors import ModelError
from vidsift.models.runtimes import ONNX

if TYPE_CHECKING:
    from vidsift.tokens.backbones.pretrained import Pretrained
    from vidsift.tokens.backbones.torch_base import TorchBackbone


class BackboneEntry(NamedTuple):
    module: str
    adapter: str  # its class in that module
    model_class: str  # the class of PyTorch model that it adapts
    summary: str
    onnx_module: str | None = None  # with a `load` function for ONNX Runtime
    reads_texts: bool = False  # It has a text tower in place of classes of its own.
    names: tuple[str, ...] = ()  # of weights that are neither a folder nor on the hub


# The key is the `model_type` in a model's configuration.
BACKBONES = {
    "siglip": BackboneEntry(
        "siglip_torch",
        "TorchSiglipFrames",
        "SiglipModel",
        "SigLIP and SigLIP 2, frame by frame, with any labels",
        onnx_module="siglip_onnx",
        reads_texts=True,
    ),
    "videomae": BackboneEntry("videomae", "VideoMae", "VideoMAEForVideoClassification", "VideoMAE"),
    "vivit": BackboneEntry("vivit", "Vivit", "VivitForVideoClassification", "ViViT"),
    "swin3d": BackboneEntry(
        "swin",
        "Swin",
        "SwinTransformer3d",
        "Video Swin",
        names=("swin3d_t", "swin3d_s", "swin3d_b"),
    ),
}


def load_backbone(family: str, source: Path | str, runtime: str, device: str) -> Pretrained:
    """`source` is the model's folder, or one of the family's `names`."""
    entry = BACKBONES[family]
    module = entry.onnx_module if runtime == ONNX else entry.module
    pretrained: Pretrained = import_module(f"{__name__}.{module}").load(source, device)
    return pretrained


def adapt(model: object) -> TorchBackbone:
    by_class = {entry.model_class: entry for entry in BACKBONES.values()}
    for kind in type(model).__mro__:
        if entry := by_class.get(kind.__name__):
            adapter = getattr(import_module(f"{__name__}.{entry.module}"), entry.adapter)
            backbone: TorchBackbone = adapter(model)
            return backbone
    raise unsupported(type(model).__name__)


def unsupported(name: str) -> ModelError:
    known = ", ".join(entry.model_class for entry in BACKBONES.values())
    cause = f"tokens cannot be dropped from {name}: vidsift knows {known}"
    return ModelError(cause, "unsupported_model")
