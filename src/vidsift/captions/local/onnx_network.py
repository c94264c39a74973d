"""SmolVLM on ONNX Runtime, in 8 bits."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vidsift.captions.answer import Answer, Question, Remember, first_sentence
from vidsift.captions.presets import Preset
from vidsift.captions.pruning import Pruning
from vidsift.errors import UsageError
from vidsift.models.onnx.language import Prompt
from vidsift.models.onnx.smolvlm import OnnxSmolVlm


class OnnxNetwork:
    def __init__(self, folder: Path) -> None:
        self._model = OnnxSmolVlm(folder)
        self._model.load()

    def prepare(self, pruning: Pruning) -> None:
        if pruning.drops:
            raise UsageError("--keep needs --runtime torch")

    def answer(
        self, batch: Sequence[Question], preset: Preset, remember: Remember | None
    ) -> list[Answer]:
        model = self._model

        def ends_sentence(ids: list[int]) -> bool:
            return preset.one_sentence and first_sentence(model.decode(ids))[1]

        prompts = [self._prompt(question, preset) for question in batch]
        written = model.language.generate(prompts, preset.max_tokens, ends_sentence)
        return [Answer(model.decode(ids), was_cut) for ids, was_cut in written]

    def _prompt(self, question: Question, preset: Preset) -> Prompt:
        self.prepare(question.pruning)
        model, labels = self._model, question.labels or [""] * len(question.images)
        groups = (model.embed_groups(model.prepare(image)[None])[0] for image in question.images)
        seen = np.concatenate(list(map(model.see, groups)))
        return model.prompt(model.prompt_ids(labels, preset.prompt), seen)
