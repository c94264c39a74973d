"""Load a transformers model from a folder: strictly, quietly, and without running its code."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from vidsift.errors import ModelError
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
        model, report = auto_class.from_pretrained(
            folder,
            dtype=dtype,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        if report["missing_keys"]:
            raise ModelError(f"{folder} lacks the weight {min(report['missing_keys'])}")
        return model.to(device).eval()


def load_processor(auto_class: Any, folder: Path) -> Any:
    with loading(folder), quiet_transformers():
        return auto_class.from_pretrained(folder, trust_remote_code=False)
