"""SigLIP on a share of a frame's tokens, for a quicker search."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.frames.embedder import Embedder
from vidsift.models.runtimes import ONNX
from vidsift.tokens.arrays import as_numpy
from vidsift.tokens.names import RESIZE, check_share


class PrunedEmbedder(Embedder):
    """By default it keeps every token: docs/results/search.md has what fewer lose."""

    def __init__(
        self,
        name: str | None = None,
        runtime: str = "auto",
        device: str = "auto",
        keep: float | None = None,
        scorer: str = RESIZE,
    ) -> None:
        super().__init__(name, runtime, device)
        self.keep, self._scorer = check_share("keep", 1.0 if keep is None else keep), scorer

    def __reduce__(self) -> tuple[Callable[[], Embedder], tuple[()]]:
        given = self.name, self.runtime, self._device, self.keep, self._scorer
        return partial(PrunedEmbedder, *given), ()

    def images(self, images: Sequence[Image.Image]) -> NDArray[np.float32]:
        if self.keep == 1:
            return super().images(images)
        rows = as_numpy(self._embed(images))
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)

    def key(self, *parts: object) -> str:
        return super().key(*parts, *([] if self.keep == 1 else [self._scorer, self.keep]))

    @cached_property
    def _embed(self) -> Callable[[Sequence[Image.Image]], Any]:
        """To the pruner, each picture is a clip of one frame."""
        from vidsift.tokens.pruner import Pruner

        model: Any = self.model
        if self.runtime == ONNX:
            from vidsift.tokens.backbones.siglip_onnx import OnnxSiglipFrames

            pruner = Pruner(OnnxSiglipFrames(model), self._scorer)
            return lambda images: pruner(
                np.stack([*map(model.prepare, images)])[:, None], self.keep
            )

        import torch

        from vidsift.tokens.backbones.siglip_torch import TorchSiglipFrames

        pruner = Pruner(TorchSiglipFrames(model.model), self._scorer)

        @torch.inference_mode()
        def embed(images: Sequence[Image.Image]) -> Any:
            pixels = model.image_processor(images=list(images), return_tensors="pt")["pixel_values"]
            return pruner(pixels[:, None].to(model.model.device), self.keep)

        return embed
