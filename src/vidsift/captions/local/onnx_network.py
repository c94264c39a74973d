"""SmolVLM on ONNX Runtime, in 8 bits. Threads may run it at once."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from vidsift.captions.answer import Answer, Frames, Question
from vidsift.captions.local.prompts import Prompt
from vidsift.captions.presets import Preset
from vidsift.captions.sentence import first_sentence
from vidsift.models.onnx import Floats, Integers
from vidsift.models.onnx.smolvlm import OnnxSmolVlm
from vidsift.tokens.towers.smolvlm_onnx import OnnxSmolVlmTower


class OnnxNetwork:
    def __init__(self, folder: Path) -> None:
        self._model = OnnxSmolVlm(folder)
        self._model.load()
        self.tower = OnnxSmolVlmTower(self._model)

    def memory_key(self, preset: Preset) -> str:
        return self._model.identity

    def running(self) -> nullcontext[None]:
        return nullcontext()

    def answer_unpruned(self, batch: Sequence[Question], preset: Preset) -> list[Answer]:
        """Frames go through the tower one by one, so that many take no more memory than one."""
        model, prompts = self._model, []
        for question in batch:
            ids = self.prompt_ids(question.texts_before, (model.side, model.side), preset)
            groups = (model.embed_groups(model.prepare(each)[None])[0] for each in question.images)
            values = np.array([row for each in groups for row in model.see(each)], np.float32)
            prompts.append(Prompt(ids, np.arange(len(ids))[None], values))
        return self.write(prompts, preset)

    def pixels(self, images: Frames, preset: Preset) -> Floats:
        return np.stack(list(map(self._model.prepare, images)))[None]

    def prompt_ids(
        self, labels: tuple[str, ...], size: tuple[int, int], preset: Preset
    ) -> Integers:
        ids = self._model.prompt_ids(labels, preset.prompt)
        self._model.language.room_after(len(ids))  # It refuses before the tower has run.
        return ids

    def write(self, prompts: Sequence[Prompt], preset: Preset) -> list[Answer]:
        model = self._model

        def ends_sentence(ids: list[int]) -> bool:
            return preset.one_sentence and first_sentence(model.decode(ids))[1]

        embedded = [model.embed_prompt(ids, values, places[0]) for ids, places, values in prompts]
        written = model.language.generate(embedded, preset.max_tokens, ends_sentence)
        return [Answer(model.decode(ids), was_cut) for ids, was_cut in written]
