"""The choices and checks that the commands need before PyTorch is imported."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple

from vidsift.errors import UsageError
from vidsift.models.hub import is_hub_id
from vidsift.tokens.frame_rules import FRAME_RULES
from vidsift.tokens.scorers import TOKEN_SCORERS

DEFAULT, LITE, RESIZE, FEWER_FRAMES, EVS = "default", "lite", "resize", "frames", "evs"
ORACLES = ("grad-cam", "grad-norm")
ARCHITECTURES = ("mlp", "mlp5", "transformer", "global")
CLEANINGS = ("edges", "peaks", "sharpen")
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


def summaries(command: str) -> dict[str, str]:
    """Return what each name keeps, for the names that `classify` or `caption` takes."""
    listed = {name: e.summary for name, e in TOKEN_SCORERS.items() if command in e.commands}
    listed |= {name: e.summary for name, e in FRAME_RULES.items() if command in e.commands}
    default = "what suits the model: whole frames first, or else motion"
    return {DEFAULT: default} | listed | {RESIZE: "all of a smaller picture"}


CLASSIFY_SCORERS, CAPTION_SCORERS = tuple(summaries("classify")), tuple(summaries("caption"))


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
