"""A local model by its name. PyTorch is not imported until the model is asked."""

from __future__ import annotations

import json
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from vidsift.captions.answer import Answer, Question, Remember, or_error
from vidsift.captions.presets import Preset
from vidsift.captions.pruning import UNPRUNED, Pruning
from vidsift.errors import VidsiftError, needs_extra, require_extra
from vidsift.models.hub import fetch_transformers_model, fingerprint, read_config
from vidsift.tokens.towers import require_tower

if TYPE_CHECKING:
    from vidsift.captions.local.torch_model import LoadedModel

_PURPOSE = "a local captioner (or see --endpoint)"


def require_prunable(name: str, pruning: Pruning) -> None:
    if pruning.drops:
        require_tower(name, read_config(name)["model_type"])


def _stops_at_the_tokenizers_end(folder: Path) -> bool:
    """Tell from the files alone, and say no where they do not tell."""
    names = "generation_config.json", "tokenizer_config.json", "tokenizer.json"
    try:
        generation, named, tokenizer = (json.loads((folder / name).read_bytes()) for name in names)
        stops, end = generation["eos_token_id"], named["eos_token"]
        ids = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
        end_id = ids[end if isinstance(end, str) else end["content"]]
    except (OSError, ValueError, LookupError, TypeError):
        return False
    return end_id in (stops if isinstance(stops, list) else [stops])


class Checkpoint:
    max_side: int | None = None
    concurrency = 1

    def __init__(self, name: str, preset: Preset, device: str, pruning: Pruning) -> None:
        require_extra("torch", _PURPOSE, "torch", "transformers")
        self._name = name
        self.check(pruning)  # both before a long download
        self._folder, self._preset, self.device = fetch_transformers_model(name), preset, device
        self.identity = fingerprint(self._folder)
        self._loaded: LoadedModel | None = None
        self._loading = threading.Lock()

    @cached_property
    def corrections(self) -> Sequence[str]:
        return () if _stops_at_the_tokenizers_end(self._folder) else ("end-token",)

    def weight_bytes(self) -> int:
        return sum(file.stat().st_size for file in self._folder.glob("*.safetensors"))

    def check(self, pruning: Pruning) -> None:
        require_prunable(self._name, pruning)

    def load(self, pruning: Pruning = UNPRUNED) -> None:
        self.loaded().prepare(pruning)

    def ask(self, question: Question) -> Answer:
        return self.loaded().ask(question)

    def ask_all(
        self, batch: Sequence[Question], remember: Remember | None
    ) -> Sequence[Answer | VidsiftError]:
        model = self.loaded()
        together = model.ask_together(batch, remember)
        return together or [or_error(model.ask, each, remember) for each in batch]

    def loaded(self) -> LoadedModel:
        with self._loading, needs_extra("torch", _PURPOSE):
            from vidsift.captions.local.torch_model import LoadedModel

            self._loaded = self._loaded or LoadedModel(self._folder, self._preset, self.device)
            return self._loaded
