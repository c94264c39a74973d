"""Keep the frames in the ranking's order, or else evenly spaced ones. Repeats come last."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from vidsift.spacing import even_indices
from vidsift.tokens.arrays import Integers
from vidsift.tokens.repeats import fresh_steps
from vidsift.tokens.sequence import Tokens


def choose_steps(tokens: Tokens, count: int, ranking: Sequence[int]) -> Integers:
    total = tokens.grid.steps
    order = [*ranking, *even_indices(total, count), *range(total)]
    fresh = fresh_steps(tokens.pixels, tokens.grid, order, count)
    steps = sorted([*dict.fromkeys([*fresh, *order])][:count])
    return np.array([steps] * len(tokens.places))
