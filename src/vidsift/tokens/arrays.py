"""The few things that differ between a NumPy array and a PyTorch tensor. It imports no PyTorch.

A backbone's pixels, values and outputs stay in its runtime's own arrays, so that they keep their
device and their gradients. Shared code only indexes those, or goes through these functions.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any  # a NumPy array or a PyTorch tensor
Floats: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]
Objective: TypeAlias = Callable[[Array], Array]  # from a backbone's outputs to a logit a clip


def library_of(array: Array) -> Any:
    """Return `numpy` or `torch`, for the functions that both have under one name."""
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def as_float32(array: Array) -> Array:
    """The result stays on its device, and carries no gradient."""
    if isinstance(array, np.ndarray):
        return array.astype(np.float32, copy=False)
    return array.detach().float()


def as_numpy(array: Array) -> Floats:
    array = as_float32(array)
    values: Floats = array if isinstance(array, np.ndarray) else array.cpu().numpy()
    return values


def like(values: NDArray[Any], other: Array) -> Array:
    """Return the values with the library, the type and the device of `other`."""
    if isinstance(other, np.ndarray):
        return values.astype(other.dtype, copy=False)
    return other.new_tensor(values)


def softmax(logits: Array) -> Array:
    library = library_of(logits)
    raised = library.exp(logits - library.amax(logits, axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)


def best_logit(logits: Array) -> Array:
    return library_of(logits).amax(logits, axis=-1)


def cosine(first: Floats, second: Floats) -> Floats:
    lengths = np.linalg.norm(first, axis=-1).clip(1e-8) * np.linalg.norm(second, axis=-1).clip(1e-8)
    cosines: Floats = (first * second).sum(axis=-1) / lengths
    return cosines
