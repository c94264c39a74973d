"""Swin's shifted-window attention over the tokens that are left, at their true places."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from vidsift.tokens.sequence import Grid


class ShiftedAttention:
    """Who attends to whom. Groups of one size run together, so nothing is padded or masked."""

    def __init__(self, coordinates: Tensor, grid: Grid, attention: Any) -> None:
        """`coordinates` holds each token's clip, step, row and column."""
        sides, window = coordinates.new_tensor(grid), coordinates.new_tensor(attention.window_size)
        shift = coordinates.new_tensor(attention.shift_size) * (sides > window)
        window = torch.minimum(window, sides)
        padded = -(-sides // window) * window
        self._real, self._window = len(coordinates), window.tolist()
        coordinates = torch.cat([coordinates, _padding(int(coordinates[-1, 0]) + 1, sides, padded)])

        rolled = (coordinates[:, 1:] - shift) % padded
        # What the roll brings round from the far edge attends only to itself.
        part = 2 * (rolled // window) + (rolled >= padded - shift)
        group, seat = coordinates[:, 0], torch.zeros_like(coordinates[:, 0])
        for axis in range(3):
            group = group * 2 * padded[axis] + part[:, axis]
            seat = seat * window[axis] + rolled[:, axis] % window[axis]
        _, group, sizes = group.unique(return_inverse=True, return_counts=True)
        self._order = (sizes[group] * len(sizes) + group).argsort(stable=True)
        lengths, repeats = (each.tolist() for each in sizes.unique(return_counts=True))
        self._spans = [length * count for length, count in zip(lengths, repeats, strict=True)]
        seats = seat[self._order].split(self._spans)
        self._seats = [some.view(-1, length) for some, length in zip(seats, lengths, strict=True)]

    def attend(self, values: Tensor, attention: Any) -> Tensor:
        bias, heads = attention.get_relative_position_bias(self._window)[0], attention.num_heads
        padded = functional.pad(values, (0, 0, 0, len(self._order) - self._real))
        batches = attention.qkv(padded[self._order]).split(self._spans)
        mixed = []
        for seats, batch in zip(self._seats, batches, strict=True):
            query, key, value = batch.view(*seats.shape, 3, heads, -1).permute(2, 0, 3, 1, 4)
            if (seats == seats[:1]).all():
                seats = seats[:1]
            rows = bias[:, seats]
            between = rows.gather(3, seats[None, :, None].expand(*rows.shape[:3], -1)).transpose(
                0, 1
            )
            attended = functional.scaled_dot_product_attention(query, key, value, between)
            mixed.append(attended.transpose(1, 2).reshape(len(batch), -1))
        projected: Tensor = attention.proj(torch.cat(mixed)[self._order.argsort()[: self._real]])
        return projected


def _padding(clips: int, sides: Tensor, padded: Tensor) -> Tensor:
    """torchvision fills the last windows with zeros, and lets the tokens attend to them."""
    outside = torch.ones(clips, *padded.tolist(), dtype=torch.bool, device=sides.device)
    outside[:, : sides[0], : sides[1], : sides[2]] = False
    return outside.nonzero()
