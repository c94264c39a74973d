"""How many tokens a clip gets, and who chooses them."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vidsift.errors import UsageError
from vidsift.models.hub import local_state
from vidsift.tokens.names import (
    CLASSIFY_SCORERS,
    DEFAULT,
    RULES_SETTING,
    as_released,
    check_share,
    rules_setting,
    scorer_parts,
    without_rules,
)

CALIBRATION_FILE = "adaptive.json"


@dataclass(frozen=True)
class Budget:
    keep: float = 0.5
    scorer: str = DEFAULT
    block: int | None = None
    adaptive: bool = False
    calibration: str | None = None
    confidence: str | None = None

    def __post_init__(self) -> None:
        check_share("keep", self.keep)
        if not self.adaptive and (self.calibration or self.confidence):
            raise UsageError("--calibration and --confidence need --adaptive")
        if self.calibration and _is_released_calibration(self.calibration):
            object.__setattr__(self, "scorer", as_released(self.scorer))

    @property
    def settings(self) -> dict[str, Any]:
        files = [name for name in scorer_parts(self.scorer) if name not in CLASSIFY_SCORERS]
        states = list(map(local_state, [*files, self.calibration, self.confidence]))
        named = {"scorer": without_rules(self.scorer), "files": states}
        return asdict(self) | named | rules_setting(self.scorer)


def calibration_file(name: str) -> Path:
    return Path(name, CALIBRATION_FILE) if Path(name).is_dir() else Path(name)


def _is_released_calibration(name: str) -> bool:
    """Its threshold holds for that release's rules only. A bad file is reported when it is read."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return (
            not RULES_SETTING.keys() & json.loads(calibration_file(name).read_bytes())["conditions"]
        )
    return False
