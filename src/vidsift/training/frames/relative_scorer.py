"""A linear scorer of each frame's relation to its clip, which a few hundred clips can teach."""

from __future__ import annotations

import torch
from torch import Tensor, nn

_RELATION_SCALE = 3.0  # so that the penalty on weights bears less on these few inputs


class RelativeScorer(nn.Module):
    most_candidates = 100_000
    context_seconds = 20.0
    sees_blank_frames = False
    centre: Tensor

    def __init__(self, embedding_size: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(embedding_size))  # of all training frames
        self.weight = nn.Parameter(torch.zeros(embedding_size + 5))

    def features(self, embeddings: Tensor, valid: Tensor | None = None) -> Tensor:
        """Give each frame's direction, centrality and place, less their means over the clip."""
        real = torch.ones_like(embeddings[..., :1]) if valid is None else valid[..., None].float()
        count = real.sum(dim=1, keepdim=True)

        def clip_mean(values: Tensor) -> Tensor:
            return (values * real).sum(dim=1, keepdim=True) / count

        directions = nn.functional.normalize(embeddings - self.centre, dim=-1)
        centrality = (directions * clip_mean(directions)).sum(dim=-1, keepdim=True)
        place = (real.cumsum(dim=1) - 0.5) / count
        opening = torch.exp(-10 * place)  # clips often begin on the end of another shot
        relations = torch.cat([centrality, centrality**2, place, (place - 0.5) ** 2, opening], -1)
        features = torch.cat([directions, _RELATION_SCALE * relations], dim=-1)
        return features - clip_mean(features)

    def forward(self, embeddings: Tensor, valid: Tensor | None = None) -> Tensor:
        return self.features(embeddings, valid) @ self.weight
