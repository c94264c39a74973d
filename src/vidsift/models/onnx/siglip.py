"""SigLIP 2, which puts pictures and texts in one space."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from vidsift.errors import UsageError
from vidsift.models.onnx import Floats, Integers
from vidsift.models.onnx.patches import PatchEmbedding
from vidsift.models.onnx.pictures import prepared
from vidsift.models.onnx.published import Published
from vidsift.models.onnx.session import Session
from vidsift.models.onnx.store import Converted
from vidsift.system import core_count

_USUAL_MLP_WIDTH = 3072  # A configuration leaves it out if it has this value.
_SIDE_BY_SIDE = 4  # Frames that run at once. One frame's products are too small to share out well.


class OnnxSiglip:
    """Each part loads when it is first used. Any number of threads may call it."""

    def __init__(self, folder: Path) -> None:
        self._converted = converted = Converted(folder, "siglip")
        self._settings = settings = converted.settings
        self.identity = f"onnx-{converted.identity}"
        self.signature: list[float] = settings["signature"]
        self.depth: int = settings["depth"]
        self.width: int = settings["width"]
        vision = Published(folder).settings("config.json").get("vision_config", {})
        self.mlp_width: int = vision.get("intermediate_size", _USUAL_MLP_WIDTH)
        self.patch: int = settings["patch"]  # a patch's side in pixels
        # A whole picture's. The publisher may resize to 384 though 27 patches cover only 378.
        self.side: int = vision.get("image_size", settings["side"])
        self.logit_scale: float = settings["logit_scale"]  # the factor, not its logarithm
        self.logit_bias: float = settings["logit_bias"]
        self._callers = min(_SIDE_BY_SIDE, core_count())
        threads = core_count() - self._callers + 1  # each caller works too
        self._patches = PatchEmbedding(converted, "vision_model", threads)
        self._blocks, self._text = (Session(converted, n, threads) for n in ("blocks", "text"))
        self._head = Session(converted, "head", 1)
        self._has_vision = False

    @contextmanager
    def loading_vision(self) -> Iterator[None]:
        """Load the vision tower while the block decodes a video or reads texts.

        A failure is raised where the tower is first used.
        """
        if self._has_vision:
            yield
            return
        with ThreadPoolExecutor(2) as pool:
            pool.submit(self._blocks.load)
            pool.submit(self._head.load)
            yield
        self._has_vision = True

    @property
    def position_table(self) -> Floats:
        return self._patches.positions

    def unload_text(self) -> None:
        self._text.unload()

    def prepare(self, image: Image.Image) -> Floats:
        """Return (3, side, side) pixels."""
        return prepared(image, self.side, self._settings["pixels"])

    def embed_patches(self, pixels: Floats) -> Floats:
        """From (pictures, 3, height, width), of any size, to (pictures, tokens, width)."""
        return self._patches(pixels).reshape(len(pixels), -1, self.width)

    def run_blocks(
        self, frames: Sequence[Floats] | Floats, first: int = 0, stop: int | None = None
    ) -> list[Floats]:
        """Run the blocks from `first` up to `stop` on each frame's (tokens, width) values."""
        return self._each(lambda values: self._run(values, first, stop), frames)

    def pool(self, frames: Sequence[Floats] | Floats) -> Floats:
        """From each frame's values after the last block to (frames, width) at unit length."""
        return _unit([self._head.run(values=values) for values in frames], self.width)

    def embed_pixels(self, pixels: Sequence[Floats] | Floats) -> Floats:
        """Return (pictures, width) at unit length, for pictures as `prepare` returns them."""

        def embed(picture: Floats) -> Floats:
            return self._head.run(values=self._run(self.embed_patches(picture[None])[0], 0, None))

        return _unit(self._each(embed, pixels), self.width)

    def embed_images(self, images: Sequence[Image.Image]) -> Floats:
        return self.embed_pixels([self.prepare(image) for image in images])

    def tokenize(self, texts: Sequence[str]) -> Integers:
        """A text's vector is read at the last position, so the padding is part of the input."""
        from vidsift.models.onnx.vocabulary import tokenize

        settings = self._settings
        try:
            return tokenize(self._vocabulary, texts, settings["text_tokens"], settings["pad"])
        except UnicodeError:
            raise UsageError("a text holds bytes that are not valid Unicode") from None

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """Return (texts, width) at unit length."""
        published = Published(self._converted.source)

        def embed(ids: Integers) -> Floats:
            words = published.rows("text_model.embeddings.token_embedding.weight", ids)
            return self._text.run(words=words)

        return _unit(self._each(embed, list(self.tokenize(texts))), self.width)

    @cached_property
    def _vocabulary(self) -> Path:
        return self._converted.file("vocabulary.sqlite")

    def _run(self, values: Floats, first: int, stop: int | None) -> Floats:
        stop = self.depth if stop is None else stop
        if not 0 <= first <= stop <= self.depth:
            raise UsageError(f"cannot run blocks {first} to {stop} of {self.depth}")
        if first == stop or not len(values):
            return values
        blocks = np.arange(self.depth)
        return self._blocks.run(values=values, runs=(first <= blocks) & (blocks < stop))

    def _each(
        self, work: Callable[..., Floats], items: Sequence[Floats | Integers] | Floats
    ) -> list[Floats]:
        if self._callers == 1 or len(items) < 2:
            return [work(item) for item in items]
        with ThreadPoolExecutor(self._callers) as pool:
            return list(pool.map(work, items))


def _unit(parts: list[Floats], width: int) -> Floats:
    rows = np.concatenate(parts) if parts else np.empty((0, width), np.float32)
    scaled: Floats = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
    return scaled
