"""Find a classifier's files by its name, without importing PyTorch."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from vidsift.models.hub import fetch_classifier, fetch_transformers_model, fingerprint, read_config
from vidsift.tokens.backbones import unsupported

SWIN_NAMES = ("swin3d_t", "swin3d_s", "swin3d_b")
_FAMILIES = ("siglip", "videomae", "vivit", "swin3d")


class ModelFiles(NamedTuple):
    name: str
    family: str
    folder: Path | None  # None for torchvision's own weights
    config: dict[str, Any]

    @property
    def identity(self) -> str:
        return fingerprint(self.folder) if self.folder else self.name

    @property
    def corrections(self) -> list[str]:
        """What a release got wrong for this model. A result stored without them is made again.

        They are no part of `identity`, since a folder with another identity is refused.
        """
        return ["centred-once"] * (self.family == "vivit")


def find_model_files(name: str) -> ModelFiles:
    if name in SWIN_NAMES and not Path(name).is_dir():
        return ModelFiles(name, "swin3d", None, {})
    config = read_config(name)
    if (family := config["model_type"]) not in _FAMILIES:
        raise unsupported(f"a {family} model")
    if family == "siglip":
        return ModelFiles(name, family, fetch_transformers_model(name), config)
    return ModelFiles(name, family, fetch_classifier(name), config)
