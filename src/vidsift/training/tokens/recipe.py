"""How a token scorer is trained."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

BEST_ORACLE = "best"


@dataclass(frozen=True)
class TokenRecipe:
    oracle: str = BEST_ORACLE  # or one by name
    cleanings: tuple[str, ...] = ()
    scorer: str = "mlp"
    block: int = 0
    epochs: int = 10
    batch_size: int = 4
    learning_rate: float = 1e-3
    validation: float = 0.15
    check_clips: int = 32
    max_captions: int | None = None
    decays: bool = True  # the learning rate falls along a cosine

    @property
    def settings(self) -> dict[str, Any]:
        return asdict(self)


TOKEN_PRESETS = {
    "default": TokenRecipe(),
    "paper": TokenRecipe(
        oracle="grad-cam", epochs=20, batch_size=4, learning_rate=1e-4, decays=False
    ),
}
