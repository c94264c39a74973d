"""A model that puts pictures and texts in one space, on either runtime."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.models.hub import fetch_transformers_model, fingerprint
from vidsift.models.runtimes import ONNX


class TextImageModel(Protocol):
    """Embeddings have unit length. Threads may share a model."""

    logit_scale: float  # times a cosine, plus `logit_bias`, is the logit that a text fits a picture
    logit_bias: float

    def loading_vision(self) -> AbstractContextManager[None]:
        """Return a context beside which the vision tower loads, if it has not yet."""

    def embed_images(self, images: Sequence[Image.Image]) -> NDArray[np.float32]: ...

    def embed_texts(self, texts: Sequence[str]) -> NDArray[np.float32]: ...


def open_text_image_model(name: str, runtime: str, device: str) -> TextImageModel:
    """`runtime` comes from `choose_runtime`. The last model stays loaded, for the next text."""
    folder = fetch_transformers_model(name)
    return _load(folder, fingerprint(folder), runtime, device)


@lru_cache(maxsize=1)
def _load(folder: Path, _state: str, runtime: str, device: str) -> TextImageModel:
    if runtime == ONNX:
        from vidsift.models.onnx.siglip import OnnxSiglip

        return OnnxSiglip(folder)
    from vidsift.models.siglip import Siglip

    return Siglip(folder, device)
