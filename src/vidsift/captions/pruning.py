"""How many of a prompt's image tokens stay, and who chooses them. It needs no PyTorch."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from vidsift.models.hub import local_state
from vidsift.system import whole_number
from vidsift.tokens.names import (
    CAPTION_SCORERS,
    DEFAULT,
    LITE,
    check_scorer,
    check_share,
    rules_setting,
    scorer_parts,
    without_rules,
)
from vidsift.tokens.towers import SHIPPED_CAPTION_TOKENS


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
        """The states of the weights that the scorer may read."""
        parts = scorer_parts(without_rules(self.scorer))
        own = [local_state(part) for part in parts if part not in CAPTION_SCORERS]
        return (*own, _shipped_fingerprint()) if {DEFAULT, LITE} & set(parts) else tuple(own)

    @property
    def settings(self) -> dict[str, Any]:
        """Empty where nothing is dropped, as the scorer then decides nothing."""
        own = {
            "keep": self.keep,
            "token_scorer": without_rules(self.scorer),
            "token_seed": self.seed,
        }
        own |= rules_setting(self.scorer)
        return own | {"token_files": list(self.files)} if self.drops else {}


UNPRUNED = Pruning()


@cache
def _shipped_fingerprint() -> str:
    return str(json.loads((SHIPPED_CAPTION_TOKENS / "selector.json").read_bytes())["fingerprint"])
