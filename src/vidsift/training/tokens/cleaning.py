"""From an oracle's values to targets from 0 to 1. The supplement names the three cleanings
without their numbers, so those are ours."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import torch
from torch import Tensor
from torch.nn import functional

_EDGE_SHARE, _HIGH, _SMALLEST_AREA = 0.5, 0.5, 3


def oracle_targets(
    values: Tensor, oracle: str, cleanings: Collection[str] = (), registers: Sequence[int] = ()
) -> Tensor:
    """`values` is (steps, rows, columns). A register counts as a usual token, and sets no scale."""
    values = values.clone()
    values.view(len(values), -1)[:, list(registers)] = values.median()
    if oracle == "grad-cam":
        targets = values.relu() / values.max().clamp(min=1e-30)
    else:  # a few gradients are far above all others, so only their order is learnt
        ordered = values.flatten().sort().values
        targets = torch.searchsorted(ordered, values.contiguous()) / max(1, len(ordered) - 1)
    for name, clean in (("edges", _dim_edges), ("peaks", _remove_peaks), ("sharpen", _sharpen)):
        if name in cleanings:
            targets = clean(targets)
    return targets


def _dim_edges(targets: Tensor) -> Tensor:
    dimmed = targets * _EDGE_SHARE
    dimmed[:, 1:-1, 1:-1] = targets[:, 1:-1, 1:-1]
    return dimmed


def _remove_peaks(targets: Tensor) -> Tensor:
    """Give each small area of high values the mean of its frame's low ones."""
    high = targets > _HIGH
    areas = torch.arange(1.0, targets.numel() + 1).view_as(targets) * high
    while not torch.equal(grown := functional.max_pool2d(areas, 3, 1, 1) * high, areas):
        areas = grown
    is_peak = high & (areas.long().flatten().bincount()[areas.long()] < _SMALLEST_AREA)
    low = (targets * ~high).sum(dim=(1, 2)) / (~high).sum(dim=(1, 2)).clamp(min=1)
    return torch.where(is_peak, low[:, None, None], targets)


def _sharpen(targets: Tensor) -> Tensor:
    sharp: Tensor = targets**2 / (targets**2 + (1 - targets) ** 2)
    return sharp
