"""Token scorers by name."""

from __future__ import annotations

from pathlib import Path

from vidsift.errors import UsageError
from vidsift.models.hub import is_hub_id
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.names import BUILT_IN, ORACLES, SHIPPED_TOKENS
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.scorers.learned import open_selector
from vidsift.tokens.scorers.motion import Motion
from vidsift.tokens.scorers.oracle import Oracle
from vidsift.tokens.scorers.random import Random


def load_scorer(name: str, backbone: Backbone, seed: int) -> TokenScorer:
    if name == "random":
        return Random(seed)
    if name == "motion":
        return Motion()
    if name == "oracle":  # under attention pooling, Grad-CAM is worse than random
        return Oracle(backbone, "grad-norm" if backbone.family == "siglip" else "grad-cam")
    if name in ORACLES:
        return Oracle(backbone, name)
    if name == "lite":
        return open_selector(str(SHIPPED_TOKENS), backbone)
    if (name and Path(name).is_dir()) or is_hub_id(name):
        return open_selector(name, backbone)
    choices = ", ".join(BUILT_IN)
    raise UsageError(f"unknown scorer {name!r}: choose {choices}, a trained folder or a hub id")
