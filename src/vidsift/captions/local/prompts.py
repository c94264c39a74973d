"""A prompt without the image tokens that were dropped. Those that stay keep their positions."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vidsift.spacing import even_indices
from vidsift.tokens.arrays import Array, Integers
from vidsift.tokens.sequence import Grid, Tokens
from vidsift.tokens.towers.base import Tower

_Mask: TypeAlias = NDArray[np.bool_]


class Prompt(NamedTuple):
    ids: Integers
    positions: Integers  # (axes, tokens)
    image_values: Array  # the tower's output, with a row for each image token


def frames_left(tokens: Tokens) -> list[int]:
    """A frame of which nothing is left goes with its marks, as if it had not been picked."""
    return list(np.unique(tokens.places // tokens.grid.area).tolist())


def cut_prompt(tower: Tower, ids: Integers, whole: Grid, tokens: Tokens) -> Prompt:
    """`ids` show the frames that are left, on the `whole` grid. `tokens` have left the tower."""
    by_picture = tokens.mask().swapaxes(0, 1)[frames_left(tokens)].reshape(-1, tokens.grid.area)
    covered = np.tile(_nearest(whole, tokens.grid), len(by_picture))
    scaled = _survivors(ids, tower.image_token, covered)
    ids, positions = ids[scaled], tower.positions(ids, scaled, tokens.grid)
    kept = _survivors(ids, tower.image_token, by_picture)
    # Tokens lie tile after tile, and a prompt holds frame after frame.
    by_frame = (tokens.places // tokens.grid.area).ravel().argsort(stable=True)
    values = tokens.values.reshape(tokens.places.size, -1)[by_frame]
    return Prompt(ids[kept], positions[:, kept], values)


def _survivors(ids: Integers, image_token: int, stays: _Mask) -> _Mask:
    survives: _Mask = ids != image_token
    survives[~survives] = stays.ravel()
    return survives


def _nearest(whole: Grid, small: Grid) -> _Mask:
    """Mark the places of a whole picture that lie at the centres of a smaller one's."""
    marks = np.zeros(whole[1:], bool)
    rows, columns = even_indices(whole.rows, small.rows), even_indices(whole.columns, small.columns)
    marks[np.ix_(rows, columns)] = True
    return marks.ravel()
