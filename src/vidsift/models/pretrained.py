"""Load a transformers model from a folder: strictly, quietly, and without running its code."""

from __future__ import annotations

import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from vidsift.errors import ModelError
from vidsift.models.hub import has_only_pickles, read_config
from vidsift.models.torch_runtime import loading


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """It warns about token ids in the publishers' own files, and draws a bar for each load."""
    log = transformers.logging
    level, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            yield
    finally:
        log.set_verbosity(level)
        if bars:
            log.enable_progress_bar()


def model_type(folder: Path) -> str:
    with loading(folder), quiet_transformers():
        return str(
            transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False).model_type
        )


def load_pretrained(
    auto_class: Any, folder: Path, device: torch.device, dtype: torch.dtype = torch.float32
) -> Any:
    with loading(folder), quiet_transformers():
        try:
            model, report = auto_class.from_pretrained(
                folder,
                dtype=dtype,
                use_safetensors=not has_only_pickles(folder),
                weights_only=True,
                trust_remote_code=False,
                output_loading_info=True,
                **_renamed_fields(read_config(str(folder))),
            )
        except pickle.UnpicklingError as error:  # PyTorch would advise turning the guard off
            cause = "its pytorch_model.bin is damaged, or holds more than weights"
            raise ModelError(f"cannot load {folder}: {cause}") from error
        if report["missing_keys"]:
            raise ModelError(f"{folder} lacks the weight {min(report['missing_keys'])}")
        return model.to(device).eval()


def load_processor(auto_class: Any, folder: Path) -> Any:
    with loading(folder), quiet_transformers():
        processor = auto_class.from_pretrained(folder, trust_remote_code=False)
        if type(processor).__name__.startswith("Vivit"):
            _centre_once(processor)
        return processor


def _renamed_fields(config: dict[str, Any]) -> dict[str, Any]:
    """ViViT was published with a `video_size`, which transformers no longer reads."""
    if config["model_type"] != "vivit" or "video_size" not in config:
        return {}
    frames, height, width = config["video_size"]
    fields = {"num_frames": frames, "image_size": height if height == width else [height, width]}
    return {name: value for name, value in fields.items() if name not in config}


def _centre_once(processor: Any) -> None:
    """ViViT learnt on pixels from -1 to 1, and its published processor centres them twice.

    That would make black -3. A processor without the offset, or with its own mean, is obeyed.
    """
    has_own_mean = processor.do_normalize and not all(
        np.allclose(values, 0.5) for values in (processor.image_mean, processor.image_std)
    )
    if getattr(processor, "offset", True) and processor.do_rescale and not has_own_mean:
        processor.rescale_factor, processor.do_normalize = 1 / 127.5, False
