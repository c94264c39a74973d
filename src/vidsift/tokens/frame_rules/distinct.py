"""Rank across frames: keep whole steps in time, and drop the others."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from vidsift.spacing import even_indices

# A least-squares guess of 1 - cosine between two frames' SigLIP embeddings, on MSR-VTT clips.
_BY_LAYOUT, _BY_COLOURS, _BY_TIME, _ALWAYS = 0.13, 0.19, 0.034, 0.01
_THUMBNAIL, _LAYOUT, _LEVELS = 28, 7, 4
_BEAM = 70  # every choice of 4 steps from 8


def distinct_steps(clip: Tensor, steps: int, count: int) -> tuple[list[int], NDArray[np.float64]]:
    """Choose the steps whose weighted mean should come closest to the mean of all.

    `clip` is (frames, 3, height, width). Return them, and a weight for each of the clip's steps.
    """
    alike = 1 - _distances(clip[even_indices(len(clip), steps)])
    beam: list[tuple[int, ...]] = [()]
    for _ in range(count):
        grown = sorted(
            {tuple(sorted({*some, s})) for some in beam for s in range(steps) if s not in some}
        )
        errors, shares = _best_mix(alike, np.array(grown))
        order = errors.round(9).argsort(stable=True)[: _BEAM if steps <= 16 else 1]
        beam = [grown[i] for i in order]
    weights = np.zeros(steps)
    weights[list(beam[0])] = shares[order[0]]
    return list(beam[0]), weights


def _best_mix(
    alike: NDArray[np.float64], choices: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each choice's squared error, up to a constant, and the shares that give it."""
    among, to_all = alike[choices[:, :, None], choices[:, None]], alike.mean(axis=1)[choices]
    shares = np.linalg.solve(among, to_all[..., None])[..., 0].clip(0.01)
    shares /= shares.sum(axis=1, keepdims=True)
    return np.einsum("ci,cij,cj->c", shares, among, shares) - 2 * (shares * to_all).sum(
        axis=1
    ), shares


def _distances(frames: Tensor) -> NDArray[np.float64]:
    small = functional.adaptive_avg_pool2d(frames.detach().float().cpu(), _THUMBNAIL)
    small = small / small.abs().max().clamp(min=1)
    layout = functional.adaptive_avg_pool2d(small, _LAYOUT).flatten(1).numpy().astype(np.float64)
    red, green, blue = ((small + 1) * _LEVELS / 2).long().clamp(0, _LEVELS - 1).flatten(2).unbind(1)
    bins = (red * _LEVELS + green) * _LEVELS + blue
    counts = torch.stack([each.bincount(minlength=_LEVELS**3) for each in bins]).numpy()
    colours, times = np.sqrt(counts / _THUMBNAIL**2), np.arange(len(frames)) / len(frames)
    distances: NDArray[np.float64] = (
        _BY_LAYOUT * np.abs(layout[:, None] - layout).mean(axis=-1)
        + _BY_COLOURS * np.linalg.norm(colours[:, None] - colours, axis=-1)
        + _BY_TIME * np.abs(times[:, None] - times)
        + _ALWAYS * (1 - np.eye(len(frames)))
    )
    return distances
