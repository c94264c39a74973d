"""PEEK's scorer, under the weight names of the authors' release."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

_WIDTH, _HEADS, _LAYERS, _HIDDEN, _DROPOUT = 256, 4, 2, 1024, 0.15


class PeekTransformer(nn.Module):
    # The release attends to a whole video. This bounds the memory, from 17 minutes of `all` on.
    most_candidates = 2048
    context_seconds = None
    sees_blank_frames = True

    def __init__(self, embedding_size: int = 512) -> None:
        super().__init__()
        self.layer_norm = nn.LayerNorm(embedding_size)
        self.input_projection = nn.Linear(embedding_size, _WIDTH)
        layer = nn.TransformerEncoderLayer(
            _WIDTH, _HEADS, _HIDDEN, _DROPOUT, batch_first=True, norm_first=True
        )
        self.transformer = nn.TransformerEncoder(layer, _LAYERS, enable_nested_tensor=False)
        self.score_head = nn.Linear(_WIDTH, 1)

    def forward(self, embeddings: Tensor, valid: Tensor | None = None) -> Tensor:
        """Score (clips, frames, size) embeddings. `valid` is false on padding."""
        hidden = self.input_projection(self.layer_norm(embeddings))
        hidden = hidden + _sinusoids(hidden.shape[1], hidden.device)
        hidden = self.transformer(hidden, src_key_padding_mask=None if valid is None else ~valid)
        scores: Tensor = self.score_head(hidden).squeeze(-1)
        return scores


def _sinusoids(length: int, device: torch.device) -> Tensor:
    rates = torch.exp(torch.arange(0, _WIDTH, 2, device=device) * (-math.log(10_000) / _WIDTH))
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
