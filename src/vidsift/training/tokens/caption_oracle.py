"""Training examples for a captioner's scorer: each patch group's value to the clip's captions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidsift import __version__
from vidsift.cache import Cache, key_of
from vidsift.captions.answer import Frames, Remember
from vidsift.captions.captioner import Captioner
from vidsift.captions.local.likelihood import likelihood, token_values
from vidsift.captions.local.model import LocalModel
from vidsift.captions.local.prompts import Prompt
from vidsift.captions.pruning import UNPRUNED
from vidsift.errors import AnswerError
from vidsift.evaluation.footage import Footage
from vidsift.evaluation.picks import Times, cached_picks
from vidsift.frames.selector import Selector
from vidsift.spacing import spread
from vidsift.tokens.names import ORACLES
from vidsift.tokens.pruner import Pruner
from vidsift.tokens.towers.torch_base import TorchTower
from vidsift.training.tokens.examples import TokenExample

if TYPE_CHECKING:
    from vidsift.captions.local.torch_network import TorchNetwork


@dataclass(frozen=True)
class CaptionOracle:
    """An example's `outputs` are the captions that its values were found for."""

    captioner: Captioner
    selector: Selector
    frames: int
    max_captions: int | None
    seed: int
    cache: Cache
    task = "captioning"

    @property
    def model(self) -> str:
        return self.captioner.name

    @property
    def backbone(self) -> TorchTower:
        return self._loaded.sight.tower

    def __call__(self, footage: Footage) -> TokenExample:
        human = spread(footage.clip.captions, self.max_captions or len(footage.clip.captions))
        who = __version__, self.captioner.cache_settings, *self.captioner.model.corrections
        key = key_of("caption oracle", who, footage.digest, self._times(footage), human)
        if key not in self.cache:
            images = self._images(footage)
            captions = list(map(_as_a_sentence, human)) or [self._own_caption(images)]
            with self._loaded.running():
                maps = self._maps(images, captions)
            self.cache.put({key: maps, f"{key} out": np.array(captions)})
        return TokenExample.stored(footage, key, self.cache)

    def pixels_of(self, example: TokenExample) -> Tensor:
        with Footage(example.clip, self.cache) as footage:
            images = self._images(footage)
        return self.backbone.pixels_in(self._loaded.inputs_for_tower(images), len(images))

    def mark(self, example: TokenExample, pruner: Pruner, keep: float) -> tuple[float, float]:
        def measure() -> NDArray[np.float64]:
            with Footage(example.clip, self.cache) as footage, self._loaded.running():
                prompt, _ = self._prompt(self._images(footage), pruner, keep)
                answers = self._answers(example.outputs.tolist())
                return np.array(
                    [each.item() for each in likelihood(self.backbone, prompt, answers)]
                )

        key = key_of("check", example.key, pruner.identity, keep)
        log_probability, top1 = self.cache.remember(key, measure).tolist()
        return log_probability, top1

    @property
    def _loaded(self) -> TorchNetwork:
        return cast("TorchNetwork", cast(LocalModel, self.captioner.model).loaded())

    @property
    def _remember(self) -> Remember | None:
        return self._loaded.worth_remembering(self.cache.remember_named)

    def _times(self, footage: Footage) -> Times:
        return cached_picks(self.selector, self.frames, None, footage, self.cache).times

    def _images(self, footage: Footage) -> Frames:
        return footage.video.map_again(self._times(footage), lambda picture: picture.image())

    def _own_caption(self, images: Frames) -> str:
        (answer,) = self.captioner.describe_all([images], self._remember)
        if isinstance(answer, Exception):
            raise answer
        return answer.text

    def _answers(self, captions: list[str]) -> list[Tensor]:
        if answers := [ids for ids in map(self._loaded.answer_ids, captions) if len(ids)]:
            return answers
        raise AnswerError("the model's tokenizer finds no token in its captions", "no_caption")

    def _prompt(self, images: Frames, pruner: Pruner, keep: float) -> tuple[Prompt, Any]:
        inputs = self._loaded.inputs_for_tower(images)
        with torch.no_grad():
            return self._loaded.sight.prompt(inputs, len(images), pruner, keep, self._remember)

    def _maps(self, images: Frames, captions: list[str]) -> NDArray[np.float32]:
        """The prompt holds frame after frame; the maps hold tile after tile, as `Tokens` does."""
        prompt, seen = self._prompt(images, self._loaded.sight.pruner(UNPRUNED), 1)
        values = token_values(self.backbone, prompt, self._answers(captions))
        frames, *sides = seen.mask.shape
        maps = torch.stack([values[name] for name in ORACLES]).view(
            len(ORACLES), frames, -1, *sides
        )
        return maps.transpose(1, 2).flatten(1, 2).cpu().numpy()


def _as_a_sentence(caption: str) -> str:
    """Models write a capital and a full stop. Without them, style would outweigh content."""
    text = caption.strip()
    return text[:1].upper() + text[1:] + ("." if text[-1:].isalnum() else "")
