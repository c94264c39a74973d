"""Find a classifier's files by its name, without importing PyTorch."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

from vidsift.errors import ModelError, first_line
from vidsift.models.hub import TRANSFORMERS_FILES, fetch, fetch_transformers_model, fingerprint
from vidsift.tokens.backbones import unsupported

SWIN_NAMES = ("swin3d_t", "swin3d_s", "swin3d_b")
_FAMILIES = ("siglip", "videomae", "vivit", "swin3d")


class Located(NamedTuple):
    name: str
    family: str
    folder: Path | None  # None for torchvision's own weights
    config: dict[str, Any]

    @property
    def identity(self) -> str:
        return fingerprint(self.folder) if self.folder else self.name


def locate(name: str) -> Located:
    if name in SWIN_NAMES and not Path(name).is_dir():
        return Located(name, "swin3d", None, {})
    # The configuration comes first, so that no weights are downloaded only to be refused.
    path = fetch(name, ["config.json"], required=["config.json"]) / "config.json"
    try:
        config = json.loads(path.read_bytes())
        family = config["model_type"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path} names no model_type: {first_line(error)}") from None
    if family not in _FAMILIES:
        raise unsupported(f"a {family} model")
    if family == "siglip":
        return Located(name, family, fetch_transformers_model(name), config)
    return Located(
        name, family, fetch(name, TRANSFORMERS_FILES, required=["*.safetensors"]), config
    )
