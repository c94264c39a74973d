"""A local captioner on either runtime: choose the tokens, run the tower, write the answer."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from vidsift.captions.answer import Answer, KeptTokens, Question, Remember, or_error
from vidsift.captions.local import files
from vidsift.captions.local.network import Network
from vidsift.captions.local.prompts import Prompt, cut_prompt, frames_left
from vidsift.captions.presets import Preset
from vidsift.captions.pruning import UNPRUNED, Pruning
from vidsift.errors import AnswerError, VidsiftError, needs_extra
from vidsift.models.hub import fetch_transformers_model, fingerprint
from vidsift.models.onnx.store import Converted
from vidsift.models.runtimes import ONNX
from vidsift.tokens.arrays import Array, Integers, as_numpy, like
from vidsift.tokens.names import FEWER_FRAMES
from vidsift.tokens.pruner import Pruner
from vidsift.tokens.sequence import Tokens

_MOST_PRUNERS = 16


class LocalModel:
    """Making one downloads and converts the model. Its weights load when it is first asked."""

    max_side: int | None = None
    concurrency = 1

    def __init__(
        self, name: str, preset: Preset, device: str, runtime: str, pruning: Pruning = UNPRUNED
    ) -> None:
        self._name, self.device = name, device
        # What cannot work is refused before a long download.
        self.runtime: str | None = files.runtime_for(name, preset, device, runtime)
        self.check(pruning)
        self.folder = fetch_transformers_model(name)
        self.identity = fingerprint(self.folder)
        if self.runtime == ONNX:
            Converted(self.folder)  # Converting now shows one progress bar, before workers start.
        self._network: Network | None = None
        self._loading = threading.Lock()
        self._cached_pruner = lru_cache(_MOST_PRUNERS)(self._new_pruner)

    @property
    def network(self) -> Network:
        with self._loading:
            self._network = self._network or self._new_network()
            return self._network

    def check(self, pruning: Pruning) -> None:
        files.require_prunable(self._name, pruning)

    def load(self, pruning: Pruning = UNPRUNED) -> None:
        _ = self.pruner(pruning) if pruning.drops else self.network

    def pruner(self, pruning: Pruning) -> Pruner:
        pruning = pruning if pruning.drops else Pruning(scorer=FEWER_FRAMES)  # It needs no weights.
        return self._cached_pruner(pruning.scorer, pruning.seed, pruning.files)

    def ask(self, question: Question, preset: Preset, remember: Remember | None = None) -> Answer:
        """Where the preset has several limits on the pixels, try each until one fits the memory."""
        for first in range(len(preset.max_pixels) or 1):
            limited = replace(preset, max_pixels=preset.max_pixels[first:])
            if answers := self._if_memory_allows([question], limited, remember):
                return answers[0]
        raise AnswerError("the model ran out of memory: lower -k or --max-side", "out_of_memory")

    def ask_all(
        self, batch: Sequence[Question], preset: Preset, remember: Remember | None
    ) -> Sequence[Answer | VidsiftError]:
        """Writing waits for the memory, so several answers take little longer than one."""
        try:
            together = self._if_memory_allows(batch, preset, remember)
        except AnswerError:
            together = None
        return together or [or_error(self.ask, each, preset, remember) for each in batch]

    def prompt(
        self,
        question: Question,
        preset: Preset,
        remember: Remember | None = None,
        pruner: Pruner | None = None,
    ) -> tuple[Prompt, KeptTokens]:
        """Return the prompt with the tokens that stay. `pruner` replaces the question's scorer."""
        network, pruner = self.network, pruner or self.pruner(question.pruning)
        tower, pixels = network.tower, network.pixels(question.images, preset)
        key = network.memory_key(preset)
        keep, whole = question.pruning.keep, tower.grid_of(pixels)

        def prompt_ids(tokens: Tokens) -> Integers:
            labels = tuple(question.texts_before[frame] for frame in frames_left(tokens))
            return network.prompt_ids(labels, question.images[0].size, preset)

        if pruner.fills:
            tokens, ran = pruner.fill(pixels, keep, question.ranking)
            count, mask = len(pixels) * pruner.plan(pixels, keep, question.ranking).tokens, ran[-1]
            ids = prompt_ids(tokens)
        else:
            with tower.remembering(partial(_recall, remember, key) if remember and key else None):
                chosen = pruner.choose(pixels, keep, ranking=question.ranking)
                ids = prompt_ids(chosen)
                tokens = tower.run(chosen, pruner.block, tower.depth)
            count, mask = tokens.places.size, tokens.mask()[-1]
        kept = KeptTokens(count, len(pixels) * whole.size, pruner.name, mask)
        return cut_prompt(tower, ids, whole, tokens), kept

    def _if_memory_allows(
        self, batch: Sequence[Question], preset: Preset, remember: Remember | None
    ) -> list[Answer] | None:
        try:
            with self.network.running():
                return self._answer(batch, preset, remember)
        except AnswerError as error:
            if error.kind != "out_of_memory":
                raise
        return None

    def _answer(
        self, batch: Sequence[Question], preset: Preset, remember: Remember | None
    ) -> list[Answer]:
        network = self.network
        remembers = remember and network.memory_key(preset)
        if not (remembers or any(each.pruning.drops for each in batch)):
            return network.answer_unpruned(batch, preset)
        built = [self.prompt(each, preset, remember) for each in batch]
        answers = network.write([prompt for prompt, _ in built], preset)
        return [
            replace(answer, seen=kept) if question.pruning.drops else answer
            for question, answer, (_, kept) in zip(batch, answers, built, strict=True)
        ]

    def _new_pruner(self, scorer: str, seed: int, _file_states: object) -> Pruner:
        """The states are part of the cache's key, so a scorer that was trained anew is reread."""
        return Pruner(self.network.tower, scorer, seed=seed)

    def _new_network(self) -> Network:
        if self.runtime == ONNX:
            from vidsift.captions.local.onnx_network import OnnxNetwork

            return OnnxNetwork(self.folder)
        with needs_extra("torch", files.PURPOSE):
            from vidsift.captions.local.torch_network import TorchNetwork

            return TorchNetwork(self.folder, self.device)


def _recall(remember: Remember, tower: str, pixels: Array, see: Callable[[], Array]) -> Array:
    content = hashlib.sha256(as_numpy(pixels).tobytes()).hexdigest()[:32]
    key = f"tower {tower} {pixels.dtype} {content}"
    return like(remember(key, lambda: as_numpy(see())), pixels)
