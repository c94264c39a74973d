"""Count the multiply-accumulates of PyTorch's products as they run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_PRODUCTS = (torch.matmul, torch.Tensor.matmul, torch.Tensor.__matmul__, torch.bmm)
_CONVOLUTIONS = (functional.conv1d, functional.conv2d, functional.conv3d)


class ProductCounter(TorchFunctionMode):
    def __init__(self, charge: Callable[[int], None]) -> None:
        super().__init__()
        self._charge = charge

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func is functional.linear or func in _PRODUCTS:
            self._charge(result.numel() * args[0].shape[-1])
        elif func in _CONVOLUTIONS:
            self._charge(result.numel() * args[1][0].numel())
        elif func is functional.scaled_dot_product_attention:
            self._charge(2 * result.numel() * args[1].shape[-2])
        elif func is functional.multi_head_attention_forward:  # its inner calls are not seen here
            queries, keys = args[0], args[1]
            projections = 2 * (queries.numel() + keys.numel()) * queries.shape[-1]
            self._charge(projections + 2 * queries.numel() * len(keys))
        return result
