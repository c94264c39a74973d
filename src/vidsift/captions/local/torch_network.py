"""Any image-text model of transformers, on PyTorch."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from vidsift.captions.answer import Answer, Frames, Question
from vidsift.captions.local.prompts import Prompt
from vidsift.captions.local.torch_batch import as_batch
from vidsift.captions.presets import Preset
from vidsift.captions.sentence import first_sentence
from vidsift.errors import AnswerError, ModelError, VidsiftError, first_line
from vidsift.models.hub import fingerprint
from vidsift.models.pretrained import (
    load_pretrained,
    load_processor,
    model_type,
    quiet_transformers,
)
from vidsift.models.torch_runtime import fast_dtype, is_out_of_memory, torch_device
from vidsift.tokens.arrays import Integers
from vidsift.tokens.towers import adapt_tower
from vidsift.tokens.towers.torch_base import TorchTower

_TILING = ("smolvlm", "idefics3")
_MOST_PROMPTS = 64


class TorchNetwork:
    def __init__(self, folder: Path, device: str) -> None:
        self._folder, self._kind = folder, model_type(folder)
        if self._kind not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
            raise ModelError(f"{folder} holds a {self._kind} model, which writes no captions")
        self._device = torch_device(device)
        self._model = load_pretrained(
            transformers.AutoModelForImageTextToText, folder, self._device, fast_dtype(self._device)
        ).requires_grad_(False)
        self._processor = load_processor(transformers.AutoProcessor, folder)
        self._identity, self._running = fingerprint(folder), threading.Lock()
        self._known_ids = lru_cache(_MOST_PROMPTS)(self._ids_for_blank_pictures)
        self._ran_out_of_memory = False

    @cached_property
    def tower(self) -> TorchTower:
        return adapt_tower(self._model)

    def memory_key(self, preset: Preset) -> str | None:
        """Elsewhere the tower is quick, or its output too large."""
        is_small = self._kind == "smolvlm" and not preset.tiles
        return self._identity if is_small and self._device.type == "cpu" else None

    @contextmanager
    def running(self, *, gradients: bool = False) -> Iterator[None]:
        """Hold the model, and turn its failures into one line."""
        try:
            with self._running, quiet_transformers(), torch.inference_mode(not gradients):
                if self._ran_out_of_memory:  # The failed call's tensors have been let go by now.
                    torch.cuda.empty_cache()
                    self._ran_out_of_memory = False
                yield
        except VidsiftError:
            raise
        except (RuntimeError, MemoryError, ValueError, TypeError, IndexError) as error:
            if is_out_of_memory(error):
                self._ran_out_of_memory = True
                raise AnswerError("the model ran out of memory", "out_of_memory") from None
            raise ModelError(f"cannot run {self._folder}: {first_line(error)}") from None

    def answer_unpruned(self, batch: Sequence[Question], preset: Preset) -> list[Answer]:
        return self._generate(self.inputs(batch, preset), preset)

    def pixels(self, images: Frames, preset: Preset) -> torch.Tensor:
        """A budget is shared place by place, so a frame of another size takes the first one's."""
        alike = [image.resize(images[0].size) for image in images]
        return self.tower.pixels_in(self.inputs([Question(alike)], preset), len(images))

    def prompt_ids(
        self, labels: tuple[str, ...], size: tuple[int, int], preset: Preset
    ) -> Integers:
        return self._known_ids(labels, size, preset)

    def write(self, prompts: Sequence[Prompt], preset: Preset) -> list[Answer]:
        pad = self._processor.tokenizer.pad_token_id or 0
        return self._generate(as_batch(self.tower, prompts, pad), preset)

    def answer_ids(self, text: str, preset: Preset) -> torch.Tensor:
        """Return the tokens of a caption as the model would write it after the prompt."""
        space = "" if self._text([""], preset.prompt)[-1:].isspace() else " "
        ids = self._processor.tokenizer(
            space + text, add_special_tokens=False, split_special_tokens=True
        )["input_ids"]
        return torch.tensor(ids[: preset.max_tokens], device=self._device)

    def inputs(self, batch: Sequence[Question], preset: Preset) -> Any:
        """Return what the publisher's processor makes of the questions."""
        processor, max_pixels = self._processor, next(iter(preset.max_pixels), None)
        options: dict[str, Any] = {"padding": True, "padding_side": "left"} if batch[1:] else {}
        if self._kind in _TILING and not preset.tiles:
            options["do_image_splitting"] = False
        if max_pixels:
            fewest = min(max_pixels, processor.image_processor.size["shortest_edge"])
            options["size"] = {"shortest_edge": fewest, "longest_edge": max_pixels}
        texts = [self._text(each.texts_before, preset.prompt) for each in batch]
        first = processor.tokenizer.bos_token
        inputs = processor(
            text=texts,
            images=[list(each.images) for each in batch],
            add_special_tokens=not (first and texts[0].startswith(first)),
            return_tensors="pt",
            **options,
        )
        return inputs.to(self._device, dtype=self._model.dtype)

    def _ids_for_blank_pictures(
        self, labels: tuple[str, ...], size: tuple[int, int], preset: Preset
    ) -> Integers:
        question = Question([Image.new("RGB", size)] * len(labels), labels=labels)
        ids: Integers = self.inputs([question], preset)["input_ids"][0].cpu().numpy()
        return ids

    def _text(self, labels: Sequence[str], prompt: str) -> str:
        """`labels` has an entry for each picture, which is empty where no text stands before it."""
        processor = self._processor
        if not processor.chat_template:
            return str(getattr(processor, "image_token", "")).join([*labels, prompt])
        content: list[dict[str, str]] = []
        for label in labels:
            content += [*[{"type": "text", "text": label}] * bool(label), {"type": "image"}]
        content.append({"type": "text", "text": prompt})
        with quiet_transformers():  # it warns of an argument that the template does not use
            text: str = processor.apply_chat_template(
                [{"role": "user", "content": content}],
                add_generation_prompt=True,
                tokenize=False,
                enable_thinking=False,
            )
        return text

    def _generate(self, inputs: Any, preset: Preset) -> list[Answer]:
        tokenizer = self._processor.tokenizer
        given = 0 if self._model.config.is_encoder_decoder else inputs["input_ids"].shape[1]

        def said(tokens: torch.Tensor) -> list[str]:
            return list(tokenizer.batch_decode(tokens[:, given:], skip_special_tokens=True))

        def ends_sentence(tokens: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            ended = [first_sentence(text)[1] for text in said(tokens)]
            return torch.tensor(ended, device=tokens.device)

        stops = self._stop_ids()
        tokens = self._model.generate(
            **inputs,
            eos_token_id=stops or None,
            do_sample=False,
            num_beams=1,
            max_new_tokens=preset.max_tokens,
            use_cache=True,  # SmolVLM's own configuration turns it off
            stopping_criteria=[ends_sentence] if preset.one_sentence else None,
        )
        is_full = tokens.shape[1] - given >= preset.max_tokens
        ends = {*stops, self._model.generation_config.pad_token_id}  # no other special token stops
        return [
            Answer(text, was_cut=is_full and last not in ends)
            for text, last in zip(said(tokens), tokens[:, -1].tolist(), strict=True)
        ]

    def _stop_ids(self) -> list[int]:
        """Qwen3.5's configuration names the end of a text, and only its tokenizer a turn's."""
        stated = self._model.generation_config.eos_token_id
        stops = (
            *(stated if isinstance(stated, list) else [stated]),
            self._processor.tokenizer.eos_token_id,
        )
        return [token for token in dict.fromkeys(stops) if token is not None]
