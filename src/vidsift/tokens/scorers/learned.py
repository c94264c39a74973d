"""A scorer that `vidsift train tokens` wrote. docs/formats.md describes its folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from vidsift.errors import ModelError, first_line
from vidsift.models import SHIPPED_TOKENS
from vidsift.models.hub import fetch
from vidsift.tokens.aids import Aids
from vidsift.tokens.arrays import Array, Floats, Objective, as_float32, as_numpy, like
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.manifest import check_backbone, reading_manifest
from vidsift.tokens.network import token_logits, weight_shapes
from vidsift.tokens.repeats import novelty
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens

FORMAT = "vidsift-token-selector"
MANIFEST, WEIGHTS = "selector.json", "scorer.safetensors"


class Learned(TokenScorer):
    """Its network runs where the backbone's values are, so that none has to leave a GPU."""

    def __init__(
        self,
        backbone: Backbone,
        weights: Mapping[str, Array],
        block: int,
        identity: str,
        aids: Aids | None = None,
    ) -> None:
        self.aids = aids
        self._backbone, self.block, self.identity = backbone, block, identity
        self._weights = {name: as_numpy(values) for name, values in weights.items()}
        self._by_device: dict[object, dict[str, Array]] = {}

    def score(self, tokens: Tokens, block: int, objective: Objective) -> Floats:
        features = as_float32(self._backbone.features(tokens))
        if features.device not in self._by_device:
            weights = {name: like(values, features) for name, values in self._weights.items()}
            self._by_device[features.device] = weights
        logits = as_numpy(token_logits(self._by_device[features.device], features, tokens.layout))
        if not self._backbone.feeds_a_prompt:
            return logits
        # The oracle values both copies of a repeat alike, but a prompt needs only one of them.
        scores: Floats = np.exp(-np.logaddexp(0, -logits)) * novelty(tokens)
        return scores


def load(name: str, backbone: Backbone, seed: int) -> Learned:
    """`name` is `lite`, a path or a hub id."""
    source = str(SHIPPED_TOKENS) if name == "lite" else name
    folder = fetch(source, (MANIFEST, WEIGHTS), required=(MANIFEST, WEIGHTS))
    with reading_manifest(folder / MANIFEST, FORMAT) as manifest:
        check_backbone(manifest["backbone"], backbone, "the scorer")
        scorer = manifest["scorer"]
        shapes = weight_shapes(scorer["architecture"], int(scorer["width"]))
        block, identity = int(scorer["block"]), str(manifest["fingerprint"])
        aids = Aids.stored_in(scorer)
    return Learned(backbone, _read_weights(folder / WEIGHTS, shapes), block, identity, aids)


def _read_weights(path: Path, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Floats]:
    """Extra tensors in the file are allowed; missing or misshapen ones are not."""
    try:
        stored = load_file(path)
    except (OSError, TypeError, SafetensorError) as error:
        raise ModelError(f"cannot load {path}: {first_line(error)}") from None
    for name, shape in shapes.items():
        if name not in stored:
            raise ModelError(f"{path} lacks the weight {name}")
        if stored[name].shape != shape:
            both = f"{list(stored[name].shape)}, not {list(shape)}"
            raise ModelError(f"{path}: the weight {name} has the shape {both}")
    return {name: stored[name] for name in shapes}
