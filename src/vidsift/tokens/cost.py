"""Count the multiply-accumulates that really run, which is what the paper calls FLOPs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

PARTS = ("backbone", "selector", "confidence")

_PRODUCTS = (torch.matmul, torch.Tensor.matmul, torch.Tensor.__matmul__, torch.bmm)
_CONVOLUTIONS = (functional.conv1d, functional.conv2d, functional.conv3d)
_part: ContextVar[str | None] = ContextVar("part", default=None)
_tally: ContextVar[Counter[str] | None] = ContextVar("tally", default=None)


@contextmanager
def counting() -> Iterator[Counter[str]]:
    """Yield the counts by part. Norms, activations and sums are left out, as in the paper."""
    tally: Counter[str] = Counter()
    token = _tally.set(tally)
    try:
        with _Counting():
            yield tally
    finally:
        _tally.reset(token)


@contextmanager
def charged_to(part: str) -> Iterator[None]:
    """The outermost part pays: a confidence pass has a selector and a backbone of its own."""
    token = _part.set(_part.get() or part)
    try:
        yield
    finally:
        _part.reset(token)


def charge(count: int) -> None:
    if (tally := _tally.get()) is not None:
        tally[_part.get() or "backbone"] += count


class _Counting(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func is functional.linear or func in _PRODUCTS:
            charge(result.numel() * args[0].shape[-1])
        elif func in _CONVOLUTIONS:
            charge(result.numel() * args[1][0].numel())
        elif func is functional.scaled_dot_product_attention:
            charge(2 * result.numel() * args[1].shape[-2])
        elif func is functional.multi_head_attention_forward:  # its inner calls pass us by
            queries, keys = args[0], args[1]
            projections = 2 * (queries.numel() + keys.numel()) * queries.shape[-1]
            charge(projections + 2 * queries.numel() * len(keys))
        return result
