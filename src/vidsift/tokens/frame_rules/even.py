"""Keep evenly spaced frames."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from vidsift.spacing import even_indices
from vidsift.tokens.arrays import Integers
from vidsift.tokens.sequence import Tokens


def choose_steps(tokens: Tokens, count: int, ranking: Sequence[int]) -> Integers:
    return np.array([even_indices(tokens.grid.steps, count)] * len(tokens.places))
