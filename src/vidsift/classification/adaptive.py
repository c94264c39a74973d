"""LITE++: a cheap look at the clip decides whether it gets a smaller budget."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor
from torch.nn import functional

from vidsift.classification.confidence import load_confidence
from vidsift.classification.heads import Head
from vidsift.classification.loaded_model import LoadedModel
from vidsift.errors import UsageError
from vidsift.models import SHIPPED
from vidsift.tokens.arrays import Objective
from vidsift.tokens.cost import charged_to
from vidsift.tokens.manifest import check_backbone, reading_manifest
from vidsift.tokens.names import check_share
from vidsift.tokens.pruner import Pruner

FORMAT, FILE = "vidsift-calibration", "adaptive.json"
PROBE_SHARE = 0.25  # of the budget, for the backbone's own cheap pass
EASY_SHARES = (0.5, PROBE_SHARE)
_GUESSED_THRESHOLD = 0.9


@dataclass(frozen=True)
class Calibration:
    """A clip whose confidence reaches the threshold gets `easy_share` of the budget."""

    threshold: float
    easy_share: float
    warning: str | None = None


class ConfidencePass:
    """Tells how easy a clip is, by another model or else by a very small pass of the backbone."""

    def __init__(self, model: LoadedModel, pruner: Pruner, model: str | None, device: str) -> None:
        self._loaded, self.pruner = model, pruner
        self._model = load_confidence(model, device) if model else None
        self.name = Path(model).name if model else None
        self.identity = self._model.identity if self._model else pruner.identity

    @property
    def is_own_pass(self) -> bool:
        """Then its outputs can be an easy clip's answer, at no further cost."""
        return self._model is None

    def answers(self, share: float) -> bool:
        """Whether the look was the very pass that this share of the budget asks for."""
        return self.is_own_pass and share == PROBE_SHARE

    def look(self, pixels: Tensor, keep: float, objective: Objective) -> Any:
        with charged_to("confidence"):
            if self._model is None:
                return self.pruner(pixels, keep * PROBE_SHARE, objective)
            return self._model.probabilities(self._loaded.as_rgb(pixels[len(pixels) // 2]))

    def confidence(self, seen: Tensor, head: Head) -> Tensor:
        if self._model:
            return seen.amax(dim=-1)
        # The user's labels may be few, and among two the best always has half. A lead has no floor.
        best = functional.pad(head.probabilities(seen), (0, 1)).topk(2).values
        return best[..., 0] - best[..., 1]

    def conditions(self, keep: float) -> dict[str, Any]:
        """What a threshold holds for."""
        frames = self._loaded.sampling.frames
        return {
            "keep": keep,
            "scorer": self.pruner.identity,
            "frames": frames,
            "confidence": self.name,
        }


def load_calibration(
    calibration: str | None, confidence_pass: ConfidencePass, keep: float
) -> Calibration:
    """Without a calibration, use the shipped one where it fits, or else guess and say so."""
    advice = "run `vidsift train adaptive` and pass --calibration"
    if calibration is None:
        with suppress(UsageError):
            return _read_rule(SHIPPED.with_name("adaptive") / FILE, confidence_pass, keep)
        warning = (
            f"no threshold is calibrated for these settings, so {_GUESSED_THRESHOLD} is guessed"
        )
        return Calibration(
            _GUESSED_THRESHOLD,
            EASY_SHARES[0] if not confidence_pass.is_own_pass else PROBE_SHARE,
            f"{warning}: {advice}",
        )
    path = Path(calibration)
    return _read_rule(path / FILE if path.is_dir() else path, confidence_pass, keep)


def _read_rule(path: Path, confidence_pass: ConfidencePass, keep: float) -> Calibration:
    with reading_manifest(path, FORMAT) as stored:
        check_backbone(stored["backbone"], confidence_pass.pruner.backbone, "the calibration")
        for name, value in confidence_pass.conditions(keep).items():
            if (made_for := stored["conditions"][name]) != value:
                raise UsageError(f"the calibration was made for {name} {made_for}, not {value}")
        return Calibration(
            float(stored["threshold"]), check_share("easy_share", stored["easy_share"])
        )
