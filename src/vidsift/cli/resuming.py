"""What a command takes from the folder that it resumes, where the user has not said otherwise."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vidsift.errors import require_extra
from vidsift.models.runtimes import AUTO, ONNX, TORCH
from vidsift.tokens.names import RULES_SETTING, as_released

if TYPE_CHECKING:
    from vidsift.storage import Folder


@dataclass(frozen=True)
class Begun:
    """`settings` are empty for a new folder, or with `--overwrite`."""

    folder: Folder | Path | None
    settings: dict[str, Any]
    gpus: float  # that each of Ray's workers gets

    @classmethod
    def read(cls, folder: Folder | Path | None, overwrite: bool, gpus: float) -> Begun:
        from vidsift.corpus.claim import stored_settings

        return cls(folder, stored_settings(folder) if folder and not overwrite else {}, gpus)

    def runtime(self, asked: str, setting: str = "runtime") -> str:
        """The release's settings name no runtime, and mean PyTorch."""
        stored = self.settings
        if asked != AUTO:
            return asked
        if setting == "query_runtime":
            had_model = stored.get("selector") == "query"
        else:
            models = stored.get("captioners", [stored])
            had_model = any("model_id" in each and not each.get("endpoint") for each in models)
        if not had_model:
            # The choice is made here for all of Ray's workers, and this node may lack their GPUs.
            return TORCH if self.gpus else AUTO
        if (runtime := stored.get(setting, TORCH)) == TORCH:
            require_extra("torch", f"{self.folder} was begun on PyTorch, so resuming it", "torch")
        return str(runtime) if runtime in (ONNX, TORCH) else AUTO

    @property
    def has_released_rules(self) -> bool:
        """Tell whether tokens were dropped, or a scorer was trained, as in the first release."""
        stored = self.settings
        parts = stored, *stored.get("budgets", ()), *stored.get("prunings", ())
        ruled = [part for part in parts if {"keep", "oracle"} & part.keys()]
        return bool(ruled) and not any(RULES_SETTING.keys() & part for part in ruled)

    def scorer(self, asked: str) -> str:
        return as_released(asked) if self.has_released_rules else asked
