"""The choices and checks that the commands need before any model is loaded."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from numbers import Real

from vidsift.choices import did_you_mean
from vidsift.errors import UsageError
from vidsift.models.hub import is_hub_id
from vidsift.models.runtimes import AUTO, ONNX, TORCH
from vidsift.tokens.frame_rules import FRAME_RULES
from vidsift.tokens.scorers import TOKEN_SCORERS

DEFAULT, LITE, RESIZE, FEWER_FRAMES = "default", "lite", "resize", "frames"
FILL, TOME = "fill", "tome"
ORACLES = ("grad-cam", "grad-norm", "flow")  # A model has all three, or the first two.
ARCHITECTURES = ("mlp", "mlp5", "transformer", "transformer3", "global", "context")
CLEANINGS = ("edges", "peaks", "sharpen")


def summaries(command: str) -> dict[str, str]:
    """Return what each name keeps, for the names that `classify` or `caption` takes."""
    listed = {name: e.summary for name, e in TOKEN_SCORERS.items() if command in e.commands}
    listed |= {name: e.summary for name, e in FRAME_RULES.items() if command in e.commands}
    listed[RESIZE] = "all of a smaller picture"
    if command == "caption":
        listed[FILL] = "the least alike patches of SmolVLM, which stand in for the others"
    else:
        listed[TOME] = "tokens that are merged by likeness before each block"
    return {DEFAULT: "what suits the model"} | listed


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
            near = did_you_mean(part, built_in)
            raise UsageError(f"unknown scorer {part!r}: choose {choices}{near}")


def runtime_for(scorers: Iterable[str], asked: str) -> str:
    """Return the runtime to ask for, which is PyTorch if one of the scorers needs gradients."""
    for part in (part for name in scorers for part in scorer_parts(name)):
        if part in TOKEN_SCORERS and TOKEN_SCORERS[part].needs_gradients:
            if asked == ONNX:
                raise UsageError(f"the scorer {part} needs gradients: use --runtime torch")
            return TORCH if asked == AUTO else asked
    return asked
