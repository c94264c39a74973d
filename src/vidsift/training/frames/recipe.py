"""Every setting of a frame selector's training."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

from vidsift.errors import UsageError
from vidsift.frames.candidate_count import parse_candidates
from vidsift.models import MOBILECLIP, SIGLIP_BASE, SIGLIP_SO400M

SHIPPED_ENCODER, REBUILT_ENCODER = "shipped", "rebuilt"
SCORERS = ("relative", "transformer")
LOSSES = ("ridge", "listmle", "mse-pairwise")


@dataclass(frozen=True)
class Recipe:
    teacher: str = SIGLIP_BASE
    lower_case: bool = True
    max_captions: int | None = None
    candidates: int | Literal["all"] = 11
    encoder: str = SHIPPED_ENCODER
    encoder_size: int | None = None
    scorer: str = "relative"
    loss: str = "ridge"
    seed: int = 0
    # The rest applies to every loss but ridge.
    validation: float = 0.15
    epochs: int = 25
    warmup_epochs: int = 2
    batch_size: int = 32
    learning_rate: float = 2e-4
    final_rate_share: float = 0.05
    weight_decay: float = 0.03
    max_gradient_norm: float = 1.0

    def __post_init__(self) -> None:
        if self.loss == "ridge" and self.scorer != "relative":
            raise UsageError("the ridge loss fits only the relative scorer")
        if self.encoder_size and self.encoder in (SHIPPED_ENCODER, REBUILT_ENCODER):
            raise UsageError(f"the encoder {self.encoder} has a size of its own")


PRESETS = {
    "default": Recipe(),
    "paper": Recipe(
        teacher=SIGLIP_SO400M,
        lower_case=False,
        candidates="all",
        encoder=MOBILECLIP,
        scorer="transformer",
        loss="listmle",
        batch_size=1024,
    ),
}


def changed_recipe(preset: Recipe, changes: dict[str, Any]) -> Recipe:
    if "candidates" in changes:
        changes["candidates"] = parse_candidates(changes["candidates"])
        if changes["candidates"] == 1:
            raise UsageError("a ranking needs at least 2 candidates a clip")
    # Ridge has no epochs, so asking for any selects the paper's loss and, with it, its scorer.
    by_descent = any(
        name in changes for name in ("epochs", "batch_size", "learning_rate", "validation")
    )
    if preset.loss == "ridge" and (by_descent or changes.get("scorer") == "transformer"):
        changes.setdefault("loss", "listmle")
    if "loss" in changes:
        changes.setdefault("scorer", "relative" if changes["loss"] == "ridge" else "transformer")
    if changes.get("loss") == "ridge" and by_descent:
        raise UsageError("ridge takes no --epochs, --batch-size, --learning-rate or --validation")
    return replace(preset, **changes)
