"""SigLIP 2, which puts pictures and texts in one space. PEEK's teacher."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from vidsift.errors import ModelError
from vidsift.models.pretrained import load_pretrained, load_processor, model_type
from vidsift.models.torch_runtime import torch_device
from vidsift.video.pictures.picture import Picture

_TEXT_TOKENS = 64
_BATCH = {"cpu": 4, "cuda": 64, "mps": 16}  # on a CPU, small batches stay in its cache


class Siglip:
    """Embeddings come at unit length, so a dot product is the teacher's score."""

    def __init__(self, folder: Path, device: str = "auto") -> None:
        self._device = torch_device(device)
        self._running = threading.Lock()
        if (kind := model_type(folder)) not in ("siglip", "siglip2"):
            raise ModelError(f"{folder} holds a {kind} model, not SigLIP")
        self.model = load_pretrained(transformers.AutoModel, folder, self._device)
        self.image_processor = load_processor(transformers.AutoImageProcessor, folder)
        self.logit_scale: float = self.model.logit_scale.exp().item()
        self.logit_bias: float = self.model.logit_bias.item()
        self._folder = folder

    @cached_property
    def _tokenizer(self) -> Any:
        """It takes seconds to load, and cached texts need none."""
        return load_processor(transformers.AutoTokenizer, self._folder)

    def loading_vision(self) -> AbstractContextManager[None]:
        return nullcontext()  # On PyTorch, both towers load at the start.

    def prepare(self, picture: Picture) -> dict[str, torch.Tensor]:
        """Shrink a picture to the model's input, so that many can wait in memory."""
        return dict(self.image_processor(images=[picture.image()], return_tensors="pt"))

    def embed_prepared(self, images: Sequence[dict[str, torch.Tensor]]) -> NDArray[np.float32]:
        inputs = {key: torch.cat([image[key] for image in images]) for key in images[0]}
        return self._embed(self.model.get_image_features, inputs)

    def embed_images(self, images: Sequence[Image.Image]) -> NDArray[np.float32]:
        inputs = self.image_processor(images=list(images), return_tensors="pt")
        return self._embed(self.model.get_image_features, dict(inputs))

    def embed_texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # The text's vector is read at the last position, so the padding is part of the input.
        with self._running:
            tokens = self._tokenizer(
                list(texts),
                padding="max_length",
                max_length=min(_TEXT_TOKENS, self.model.config.text_config.max_position_embeddings),
                truncation=True,
                return_tensors="pt",
            )
        return self._embed(self.model.get_text_features, {"input_ids": tokens["input_ids"]}, 4)

    def _embed(
        self, tower: Any, inputs: dict[str, torch.Tensor], scale: int = 1
    ) -> NDArray[np.float32]:
        size, parts = _BATCH[self._device.type] * scale, []
        with self._running, torch.inference_mode():
            for first in range(0, len(next(iter(inputs.values()))), size):
                batch = {
                    key: value[first : first + size].to(self._device)
                    for key, value in inputs.items()
                }
                parts.append(tower(**batch).pooler_output)
            return torch.nn.functional.normalize(torch.cat(parts), dim=-1).cpu().numpy()
