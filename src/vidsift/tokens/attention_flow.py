"""Carry each token's worth back through the attention, to the tokens that it read from.

The last block's gradient misses a token that only lends to others on the way, as a register does.
"""

from __future__ import annotations

from typing import Any

from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_READ_SHARE = 0.2  # of a token's worth, which each block hands on. From 0.15 to 0.5 did as well.


class AttentionFlow(TorchFunctionMode):
    """Inside the block, it notes who reads from whom in every call of PyTorch's attention."""

    def __init__(self) -> None:
        super().__init__()
        self._readings: list[Tensor] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.scaled_dot_product_attention:
            query, key, value = (each.detach().float() for each in args[:3])
            read = query.new_zeros(len(query), query.shape[2], key.shape[2])
            for head in range(query.shape[1]):  # All heads at once would take much memory.
                shares = (query[:, head] @ key[:, head].mT / query.shape[-1] ** 0.5).softmax(dim=-1)
                read += shares * value[:, head].norm(dim=-1)[:, None]
            self._readings.append(functional.normalize(read, p=1, dim=-1))
        return func(*args, **(kwargs or {}))

    def carried_back(self, worth: Tensor) -> Tensor:
        """From (clips, tokens) after the blocks that were watched to the same before them."""
        for read in reversed(self._readings):
            apart = worth.reshape(len(read), 1, -1)  # by frame, where frames do not see each other
            worth = worth.lerp((apart @ read).view_as(worth), _READ_SHARE)
        return worth
