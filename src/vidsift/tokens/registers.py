"""Registers are places in a frame that a model uses as scratch space, whatever they show.

Without them it breaks down, so every scorer keeps them. They are counted within one step.
"""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vidsift.tokens.arrays import Floats
from vidsift.tokens.backbones.base import Backbone

_TIMES_THE_MEDIAN = 2.0  # The middle of a picture reaches about 1.5 by what it shows.
_FEWEST_STEPS, _LARGEST_SHARE = 32, 1 / 16


def find_registers(worth: Floats) -> tuple[int, ...]:
    """Return the places that are worth far more than others, from many clips' (steps, places)."""
    if len(worth) < _FEWEST_STEPS:
        return ()
    usual = (worth / worth.mean(axis=1, keepdims=True).clip(1e-30)).mean(axis=0)
    highest = (-usual).argsort(stable=True)[: int(len(usual) * _LARGEST_SHARE)]
    return tuple(sorted(highest[usual[highest] > _TIMES_THE_MEDIAN * np.median(usual)].tolist()))


def shipped_registers(backbone: Backbone) -> tuple[int, ...]:
    """Return those that were found when the shipped scorer was trained, if it fits the backbone."""
    manifest = _manifest(backbone.shipped_scorer)
    registers = tuple(manifest["scorer"].get("registers", ()))
    described = manifest["backbone"]
    fits = registers and described["family"] == backbone.family
    return registers if fits and backbone.has_signature(described["signature"]) else ()


@cache
def _manifest(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / "selector.json").read_bytes()))
