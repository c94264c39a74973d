"""PEEK's oracle: how well each frame matches the clip's captions, by SigLIP 2."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from vidsift.cache import Cache, key_of
from vidsift.evaluation.footage import Footage
from vidsift.models.hub import fetch_transformers_model
from vidsift.models.runtimes import ONNX, TORCH, choose_runtime
from vidsift.spacing import spread
from vidsift.video.sources.digest import content_id_of_all

if TYPE_CHECKING:
    from vidsift.models.onnx.siglip import OnnxSiglip
    from vidsift.models.siglip import Siglip

_FRAMES_AT_ONCE = 128


class Teacher:
    """Embeddings are cached one by one, at half precision; the model loads on the first miss."""

    def __init__(
        self,
        name: str,
        cache: Cache,
        *,
        lower_case: bool = True,
        max_captions: int | None = None,
        device: str = "auto",
        runtime: str = TORCH,
    ) -> None:
        self.runtime = choose_runtime(runtime, name, device, "the teacher")
        self._folder = fetch_transformers_model(name)
        self._cache, self._device = cache, device
        self._lower_case, self._max_captions = lower_case, max_captions
        files = [*self._folder.glob("*.safetensors"), *self._folder.glob("*.json")]
        self.digest = content_id_of_all(files)
        if self.runtime == ONNX:  # Its 8-bit embeddings differ slightly from PyTorch's.
            self.digest = key_of(self.digest, ONNX)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_model"}

    @cached_property
    def _model(self) -> Siglip | OnnxSiglip:
        if self.runtime == ONNX:
            from vidsift.models.onnx.siglip import OnnxSiglip

            return OnnxSiglip(self._folder)
        from vidsift.models.siglip import Siglip

        return Siglip(self._folder, self._device)

    def scores(self, footage: Footage, times: Sequence[float]) -> NDArray[np.float32]:
        """Return each frame's cosine to the captions, averaged over them."""
        texts = self.text_embeddings(self._texts(footage.clip.captions))
        return np.asarray(self.frame_embeddings(footage, times) @ texts.mean(axis=0))

    def frame_embeddings(self, footage: Footage, times: Sequence[float]) -> NDArray[np.float32]:
        keys = {time: key_of("teacher frame", self.digest, footage.digest, time) for time in times}
        missing = sorted(time for time, key in keys.items() if key not in self._cache)
        for first in range(0, len(missing), _FRAMES_AT_ONCE):
            some = missing[first : first + _FRAMES_AT_ONCE]
            self._store([keys[time] for time in some], self._embed_frames(footage, some))
        return self._load([keys[time] for time in times])

    def _embed_frames(self, footage: Footage, times: Sequence[float]) -> NDArray[np.float32]:
        if self.runtime == ONNX:
            onnx = cast("OnnxSiglip", self._model)
            pixels = footage.video.map_again(times, lambda picture: onnx.prepare(picture.image()))
            return onnx.embed_pixels(pixels)
        torch = cast("Siglip", self._model)
        return torch.embed_prepared(footage.video.map_again(times, torch.prepare))

    def _texts(self, captions: Sequence[str]) -> list[str]:
        # Spread out, as lists often keep alike captions together.
        some = spread(captions, self._max_captions or len(captions))
        return [text.lower() for text in some] if self._lower_case else some

    def text_embeddings(self, texts: list[str]) -> NDArray[np.float32]:
        keys = {text: key_of("teacher text", self.digest, text) for text in texts}
        if missing := [text for text, key in keys.items() if key not in self._cache]:
            self._store([keys[text] for text in missing], self._model.embed_texts(missing))
        return self._load([keys[text] for text in texts])

    def _store(self, keys: list[str], embeddings: NDArray[np.float32]) -> None:
        self._cache.put(dict(zip(keys, embeddings.astype(np.float16), strict=True)))

    def _load(self, keys: list[str]) -> NDArray[np.float32]:
        return np.stack([self._cache[key] for key in keys]).astype(np.float32)
