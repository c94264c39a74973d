"""A selector that `vidsift train tokens` wrote. docs/formats.md describes its folder."""

from __future__ import annotations

from torch import Tensor

from vidsift.models.hub import fetch
from vidsift.models.torch_runtime import load_weights
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.manifest import check_backbone, reading_manifest
from vidsift.training.tokens.networks import TokenNetwork
from vidsift.tokens.oracle import Objective
from vidsift.tokens.repeats import novelty
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens

FORMAT = "vidsift-token-selector"
MANIFEST, WEIGHTS = "selector.json", "scorer.safetensors"


class Learned(TokenScorer):
    def __init__(
        self, backbone: Backbone, network: TokenNetwork, block: int, identity: str
    ) -> None:
        self._backbone, self._network = backbone, network.eval()
        self.block, self.identity = block, identity

    def score(self, tokens: Tokens, block: int, objective: Objective) -> Tensor:
        features = self._backbone.features(tokens).detach()
        scores: Tensor = self._network.to(features.device)(features, tokens.layout)
        # The oracle values both copies of a repeat alike, but a prompt needs only one of them.
        return scores.sigmoid() * novelty(tokens) if self._backbone.feeds_a_prompt else scores


def open_selector(name: str, backbone: Backbone) -> Learned:
    """`name` is a path or a hub id."""
    folder = fetch(name, (MANIFEST, WEIGHTS), required=(MANIFEST, WEIGHTS))
    with reading_manifest(folder / MANIFEST, FORMAT) as manifest:
        check_backbone(manifest["backbone"], backbone, "the selector")
        scorer = manifest["scorer"]
        network = TokenNetwork(scorer["architecture"], int(scorer["width"]))
        block, identity = int(scorer["block"]), str(manifest["fingerprint"])
    load_weights(network, folder / WEIGHTS)
    return Learned(backbone, network.requires_grad_(False), block, identity)
