"""The choices and checks that the commands need before PyTorch is imported."""

from __future__ import annotations

import re
from numbers import Real
from typing import NamedTuple

from vidsift.errors import UsageError
from vidsift.models import SHIPPED

DEFAULT, RESIZE, FEWER_FRAMES = "default", "resize", "frames"
STEP_RULES = (FEWER_FRAMES, "distinct")
ORACLES = ("grad-cam", "grad-norm")
SCORERS = ("lite", "motion", "random", "oracle", *ORACLES)
BUILT_IN = (DEFAULT, *SCORERS, *STEP_RULES, RESIZE)
ARCHITECTURES = ("mlp", "mlp5", "transformer", "global")
CLEANINGS = ("edges", "peaks", "sharpen")
SHIPPED_TOKENS = SHIPPED.with_name("tokens")
MAX_FRAMES, MAX_VIEWS, TOP = 256, 64, 10


class Views(NamedTuple):
    windows: int = 1  # in time
    crops: int = 1  # along the picture's longer side

    def __str__(self) -> str:
        return f"{self.windows}x{self.crops}"


def parse_views(text: str) -> Views:
    found = re.fullmatch(r"(\d{1,3})(?:[xX\N{MULTIPLICATION SIGN}](\d{1,3}))?", str(text).strip())
    views = Views(int(found[1]), int(found[2] or 1)) if found else Views(0)
    if not 1 <= views.windows * views.crops <= MAX_VIEWS:
        raise UsageError(
            f"views are windows x crops, such as 2x3, up to {MAX_VIEWS} in all: not {text!r}"
        )
    return views


def check_share(name: str, value: object) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= 1:
        return float(value)
    raise UsageError(f"{name} must be above 0 and at most 1, not {value!r}")
