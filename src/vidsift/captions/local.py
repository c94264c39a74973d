"""An image-text model of transformers, run in this process."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from vidsift.captions.answer import Answer, Frames, Remember, first_sentence
from vidsift.captions.presets import Preset
from vidsift.errors import AnswerError, ModelError, first_line
from vidsift.models.hub import fingerprint
from vidsift.models.pretrained import (
    load_pretrained,
    load_processor,
    model_type,
    quiet_transformers,
)
from vidsift.models.torch_runtime import fast_dtype, is_out_of_memory, torch_device

_TILING = ("smolvlm", "idefics3")


class LoadedModel:
    def __init__(self, folder: Path, preset: Preset, device: str) -> None:
        self._kind, self._preset = model_type(folder), preset
        if self._kind not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
            raise ModelError(f"{folder} holds a {self._kind} model, which writes no captions")
        self._device = torch_device(device)
        self._folder, dtype = folder, fast_dtype(self._device)
        self._model = load_pretrained(
            transformers.AutoModelForImageTextToText, folder, self._device, dtype
        )
        self._processor = load_processor(transformers.AutoProcessor, folder)
        self._running = threading.Lock()

    def ask(self, images: Frames, remember: Remember | None = None) -> Answer:
        for max_pixels in self._preset.max_pixels or (None,):
            if answers := self._try([images], max_pixels, remember):
                return answers[0]
        raise AnswerError("the model ran out of memory: lower -k or --max-side", "out_of_memory")

    def ask_together(
        self, batch: Sequence[Frames], remember: Remember | None
    ) -> list[Answer] | None:
        """Writing is bound by memory, so several answers take little longer than one."""
        return self._try(batch, next(iter(self._preset.max_pixels), None), remember)

    def _try(
        self, batch: Sequence[Frames], max_pixels: int | None, remember: Remember | None
    ) -> list[Answer] | None:
        """Return None if the memory runs out."""
        try:
            with self._running, quiet_transformers(), torch.inference_mode():
                return self._generate(self._inputs(batch, max_pixels), remember)
        except (RuntimeError, MemoryError, ValueError, TypeError, IndexError) as error:
            if not is_out_of_memory(error):
                raise ModelError(f"cannot run {self._folder}: {first_line(error)}") from None
        torch.cuda.empty_cache()  # only here are the failed attempt's tensors let go
        return None

    def _inputs(self, batch: Sequence[Frames], max_pixels: int | None) -> Any:
        processor = self._processor
        options: dict[str, Any] = {"padding": True, "padding_side": "left"} if batch[1:] else {}
        if self._kind in _TILING and not self._preset.tiles:
            options["do_image_splitting"] = False
        if max_pixels:
            fewest = min(max_pixels, processor.image_processor.size["shortest_edge"])
            options["size"] = {"shortest_edge": fewest, "longest_edge": max_pixels}
        texts, first = [self._text(len(images)) for images in batch], processor.tokenizer.bos_token
        inputs = processor(
            text=texts,
            images=[list(images) for images in batch],
            add_special_tokens=not (first and texts[0].startswith(first)),
            return_tensors="pt",
            **options,
        )
        return inputs.to(self._device, dtype=self._model.dtype)

    def _text(self, images: int) -> str:
        processor, prompt = self._processor, self._preset.prompt
        if not processor.chat_template:
            return str(getattr(processor, "image_token", "")) * images + prompt
        content = [*[{"type": "image"}] * images, {"type": "text", "text": prompt}]
        text: str = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=False,
            enable_thinking=False,
        )
        return text

    def _generate(self, inputs: Any, remember: Remember | None) -> list[Answer]:
        preset, tokenizer = self._preset, self._processor.tokenizer
        given = 0 if self._model.config.is_encoder_decoder else inputs["input_ids"].shape[1]

        def said(tokens: torch.Tensor) -> list[str]:
            return list(tokenizer.batch_decode(tokens[:, given:], skip_special_tokens=True))

        def ends_sentence(tokens: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            ended = [first_sentence(text)[1] for text in said(tokens)]
            return torch.tensor(ended, device=tokens.device)

        # Elsewhere the tower is quick, or its output too large to be worth a disk.
        is_small = self._kind == "smolvlm" and not preset.tiles
        if remember and is_small and self._device.type == "cpu":
            inputs = self._with_remembered_features(dict(inputs), remember)
        tokens = self._model.generate(
            **inputs,
            do_sample=False,
            num_beams=1,
            max_new_tokens=preset.max_tokens,
            use_cache=True,  # SmolVLM's own configuration turns it off
            stopping_criteria=[ends_sentence] if preset.one_sentence else None,
        )
        is_full = tokens.shape[1] - given >= preset.max_tokens
        return [
            Answer(text, was_cut=is_full and last not in tokenizer.all_special_ids)
            for text, last in zip(said(tokens), tokens[:, -1].tolist(), strict=True)
        ]

    def _with_remembered_features(
        self, inputs: dict[str, Any], remember: Remember
    ) -> dict[str, Any]:
        def tower(pixels: torch.Tensor) -> NDArray[np.float32]:
            seen = self._model.model.get_image_features(pixels[None, None])
            return np.asarray(seen.pooler_output[0].float())

        def features(pixels: torch.Tensor) -> torch.Tensor:
            content = hashlib.sha256(pixels.float().numpy().tobytes()).hexdigest()[:32]
            key = f"tower {fingerprint(self._folder)} {self._model.dtype} {content}"
            return torch.tensor(remember(key, partial(tower, pixels)))

        del inputs["pixel_attention_mask"]  # without tiles every picture is a full square
        seen = [torch.cat([features(p) for p in frames]) for frames in inputs.pop("pixel_values")]
        outputs = {"image": BaseModelOutputWithPooling(pooler_output=seen)}
        return inputs | {"mm_encoder_outputs": outputs}
