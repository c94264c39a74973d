"""Token scorers by name."""

from __future__ import annotations

from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.names import EVS, LITE, ORACLES
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.scorers.evs import Evs
from vidsift.tokens.scorers.learned import open_selector
from vidsift.tokens.scorers.motion import Motion
from vidsift.tokens.scorers.oracle import Oracle
from vidsift.tokens.scorers.random import Random


def load_scorer(name: str, backbone: Backbone, seed: int) -> TokenScorer:
    if name == EVS:
        return Evs()
    if name == "random":
        return Random(seed)
    if name == "motion":
        return Motion()
    if name == "oracle":  # under attention pooling, Grad-CAM is worse than random
        return Oracle(backbone, "grad-norm" if backbone.family == "siglip" else "grad-cam")
    if name in ORACLES:
        return Oracle(backbone, name)
    return open_selector(str(backbone.shipped_selector) if name == LITE else name, backbone)
