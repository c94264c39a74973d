"""Count the multiply-accumulates that a model runs, which is what the paper calls FLOPs."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import numpy as np

from vidsift.tokens.arrays import Array

PARTS = ("backbone", "selector", "confidence")  # as evaluations store them

_part: ContextVar[str | None] = ContextVar("part", default=None)
_tally: ContextVar[Counter[str] | None] = ContextVar("tally", default=None)


@contextmanager
def counting() -> Iterator[Counter[str]]:
    """Yield the counts by part. Norms, activations and sums are left out, as in the paper.

    PyTorch's products are counted as they run. All other code calls `charge` itself.
    """
    tally: Counter[str] = Counter()
    with ExitStack() as stack:
        stack.callback(_tally.reset, _tally.set(tally))
        if "torch" in sys.modules:
            from vidsift.tokens.torch_cost import ProductCounter

            stack.enter_context(ProductCounter(charge))
        yield tally


@contextmanager
def charged_to(part: str) -> Iterator[None]:
    """The outermost part pays, since a confidence pass has a scorer and a backbone of its own."""
    token = _part.set(_part.get() or part)
    try:
        yield
    finally:
        _part.reset(token)


def charge(count: int) -> None:
    if (tally := _tally.get()) is not None:
        tally[_part.get() or "backbone"] += count


def product(first: Array, second: Array) -> Array:
    """Return a matrix product that is counted once on either runtime."""
    result = first @ second
    if isinstance(result, np.ndarray):
        charge(result.size * first.shape[-1])
    return result
