"""The supplement's losses (section 1.3), over (clips, frames) with padding where not `valid`."""

from __future__ import annotations

import torch
from torch import Tensor

_MSE_WEIGHT, _RANK_WEIGHT = 0.3, 0.7
_MARGIN, _MIN_PREFERENCE, _MAX_PAIRS = 0.05, 1e-6, 64


def list_mle(scores: Tensor, targets: Tensor, valid: Tensor) -> Tensor:
    """The Plackett-Luce loss of the teacher's order, averaged over frames and then clips."""
    # Sorted best first, with the padding ahead of all, the padding is in no real frame's tail.
    order = targets.masked_fill(~valid, torch.inf).argsort(dim=1, descending=True, stable=True)
    ranked, real = scores.masked_fill(~valid, 0).gather(1, order), valid.gather(1, order)
    tails = ranked.flip(1).logcumsumexp(dim=1).flip(1)
    return (((tails - ranked) * real).sum(dim=1) / real.sum(dim=1)).mean()


def mse_pairwise(logits: Tensor, targets: Tensor, valid: Tensor) -> Tensor:
    """Takes the scores before their sigmoid, and min-max targets."""
    scores = logits.masked_fill(~valid, 0).sigmoid()
    mse = (scores - targets)[valid].square().mean()

    preferred = targets[:, :, None] - targets[:, None, :] > _MIN_PREFERENCE
    preferred = (preferred & valid[:, :, None] & valid[:, None, :]).flatten(1)
    # The pairs with the highest random keys are a uniform sample. Only real pairs draw a key, so
    # padding does not even change which are taken.
    keys = torch.full(preferred.shape, -1.0, device=scores.device)
    keys[preferred] = torch.rand(int(preferred.sum()), device=scores.device)
    sampled = keys.topk(min(_MAX_PAIRS, keys.shape[1]), dim=1).indices
    counted = preferred.gather(1, sampled)
    leads = (scores[:, :, None] - scores[:, None, :]).flatten(1).gather(1, sampled)
    by_clip = ((_MARGIN - leads).relu() * counted).sum(dim=1) / counted.sum(dim=1).clamp(min=1)
    rank = by_clip.sum() / counted.any(dim=1).sum().clamp(min=1)
    return _MSE_WEIGHT * mse + _RANK_WEIGHT * rank


BY_NAME = {"listmle": list_mle, "mse-pairwise": mse_pairwise}
