"""A local model by its name. PyTorch is not imported until the model is asked."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from vidsift.captions.answer import Answer, Frames, Remember, or_error
from vidsift.captions.presets import Preset
from vidsift.errors import VidsiftError, needs_extra, require_extra
from vidsift.models.hub import fetch_transformers_model, fingerprint

if TYPE_CHECKING:
    from vidsift.captions.local import LoadedModel

_PURPOSE = "a local captioner (or see --endpoint)"


class Checkpoint:
    max_side: int | None = None
    concurrency = 1

    def __init__(self, name: str, preset: Preset, device: str) -> None:
        require_extra("torch", _PURPOSE, "torch", "transformers")  # before a long download
        self._folder, self._preset, self._device = fetch_transformers_model(name), preset, device
        self.identity = fingerprint(self._folder)
        self._loaded: LoadedModel | None = None
        self._loading = threading.Lock()

    def load(self) -> None:
        self._model()

    def ask(self, images: Frames) -> Answer:
        return self._model().ask(images)

    def ask_all(
        self, batch: Sequence[Frames], remember: Remember | None
    ) -> Sequence[Answer | VidsiftError]:
        model = self._model()
        together = model.ask_together(batch, remember)
        return together or [or_error(model.ask, images, remember) for images in batch]

    def _model(self) -> LoadedModel:
        with self._loading, needs_extra("torch", _PURPOSE):
            from vidsift.captions.local import LoadedModel

            self._loaded = self._loaded or LoadedModel(self._folder, self._preset, self._device)
            return self._loaded
