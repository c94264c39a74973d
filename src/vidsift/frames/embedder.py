"""SigLIP 2 for searching: which weights and runtime it is, and a cache of what it has seen."""

from __future__ import annotations

import hashlib
import math
import os
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.cache import key_of, recall, remember
from vidsift.errors import ModelError, first_line
from vidsift.models import SIGLIP_BASE
from vidsift.models.hub import fetch_transformers_model
from vidsift.models.runtimes import choose_runtime
from vidsift.models.text_image import TextImageModel, open_text_image_model
from vidsift.system import check_device

_SAMPLED_BLOCKS, _BLOCK_BYTES = 512, 256


class Embedder:
    """Nothing is downloaded or loaded until it is needed. Embeddings have unit length."""

    def __init__(
        self, name: str | None = None, runtime: str = "auto", device: str = "auto"
    ) -> None:
        check_device(device)
        self.name, self._device = name or SIGLIP_BASE, device
        self.runtime = choose_runtime(runtime, self.name, device, "a query")

    def __reduce__(self) -> tuple[Callable[[], Embedder], tuple[()]]:
        """Another process loads the weights itself."""
        return partial(Embedder, self.name, self.runtime, self._device), ()

    @cached_property
    def model(self) -> TextImageModel:
        return open_text_image_model(self.name, self.runtime, self._device)

    @cached_property
    def weights(self) -> str:
        """A digest that tells two revisions apart, and is the same for a copy on any machine."""
        return _sampled_digest(fetch_transformers_model(self.name))

    @property
    def lasting_name(self) -> str:
        """The name that leads to the model from any working folder."""
        return os.path.abspath(self.name) if os.path.isdir(self.name) else self.name

    def text(self, text: str) -> NDArray[np.float32]:
        return np.asarray(self.model.embed_texts([text.lower()])[0])  # it learnt from lower case

    def images(self, images: Sequence[Image.Image]) -> NDArray[np.float32]:
        return self.model.embed_images(images)

    def cached_images(self, images: Sequence[Image.Image]) -> NDArray[np.float32]:
        """Like `images`. The pixels are the key, so it does not matter where they came from."""
        keys = [self.key(each.size, hashlib.sha256(each.tobytes()).hexdigest()) for each in images]
        known = recall(keys)
        if new := {key: each for key, each in zip(keys, images, strict=True) if key not in known}:
            computed = dict(zip(new, self.images(list(new.values())), strict=True))
            remember(computed)
            known |= computed
        return np.stack([known[key] for key in keys])

    def key(self, *parts: object) -> str:
        """Return the cache's key for something that this model has computed."""
        return key_of("search", self.weights, self.runtime, *parts)

    def probability(self, score: float) -> float:
        """Return the model's own belief that a text fits a picture, from their cosine."""
        return (1 + math.tanh((self.model.logit_scale * score + self.model.logit_bias) / 2)) / 2


def _sampled_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    try:
        for path in sorted(folder.glob("*.safetensors")):
            size = path.stat().st_size
            with path.open("rb", buffering=0) as file:
                for block in range(_SAMPLED_BLOCKS):
                    file.seek(block * size // _SAMPLED_BLOCKS)
                    digest.update(file.read(_BLOCK_BYTES))
    except OSError as error:
        raise ModelError(f"cannot read {folder}: {first_line(error)}") from None
    return digest.hexdigest()[:16]
