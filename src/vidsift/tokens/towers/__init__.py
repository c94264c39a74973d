"""The vision towers of image-text models. A new family is a file, and a line in `_ADAPTERS`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vidsift.errors import ModelError

if TYPE_CHECKING:
    from vidsift.tokens.towers.torch_base import TorchTower

_ADAPTERS = {
    "smolvlm": ("smolvlm", "SmolVlm"),
    "idefics3": ("smolvlm", "SmolVlm"),
    "qwen2_5_vl": ("qwen", "Qwen25"),
    "qwen3_5": ("qwen", "Qwen35"),
}
TOWER_FAMILIES = tuple(_ADAPTERS)


def require_tower(name: str, family: str) -> None:
    if family not in _ADAPTERS:
        raise ModelError(
            f"--keep cannot drop tokens from {name}, a {family} model: "
            "vidsift knows SmolVLM, Qwen2.5-VL and Qwen3.5",
            "unsupported_model",
        )


def adapt_tower(model: Any) -> TorchTower:
    module, name = _ADAPTERS[model.config.model_type]
    tower: TorchTower = getattr(import_module(f"{__name__}.{module}"), name)(model)
    return tower
