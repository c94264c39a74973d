"""LITE++: a cheap pass over the clip decides whether it gets a smaller budget."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vidsift import __version__
from vidsift.classification.budget import CALIBRATION_FILE, calibration_file
from vidsift.classification.confidence import load_confidence
from vidsift.classification.heads import Head
from vidsift.classification.loaded_model import LoadedModel
from vidsift.errors import UsageError
from vidsift.models import SHIPPED_CALIBRATION
from vidsift.tokens.arrays import Array, Floats, Objective, as_numpy
from vidsift.tokens.cost import charged_to
from vidsift.tokens.manifest import check_backbone, reading_manifest
from vidsift.tokens.names import check_share
from vidsift.tokens.pruner import Pruner

FORMAT = "vidsift-calibration"
SMALL_PASS_SHARE = 0.25  # of the budget, for the backbone's own cheap pass
EASY_SHARES = (0.5, SMALL_PASS_SHARE)
_GUESSED_THRESHOLD = 0.9
_ADVICE = "run `vidsift train adaptive` and pass --calibration"


@dataclass(frozen=True)
class Calibration:
    """A clip whose confidence reaches the threshold gets `easy_share` of the budget."""

    threshold: float
    easy_share: float
    warning: str | None = None


class ConfidencePass:
    """Tells how easy a clip is, by another model or else by a very small pass of the backbone."""

    def __init__(
        self, model: LoadedModel, pruner: Pruner, confidence_model: str | None, device: str
    ) -> None:
        self._model, self.pruner = model, pruner
        self._other = load_confidence(confidence_model, device) if confidence_model else None
        self.name = Path(confidence_model).name if confidence_model else None
        self.identity = self._other.identity if self._other else f"{pruner.identity} first"

    @property
    def uses_backbone(self) -> bool:
        return self._other is None

    def gives_the_answer_for(self, share: float) -> bool:
        """Tell whether this is the very pass that a clip with that share of the budget gets."""
        return self.uses_backbone and share == SMALL_PASS_SHARE

    def __call__(self, pixels: Array, keep: float, objective: Objective) -> Floats:
        """Return the backbone's outputs, or the other model's probabilities."""
        with charged_to("confidence"):
            if self._other is None:
                # One whole frame tells more of the easy clips than two thinned ones do.
                small = keep * SMALL_PASS_SHARE
                return as_numpy(self.pruner(pixels, small, objective, one_whole_frame=True))
            return self._other.probabilities(self._model.as_rgb(pixels[len(pixels) // 2]))

    def confidence(self, outputs: Floats, head: Head) -> Floats:
        if self._other:
            return np.asarray(outputs.max(axis=-1))
        # With two labels the best one always has a probability of a half or more, so the
        # probability would make every clip seem easy. Its lead over the second can fall to zero.
        ranked = np.sort(np.insert(head.probabilities(outputs), 0, 0, axis=-1), axis=-1)
        return np.asarray(ranked[..., -1] - ranked[..., -2])

    def conditions(self, keep: float) -> dict[str, Any]:
        """What a threshold holds for."""
        frames = self._model.sampling.frames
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
    if calibration is None:
        with suppress(UsageError):
            shipped = _read_calibration(
                SHIPPED_CALIBRATION / CALIBRATION_FILE, confidence_pass, keep
            )
            if not shipped.warning:
                return shipped
        warning = (
            f"no threshold is calibrated for these settings, so {_GUESSED_THRESHOLD} is guessed"
        )
        return Calibration(
            _GUESSED_THRESHOLD,
            SMALL_PASS_SHARE if confidence_pass.uses_backbone else EASY_SHARES[0],
            f"{warning}: {_ADVICE}",
        )
    return _read_calibration(calibration_file(calibration), confidence_pass, keep)


def _read_calibration(path: Path, confidence_pass: ConfidencePass, keep: float) -> Calibration:
    with reading_manifest(path, FORMAT) as stored:
        check_backbone(stored["backbone"], confidence_pass.pruner.backbone, "the calibration")
        conditions, warning = confidence_pass.conditions(keep), None
        # A built-in scorer changes between versions, and no option brings the earlier one back.
        made_by = stored["calibration"]["vidsift"]
        if made_by != __version__ and conditions.pop("scorer") != stored["conditions"]["scorer"]:
            warning = f"the calibration was made by vidsift {made_by} for another scorer: {_ADVICE}"
        for name, value in conditions.items():
            if (made_for := stored["conditions"][name]) != value:
                raise UsageError(f"the calibration was made for {name} {made_for}, not {value}")
        easy_share = check_share("easy_share", stored["easy_share"])
        return Calibration(float(stored["threshold"]), easy_share, warning)
