"""Token scorers by name. A new one is a file with a `load` function, and a line here."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from vidsift.tokens.backbones.base import Backbone
    from vidsift.tokens.scorers.base import TokenScorer


class ScorerEntry(NamedTuple):
    module: str
    summary: str
    commands: tuple[str, ...] = ("classify", "caption")
    needs_gradients: bool = False  # so it runs on PyTorch only


TOKEN_SCORERS = {
    "lite": ScorerEntry(
        "learned", "the best tokens by the network that ships for SigLIP", ("classify",)
    ),
    "motion": ScorerEntry("motion", "the tokens whose pixels change most"),
    "random": ScorerEntry("random", "a seeded random choice of tokens"),
    "rlt": ScorerEntry("rlt", "the first step, then the tokens that do not repeat", ("classify",)),
    "evs": ScorerEntry("evs", "the tokens that change most after the vision tower", ("caption",)),
    "oracle": ScorerEntry(
        "oracle", "grad-cam or grad-norm, as suits the model", ("classify",), True
    ),
    "grad-cam": ScorerEntry(
        "oracle", "the best by Grad-CAM; it saves nothing", ("classify",), True
    ),
    "grad-norm": ScorerEntry(
        "oracle", "the largest gradients; it saves nothing", ("classify",), True
    ),
    "flow": ScorerEntry("oracle", "grad-norm, carried back through attention", ("classify",), True),
}


def load_scorer(name: str, backbone: Backbone, seed: int) -> TokenScorer:
    """Any name that is not listed is a trained folder or a hub id."""
    entry = TOKEN_SCORERS.get(name, TOKEN_SCORERS["lite"])
    scorer: TokenScorer = import_module(f"{__name__}.{entry.module}").load(name, backbone, seed)
    return scorer
