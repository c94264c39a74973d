"""Training examples for a captioner's scorer: each patch group's value to the clip's captions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidsift import __version__
from vidsift.cache import Cache, key_of
from vidsift.captions.answer import Frames, KeptTokens, Question
from vidsift.captions.captioner import Captioner
from vidsift.captions.local.likelihood import likelihood, token_values
from vidsift.captions.local.model import LocalModel
from vidsift.captions.local.prompts import Prompt
from vidsift.captions.local.torch_network import TorchNetwork
from vidsift.captions.pruning import Pruning
from vidsift.errors import AnswerError, UsageError
from vidsift.evaluation.footage import Footage
from vidsift.evaluation.picks import Times, cached_picks
from vidsift.frames.selector import Selector
from vidsift.spacing import spread
from vidsift.tokens.names import ORACLES
from vidsift.tokens.pruner import Pruner
from vidsift.tokens.towers.torch_base import TorchTower
from vidsift.training.tokens.examples import TokenExample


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
        return self._network.tower

    def __call__(self, footage: Footage) -> TokenExample:
        human = spread(footage.clip.captions, self.max_captions or len(footage.clip.captions))
        who = __version__, self.captioner.cache_settings
        key = key_of("caption oracle", who, footage.digest, self._times(footage), human)
        if key not in self.cache:
            images = self._images(footage)
            captions = list(map(_as_a_sentence, human)) or [self._own_caption(images)]
            with self._network.running(gradients=True):
                maps = self._maps(images, captions)
            self.cache.put({key: maps, f"{key} out": np.array(captions)})
        return TokenExample.stored(footage, key, self.cache)

    def pixels_of(self, example: TokenExample) -> Tensor:
        with Footage(example.clip, self.cache) as footage:
            return self._network.pixels(self._images(footage), self.captioner.preset)

    def mark(self, example: TokenExample, pruner: Pruner, keep: float) -> tuple[float, float]:
        def measure() -> NDArray[np.float64]:
            with Footage(example.clip, self.cache) as footage, self._network.running():
                prompt, _ = self._prompt(Question(self._images(footage), Pruning(keep)), pruner)
                answers = self._answers(example.outputs.tolist())
                return np.array(
                    [each.item() for each in likelihood(self.backbone, prompt, answers)]
                )

        key = key_of("check", example.key, pruner.identity, keep)
        log_probability, top1 = self.cache.remember(key, measure).tolist()
        return log_probability, top1

    @property
    def _local(self) -> LocalModel:
        return cast(LocalModel, self.captioner.model)

    @property
    def _network(self) -> TorchNetwork:
        if not isinstance(network := self._local.network, TorchNetwork):
            raise UsageError("training needs the model's gradients, which only PyTorch gives")
        return network

    def _times(self, footage: Footage) -> Times:
        return cached_picks(self.selector, self.frames, None, footage, self.cache).times

    def _images(self, footage: Footage) -> Frames:
        return footage.video.map_again(self._times(footage), lambda picture: picture.image())

    def _own_caption(self, images: Frames) -> str:
        (answer,) = self.captioner.describe_all([images], self.cache.remember_named)
        if isinstance(answer, Exception):
            raise answer
        return answer.text

    def _answers(self, captions: list[str]) -> list[Tensor]:
        every = (self._network.answer_ids(text, self.captioner.preset) for text in captions)
        if answers := [ids for ids in every if len(ids)]:
            return answers
        raise AnswerError("the model's tokenizer finds no token in its captions", "no_caption")

    def _prompt(self, question: Question, pruner: Pruner | None) -> tuple[Prompt, KeptTokens]:
        with torch.no_grad():
            preset, remember = self.captioner.preset, self.cache.remember_named
            return self._local.prompt(question, preset, remember, pruner)

    def _maps(self, images: Frames, captions: list[str]) -> NDArray[np.float32]:
        """The prompt holds frame after frame; the maps hold tile after tile, as `Tokens` does."""
        prompt, kept = self._prompt(Question(images), None)
        values = token_values(self.backbone, prompt, self._answers(captions))
        frames, *sides = kept.mask.shape
        maps = torch.stack([values[name] for name in ORACLES[: len(values)]]).view(
            len(values), frames, -1, *sides
        )
        return maps.transpose(1, 2).flatten(1, 2).cpu().numpy()


def _as_a_sentence(caption: str) -> str:
    """Models write a capital and a full stop. Without them, style would outweigh content."""
    text = caption.strip()
    return text[:1].upper() + text[1:] + ("." if text[-1:].isalnum() else "")
