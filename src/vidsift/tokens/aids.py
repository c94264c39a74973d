"""What training finds out about a backbone that helps any way of dropping its tokens.

The baselines get these aids too, so that a learned scorer has to win by its choice of tokens.
"""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from vidsift.models import SHIPPED_TOKENS
from vidsift.tokens.arrays import Array, like
from vidsift.tokens.backbones.base import Backbone

MEASURED_KEEP = 0.5


@dataclass(frozen=True)
class Aids:
    # Places within a step that the model uses as scratch space, whatever they show.
    registers: tuple[int, ...] = ()
    # An embedding from fewer tokens lies nearer to the mean embedding, so vague labels gain on
    # the right one. At `MEASURED_KEEP`, `stretch` times that distance is the whole model's.
    centre: tuple[float, ...] = ()
    stretch: float = 1.0

    @classmethod
    def stored_in(cls, scorer: dict[str, Any]) -> Aids:
        """A scorer's manifest may name none."""
        registers = map(int, scorer.get("registers", ()))
        centre = tuple(map(float, scorer.get("centre", ())))
        if centre and len(centre) != scorer["width"]:
            raise ValueError("its centre is not as wide as its tokens")
        return cls(tuple(registers), centre, float(scorer.get("stretch", 1)))

    def __bool__(self) -> bool:
        return bool(self.registers or self.centre)

    @property
    def identity(self) -> str:
        return f" with aids {zlib.crc32(repr(self).encode()):08x}" if self else ""

    def restored(self, outputs: Array, share: float) -> Array:
        """`share` is of a frame's tokens. The harm grows about as the square of what is dropped."""
        if not self.centre or share >= 1:
            return outputs
        harm = min(1.0, (1 - share) / (1 - MEASURED_KEEP)) ** 2
        from_centre = outputs - like(np.array(self.centre), outputs)
        return outputs + (self.stretch - 1) * harm * from_centre


def shipped_aids(backbone: Backbone) -> Aids:
    """Return the shipped scorer's, if it fits the backbone."""
    aids, described = _read_shipped()
    may_fit = aids and described["family"] == backbone.family
    return aids if may_fit and backbone.has_signature(described["signature"]) else Aids()


@cache
def _read_shipped() -> tuple[Aids, dict[str, Any]]:
    manifest = json.loads((SHIPPED_TOKENS / "selector.json").read_bytes())
    return Aids.stored_in(manifest["scorer"]), manifest["backbone"]
