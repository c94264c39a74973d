"""A video or image classifier of transformers, as the model that tells an easy clip."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_VIDEO_CLASSIFICATION_MAPPING_NAMES

from vidsift.classification.model_files import ModelFiles
from vidsift.models.pretrained import load_pretrained, load_processor, model_type
from vidsift.models.torch_runtime import torch_device
from vidsift.spacing import even_indices
from vidsift.tokens.arrays import Floats, as_numpy


class TorchConfidence:
    def __init__(self, folder: Path, device: str) -> None:
        files = ModelFiles(str(folder), model_type(folder), folder)
        self.identity = files.identity
        self._is_video = files.family in MODEL_FOR_VIDEO_CLASSIFICATION_MAPPING_NAMES
        kind = "Video" if self._is_video else "Image"
        auto_class = getattr(transformers, f"AutoModelFor{kind}Classification")
        self._model = load_pretrained(auto_class, folder, torch_device(device))
        by_video = self._is_video and not (folder / "preprocessor_config.json").exists()
        processor = transformers.AutoVideoProcessor if by_video else transformers.AutoImageProcessor
        self._processor = load_processor(processor, folder)

    def probabilities(self, clip: Floats) -> Floats:
        count = getattr(self._model.config, "num_frames", len(clip)) if self._is_video else 1
        frames = (clip[even_indices(len(clip), count)] * 255).round().astype(np.uint8)
        inputs = self._processor(list(frames.transpose(0, 2, 3, 1)), return_tensors="pt")
        with torch.no_grad():
            return as_numpy(self._model(**inputs.to(self._model.device)).logits[0].softmax(dim=0))
