"""The choices and checks that the commands need before PyTorch is imported."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple

from vidsift.errors import UsageError
from vidsift.models import SHIPPED
from vidsift.models.hub import is_hub_id

DEFAULT, LITE, RESIZE, FEWER_FRAMES, EVS = "default", "lite", "resize", "frames", "evs"
DISTINCT, BEST_FRAMES = "distinct", "best"
STEP_RULES = (FEWER_FRAMES, DISTINCT, BEST_FRAMES)
ORACLES = ("grad-cam", "grad-norm")
_FOR_ANY_MODEL = (DEFAULT, LITE, "motion", "random", FEWER_FRAMES, DISTINCT, RESIZE)
BUILT_IN = (*_FOR_ANY_MODEL, "oracle", *ORACLES)
CAPTION_SCORERS = (*_FOR_ANY_MODEL, BEST_FRAMES, EVS)
ARCHITECTURES = ("mlp", "mlp5", "transformer", "global")
CLEANINGS = ("edges", "peaks", "sharpen")
SHIPPED_TOKENS = SHIPPED.with_name("tokens")
SHIPPED_CAPTION_TOKENS = SHIPPED.with_name("caption-tokens")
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


def scorer_parts(name: str) -> list[str]:
    """Split at `+`, but for one in a folder's name."""
    return [name] if os.path.isdir(name) else name.split("+")


def check_scorer(name: str, built_in: Sequence[str]) -> None:
    for part in scorer_parts(name):
        if part not in built_in and not os.path.isdir(part) and not is_hub_id(part):
            choices = f"{', '.join(built_in)}, a trained folder or a hub id"
            raise UsageError(f"unknown scorer {part!r}: choose {choices}")
