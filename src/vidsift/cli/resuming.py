"""A folder goes on with the runtime that it was begun on, unless the user names another."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from vidsift.errors import require_extra
from vidsift.models.runtimes import AUTO, ONNX, TORCH

if TYPE_CHECKING:
    from vidsift.storage import Folder


def resumed_runtime(
    asked: str, folder: Folder | Path | None, overwrite: bool, gpus: float, setting: str = "runtime"
) -> str:
    """`gpus` is what each of Ray's workers gets, and `setting` is the runtime's stored name."""
    if asked != AUTO:
        return asked
    from vidsift.corpus.claim import stored_settings

    stored = (stored_settings(folder) if folder and not overwrite else {}).get(setting)
    if stored == TORCH:
        require_extra("torch", f"{folder} was begun on PyTorch, so resuming it", "torch")
    if stored in (ONNX, TORCH):
        return str(stored)
    # The choice is made here for all of Ray's workers, and this node may lack their GPUs.
    return TORCH if gpus else AUTO
