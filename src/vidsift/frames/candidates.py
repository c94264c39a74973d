"""What scorers and pickers see of a video."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from vidsift.scenes.outline import Outline

Scores: TypeAlias = NDArray[np.floating]


@dataclass(frozen=True)
class Candidates:
    """One video's candidates in time order."""

    times: NDArray[np.float64]
    embeddings: NDArray[np.float32]  # with no columns, for a scorer without an encoder
    bins: NDArray[np.intp]  # all 0 for plain top-k
    usable: NDArray[np.bool_]  # neither blank nor faded; at least one is
    k: int
    outline: Outline | None = None  # for a picker that goes by scene
    is_query: bool = False  # the scores say what is wanted, not only what looks best
