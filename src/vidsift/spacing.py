"""Evenly spaced picks: the centres of equal parts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def even_indices(total: int, count: int) -> list[int]:
    """Some repeat if `count` is above `total`."""
    return [(2 * i + 1) * total // (2 * count) for i in range(count)]


def spread(items: Sequence[T], count: int) -> list[T]:
    """Take `count` items, or all where they are fewer."""
    return [items[i] for i in even_indices(len(items), min(count, len(items)))]
