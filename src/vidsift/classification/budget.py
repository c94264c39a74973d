"""How many tokens a clip gets, and who chooses them."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vidsift.errors import UsageError
from vidsift.models.hub import local_state
from vidsift.tokens.names import CLASSIFY_SCORERS, DEFAULT, check_share, scorer_parts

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

    @property
    def settings(self) -> dict[str, Any]:
        files = [name for name in scorer_parts(self.scorer) if name not in CLASSIFY_SCORERS]
        states = list(map(local_state, [*files, self.calibration, self.confidence]))
        return asdict(self) | {"files": states}


def calibration_file(name: str) -> Path:
    return Path(name, CALIBRATION_FILE) if Path(name).is_dir() else Path(name)
