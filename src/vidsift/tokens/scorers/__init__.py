"""Token scorers by name. A new one is a file with a `load` function, and a line here."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from vidsift.tokens.backbones.base import Backbone
    from vidsift.tokens.scorers.base import TokenScorer


class Entry(NamedTuple):
    module: str
    summary: str
    commands: tuple[str, ...] = ("classify", "caption")
    needs_gradients: bool = False  # so it runs on PyTorch only


TOKEN_SCORERS = {
    "lite": Entry("learned", "the best tokens by a shipped MLP, for each default model"),
    "motion": Entry("motion", "the tokens whose pixels change most"),
    "random": Entry("random", "a seeded random choice of tokens"),
    "rlt": Entry("rlt", "the first step, then the tokens that do not repeat", ("classify",)),
    "evs": Entry("evs", "the tokens that change most after the vision tower", ("caption",)),
    "oracle": Entry("oracle", "grad-cam or grad-norm, as suits the model", ("classify",), True),
    "grad-cam": Entry("oracle", "the best by Grad-CAM; it saves nothing", ("classify",), True),
    "grad-norm": Entry("oracle", "the largest gradients; it saves nothing", ("classify",), True),
    "flow": Entry("oracle", "grad-norm, carried back through attention", ("classify",), True),
}


def load_scorer(name: str, backbone: Backbone, seed: int) -> TokenScorer:
    """Any name that is not listed is a trained folder or a hub id."""
    entry = TOKEN_SCORERS.get(name, TOKEN_SCORERS["lite"])
    scorer: TokenScorer = import_module(f"{__name__}.{entry.module}").load(name, backbone, seed)
    return scorer
