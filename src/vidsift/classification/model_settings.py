"""A model and how it is run. It names files and loads nothing, so it can travel to a worker."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from vidsift.classification.labels import TEMPLATE, check_template
from vidsift.classification.model_files import find_model_files
from vidsift.errors import UsageError, needs_extra, require_extra
from vidsift.models import SIGLIP_BASE
from vidsift.models.hub import local_state
from vidsift.system import check_device, whole_number
from vidsift.tokens.names import MAX_FRAMES, Views

if TYPE_CHECKING:
    from vidsift.classification.loaded_model import LoadedModel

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

    def __post_init__(self) -> None:
        check_device(self.device)
        check_template(self.template)
        whole_number("seed", self.seed, 2**32 - 1, lowest=0)
        if self.frames is not None:
            whole_number("frames", self.frames, MAX_FRAMES)
        require_extra("torch", _PURPOSE, "torch", "transformers")  # before a long download

    @property
    def settings(self) -> dict[str, Any]:
        labels = self.labels and hashlib.sha256(json.dumps(self.labels).encode()).hexdigest()[:16]
        model = {"model": self.model, "model_id": find_model_files(self.model).identity}
        seen = {"frames": self.frames, "views": str(self.views), "seed": self.seed}
        return model | {"labels": labels, "template": self.template} | seen

    def require_labels(self) -> None:
        if self.labels is None and (
            self.model == SIGLIP_BASE or find_model_files(self.model).family == "siglip"
        ):
            raise UsageError("SigLIP has no classes of its own: give --labels a,b,c or a file")

    def load(self) -> LoadedModel:
        """The last model stays in memory, for the next call with other labels or another share."""
        model = _load(self.model, local_state(self.model), self.device)
        return model.sampled_by(self.frames, self.views)


@lru_cache(maxsize=1)
def _load(model: str, _state: str | None, device: str) -> LoadedModel:
    files = find_model_files(model)
    with needs_extra("torch", _PURPOSE):
        from vidsift.classification.loaded_model import load_model

    return load_model(files, device)
