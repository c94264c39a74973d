"""Put LITE on a model that is loaded already."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from vidsift.errors import needs_extra
from vidsift.tokens.backbones import adapt
from vidsift.tokens.names import DEFAULT, check_share

if TYPE_CHECKING:
    from torch import nn

    from vidsift.tokens.wrapped import Wrapped


def wrap(
    model: nn.Module,
    keep: float = 0.5,
    *,
    scorer: str | os.PathLike[str] = DEFAULT,
    block: int | None = None,
    seed: int = 0,
) -> Wrapped:
    """Return a module that runs `model` on a share of its tokens. The model stays as it is.

    Args:
        model: VideoMAE, ViViT or SigLIP from transformers, or Video Swin from torchvision.
        keep: The share of tokens that stays.
        scorer: A scorer's name, a trained folder or a hub id.
        block: Drop the tokens before this block.
        seed: For `random`.
    """
    check_share("keep", keep)
    with needs_extra("torch", "wrapping a model"):
        from vidsift.tokens.pruner import Pruner
        from vidsift.tokens.wrapped import Wrapped

    backbone = adapt(model)
    return Wrapped(backbone, Pruner(backbone, os.fspath(scorer), block, seed), keep)
