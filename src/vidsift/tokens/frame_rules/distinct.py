"""Keep the frames that best stand for all, and weigh each by how many it stands for."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vidsift.likeness import frame_distances
from vidsift.spacing import even_indices
from vidsift.tokens.arrays import Array, Floats, Integers, as_numpy
from vidsift.tokens.sequence import Tokens

_BEAM = 70  # The search keeps this many choices, which is every choice of 4 steps from 8.


def choose_steps(tokens: Tokens, count: int, ranking: Sequence[int]) -> tuple[Integers, Floats]:
    by_clip = (distinct_steps(clip, tokens.grid.steps, count) for clip in tokens.pixels)
    steps, weights = zip(*by_clip, strict=True)
    return np.array(steps), np.array(weights, np.float32)


def distinct_steps(clip: Array, steps: int, count: int) -> tuple[list[int], NDArray[np.float64]]:
    """Choose the steps whose weighted mean should come closest to the mean of all.

    `clip` is (frames, 3, height, width). Return them, and a weight for each of the clip's steps.
    """
    alike = 1 - frame_distances(as_numpy(clip[even_indices(len(clip), steps)]))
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
