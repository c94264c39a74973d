"""A local model by its name, on either runtime. Its weights load when it is first asked."""

from __future__ import annotations

import json
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from vidsift.captions.answer import Answer, Question, Remember, or_error
from vidsift.captions.presets import Preset
from vidsift.captions.pruning import UNPRUNED, Pruning
from vidsift.errors import AnswerError, UsageError, VidsiftError, needs_extra
from vidsift.models.hub import fetch_transformers_model, fingerprint, read_config
from vidsift.models.onnx.store import Converted, require_family
from vidsift.models.runtimes import AUTO, ONNX, TORCH, choose_runtime
from vidsift.tokens.towers import require_tower

if TYPE_CHECKING:
    from vidsift.captions.local.onnx_network import OnnxNetwork
    from vidsift.captions.local.torch_network import TorchNetwork

_PURPOSE = "a local captioner"
# The libraries, the decoder, the frame selector and a prompt.
_ONNX_BESIDES_WEIGHTS, _TORCH_BESIDES_WEIGHTS = 400 * 2**20, 2**30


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


def _runtime_for(name: str, preset: Preset, device: str, asked: str) -> str:
    needs_processor = preset.tiles or bool(preset.max_pixels)
    if needs_processor and asked == ONNX:
        raise UsageError(
            "--runtime onnx shows the model each frame whole, and this preset tiles or sizes it: "
            "use --preset generic, or --runtime torch"
        )
    return choose_runtime(
        TORCH if needs_processor and asked == AUTO else asked, name, device, _PURPOSE
    )


class LocalModel:
    max_side: int | None = None
    concurrency = 1

    def __init__(
        self, name: str, preset: Preset, device: str, runtime: str, pruning: Pruning
    ) -> None:
        self._name, self._preset, self.device = name, preset, device
        # What cannot work is refused before a long download.
        self.runtime: str | None = _runtime_for(name, preset, device, runtime)
        self.check(pruning)
        if self.runtime == ONNX:
            require_family(name, "smolvlm")
        self._folder = fetch_transformers_model(name)
        self.identity = fingerprint(self._folder)
        # Converting now shows one progress bar, before any worker starts.
        self._converted = Converted(self._folder) if self.runtime == ONNX else None
        self._loaded: TorchNetwork | OnnxNetwork | None = None
        self._loading = threading.Lock()

    @cached_property
    def corrections(self) -> Sequence[str]:
        return () if _stops_at_the_tokenizers_end(self._folder) else ("end-token",)

    def process_memory(self) -> int:
        """Estimate the bytes that a process needs to caption with this model on the CPU."""
        if self._converted:
            return self._converted.bytes + _ONNX_BESIDES_WEIGHTS
        stored = sum(file.stat().st_size for file in self._folder.glob("*.safetensors"))
        return 2 * stored + _TORCH_BESIDES_WEIGHTS  # 16-bit weights may be run in 32 bits

    def check(self, pruning: Pruning) -> None:
        require_prunable(self._name, pruning)

    def load(self, pruning: Pruning = UNPRUNED) -> None:
        self.loaded().prepare(pruning)

    def ask(self, question: Question, preset: Preset, remember: Remember | None = None) -> Answer:
        """Where the preset has several limits on the pixels, try each until one fits the memory."""
        for first in range(len(preset.max_pixels) or 1):
            limited = replace(preset, max_pixels=preset.max_pixels[first:])
            if answers := self.loaded().answer([question], limited, remember):
                return answers[0]
        raise AnswerError("the model ran out of memory: lower -k or --max-side", "out_of_memory")

    def ask_all(
        self, batch: Sequence[Question], preset: Preset, remember: Remember | None
    ) -> Sequence[Answer | VidsiftError]:
        """Writing waits for the memory, so several answers take little longer than one."""
        together = self.loaded().answer(batch, preset, remember)
        return together or [or_error(self.ask, each, preset, remember) for each in batch]

    def loaded(self) -> TorchNetwork | OnnxNetwork:
        with self._loading:
            self._loaded = self._loaded or self._load()
            return self._loaded

    def _load(self) -> TorchNetwork | OnnxNetwork:
        if self.runtime == ONNX:
            from vidsift.captions.local.onnx_network import OnnxNetwork

            return OnnxNetwork(self._folder)
        with needs_extra("torch", _PURPOSE):
            from vidsift.captions.local.torch_network import TorchNetwork

            return TorchNetwork(self._folder, self._preset, self.device)
