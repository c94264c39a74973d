"""A model and how it is run. It names files and loads nothing, so it can travel to a worker."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from vidsift.classification.labels import TEMPLATE, check_template
from vidsift.classification.loaded_model import LoadedModel
from vidsift.classification.model_files import ModelFiles, family_of, find_model_files
from vidsift.classification.views import MAX_FRAMES, Views
from vidsift.errors import UsageError, needs_extra
from vidsift.models import SIGLIP_BASE
from vidsift.models.hub import local_state
from vidsift.models.runtimes import AUTO, ONNX, choose_runtime
from vidsift.system import check_device, whole_number
from vidsift.tokens.backbones import BACKBONES, load_backbone
from vidsift.tokens.backbones.pretrained import Pretrained

_PURPOSE = "a classifier"


@dataclass(frozen=True)
class ModelSettings:
    model: str = SIGLIP_BASE
    labels: tuple[str, ...] | None = None
    template: str = TEMPLATE
    frames: int | None = None
    views: Views = Views()  # noqa: RUF009
    seed: int = 0
    device: str = "auto"
    runtime: str = AUTO  # It is settled here, so that every worker runs the same one.

    def __post_init__(self) -> None:
        check_device(self.device)
        check_template(self.template)
        whole_number("seed", self.seed, 2**32 - 1, lowest=0)
        if self.frames is not None:
            whole_number("frames", self.frames, MAX_FRAMES)
        runtime = choose_runtime(self.runtime, self.model, self.device, _PURPOSE)
        if self.runtime == ONNX and not BACKBONES[family := family_of(self.model)].onnx_module:
            raise UsageError(f"a {family} model runs on PyTorch only: use --runtime torch")
        object.__setattr__(self, "runtime", runtime)

    @property
    def settings(self) -> dict[str, Any]:
        labels = self.labels and hashlib.sha256(json.dumps(self.labels).encode()).hexdigest()[:16]
        model = {"model": self.model, "model_id": find_model_files(self.model).identity}
        seen = {"frames": self.frames, "views": str(self.views), "seed": self.seed}
        read = {"labels": labels, "template": self.template}
        return model | read | seen | {"runtime": self.runtime}

    def require_labels(self) -> None:
        if self.labels is None and (
            self.model == SIGLIP_BASE or BACKBONES[family_of(self.model)].reads_texts
        ):
            raise UsageError("this model has no classes of its own: give --labels a,b,c or a file")

    def load(self) -> LoadedModel:
        """The last model stays in memory, for the next call with other labels or another share."""
        files, pretrained = _load(self.model, local_state(self.model), self.runtime, self.device)
        return LoadedModel(files, pretrained, self.frames, self.views)


@lru_cache(maxsize=1)
def _load(
    model: str, _state: str | None, runtime: str, device: str
) -> tuple[ModelFiles, Pretrained]:
    files = find_model_files(model)
    with needs_extra("torch", _PURPOSE):
        return files, load_backbone(files.family, files.folder or model, runtime, device)
