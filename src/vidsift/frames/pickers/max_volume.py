"""MaxInfo (arXiv 2502.03183): the frames whose reduced embeddings span the largest volume."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.picking import stratified, top_k

_MIN_GAIN = 1.0001
_MAX_SWAPS = 200


def pick_largest_volume(candidates: Candidates) -> tuple[list[int], Scores]:
    """Return the picks, at most one of a time bin, and what each candidate is worth to them.

    That is the share of the volume that is left when the candidate is swapped in.
    """
    embeddings = candidates.embeddings[candidates.usable].astype(np.float64)
    bins = candidates.bins[candidates.usable]
    by_bin = len(np.unique(candidates.bins)) > 1
    left, strengths, _ = np.linalg.svd(embeddings, full_matrices=False)
    wanted = len(np.unique(bins)) if by_bin else candidates.k
    rows = left[:, : max(1, min(wanted, int((strengths > strengths[0] * 1e-6).sum())))]
    groups = bins if by_bin else np.arange(len(rows))

    chosen = _greedy_rows(rows, groups)
    for _ in range(_MAX_SWAPS):
        # Swapping row i for chosen row j multiplies the volume by gains[i, j].
        gains = abs(rows @ np.linalg.pinv(rows[chosen]))
        if by_bin:
            own_bin = groups[:, None] == groups[chosen]
            gains *= own_bin | ~own_bin.any(axis=1, keepdims=True)
        row, column = np.unravel_index(gains.argmax(), gains.shape)
        if gains[row, column] < _MIN_GAIN:
            break
        chosen[column] = int(row)
    shares = gains.max(axis=1).clip(max=0.9999)
    shares[chosen] = 1
    worth = np.zeros(len(candidates.times))
    worth[candidates.usable] = shares
    # A video may span fewer dimensions than k. Then the candidates worth most fill up the set.
    if by_bin:
        return stratified(worth, candidates.k, candidates.bins, candidates.usable), worth
    return top_k(worth, candidates.k, candidates.usable), worth


def _greedy_rows(rows: NDArray[np.float64], groups: NDArray[np.intp]) -> list[int]:
    """Take the row furthest from the span of those taken, at most one of a group."""
    rest, free, chosen = rows.copy(), np.ones(len(rows), dtype=bool), []
    for _ in range(rows.shape[1]):
        lengths = np.linalg.norm(rest, axis=1)
        chosen.append(row := int(np.where(free, lengths, -1).argmax()))
        free &= groups != groups[row]
        direction = rest[row] / max(lengths[row], 1e-12)
        rest -= np.outer(rest @ direction, direction)
    return chosen
