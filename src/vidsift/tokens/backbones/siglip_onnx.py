"""SigLIP's vision tower on ONNX Runtime, in 8 bits."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from vidsift.models.onnx.siglip import OnnxSiglip
from vidsift.tokens.arrays import Floats
from vidsift.tokens.backbones.pretrained import Pretrained, TextTower
from vidsift.tokens.backbones.siglip import FRAMES, SiglipFrames
from vidsift.tokens.cost import charge
from vidsift.tokens.sequence import Tokens


class OnnxSiglipFrames(SiglipFrames):
    """It charges the products of the published model, so that both runtimes count alike."""

    def __init__(self, model: OnnxSiglip) -> None:
        self.model, self.depth, self.cell = model, model.depth, (1, model.patch, model.patch)

    @property
    def signature(self) -> list[float]:
        return self.model.signature

    def loading_meanwhile(self) -> AbstractContextManager[None]:
        return self.model.loading_vision()

    def embed(self, pixels: Floats) -> Tokens:
        grid = self.grid_of(pixels)
        values = self.model.embed_patches(pixels.reshape(-1, *pixels.shape[2:]))
        charge(values.size * 3 * self.model.patch**2)
        return Tokens.whole(values.reshape(len(pixels), grid.size, -1), grid, pixels)

    def position_table(self) -> Floats:
        return self.model.position_table

    def run_frames(self, frames: Sequence[Floats], first: int, stop: int) -> Sequence[Floats]:
        width, mlp_width = self.model.width, self.model.mlp_width
        for values in frames:
            charge((stop - first) * values.size * (4 * width + 2 * mlp_width + 2 * len(values)))
        return self.model.run_blocks(frames, first, stop)

    def pool_frames(self, frames: Sequence[Floats]) -> Floats:
        width, mlp_width = self.model.width, self.model.mlp_width
        for values in frames:
            charge(2 * values.size * (width + 1) + 2 * width * (width + mlp_width))
        return self.model.pool(frames)


def load(folder: Path, device: str) -> Pretrained:
    model = OnnxSiglip(folder)

    def embed_labels(texts: Sequence[str]) -> Floats:
        """The labels are read once, so the text tower's memory is given back."""
        try:
            with model.loading_vision():
                return model.embed_texts(texts)
        finally:
            model.unload_text()

    return Pretrained(
        OnnxSiglipFrames(model),
        model.prepare,
        (model.side, model.side),
        FRAMES,
        takes_crops=False,
        text_tower=TextTower(embed_labels, model.width, model.logit_scale),
        conversion=model.identity,
    )
