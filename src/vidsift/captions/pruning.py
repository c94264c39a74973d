"""How many of a prompt's image tokens stay, and who chooses them. It needs no PyTorch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from vidsift.models.hub import local_state
from vidsift.system import whole_number
from vidsift.tokens.names import CAPTION_SCORERS, DEFAULT, check_scorer, check_share, scorer_parts


@dataclass(frozen=True)
class Pruning:
    keep: float = 1.0
    scorer: str = DEFAULT
    seed: int = 0

    def __post_init__(self) -> None:
        check_share("keep", self.keep)
        check_scorer(self.scorer, CAPTION_SCORERS)
        whole_number("seed", self.seed, 2**32 - 1, lowest=0)

    @property
    def drops(self) -> bool:
        return self.keep < 1

    @property
    def files(self) -> tuple[str | None, ...]:
        """The states of the trained scorers that it names."""
        parts = scorer_parts(self.scorer)
        return tuple(local_state(part) for part in parts if part not in CAPTION_SCORERS)

    @property
    def settings(self) -> dict[str, Any]:
        """Empty where nothing is dropped, as the scorer then decides nothing."""
        own = {"keep": self.keep, "token_scorer": self.scorer, "token_seed": self.seed}
        return own | {"token_files": list(self.files)} if self.drops else {}


UNPRUNED = Pruning()
