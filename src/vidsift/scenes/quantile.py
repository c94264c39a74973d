"""A quantile without NumPy's, which takes 10 ms to import its masked arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def quantile(values: NDArray[Any], share: float) -> float:
    place = round(share * (len(values) - 1))
    return float(np.partition(values, place)[place])
