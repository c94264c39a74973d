"""One score for every kind of hit, from weights that were fitted on questions: see README.md."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

Model: TypeAlias = Literal["picture", "words", "meaning"]  # "words": a passage without embeddings

WEAK = 0.5  # A hit with a lower score is probably wrong.
EXACT = 0.9  # Only an exact phrase scores higher.
WEIGHTS_FILE = Path(__file__).with_name("weights.json")


@dataclass(frozen=True)
class Evidence:
    """What speaks for a hit."""

    model: Model
    features: Mapping[str, float]
    is_exact: bool = False

    @property
    def logit(self) -> float:
        own = weights()[self.model]
        return sum(weight * self.features.get(name, 0.0) for name, weight in own.items())

    @property
    def score(self) -> float:
        # Half the logit, so that good hits still differ in the digits that are printed.
        lead = math.tanh(self.logit / 4)
        if self.is_exact:
            return EXACT + (1 - EXACT) * (1 + lead) / 2
        return WEAK + lead * (EXACT - WEAK if lead > 0 else WEAK)


@cache
def weights() -> dict[str, dict[str, float]]:
    return dict(json.loads(WEIGHTS_FILE.read_bytes()))


def is_weak_likeness(cosine: float) -> bool:
    """Tell whether a frame is probably unrelated to the picture that was searched for."""
    return cosine < weights()["example"]["least_cosine"]
