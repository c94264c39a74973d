"""A vision tower as a backbone of one block. Its token is a group of patches, which the model
folds into one token of the prompt."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from vidsift.tokens.arrays import Array, Integers, as_float32, library_of, like
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.sequence import Grid, Tokens

# Given a whole picture and the way to compute the tower's output for it, returns that output.
Memory: TypeAlias = Callable[[Array, Callable[[], Array]], Array]

_memory: ContextVar[Memory | None] = ContextVar("memory", default=None)


class Tower(Backbone):
    """Pixels are (tiles, frames, 3, height, width): each tile is a clip with a budget of its own.

    Before the block, values are (tiles, groups, patches, width); after it, (tiles, groups, width).
    """

    depth = 1
    feeds_a_prompt = True
    default_scorer, default_frame_rule = None, "best"
    image_token: int

    @abstractmethod
    def see(self, patches: Array, places: Integers, grid: Grid) -> Array:
        """Run the tower on some groups of one picture, and return a row for each."""

    def positions(self, ids: Integers, scaled: NDArray[np.bool_], grid: Grid) -> Integers:
        """Return the language model's (axes, tokens) positions of `ids[scaled]`.

        That is the prompt for pictures of `grid`, before any group is dropped. A model that knows
        one picture size only writes better if a smaller picture's tokens spread over that size.
        """
        return np.flatnonzero(scaled)[None]

    def patch_embeddings(self, values: Array) -> Array:
        return values

    def run(self, tokens: Tokens, first: int, stop: int) -> Tokens:
        if first == stop:
            return tokens
        library, tiles = library_of(tokens.values), range(len(tokens.places))
        seen = [library.concatenate(list(self._each_picture(tokens, tile))) for tile in tiles]
        return replace(tokens, values=library.stack(seen))

    def pool(self, tokens: Tokens) -> Array:
        return tokens.values

    def features(self, tokens: Tokens) -> Array:
        """A group's mean patch, how much its patches differ, and where it lies."""
        grid, patches = tokens.grid, as_float32(self.patch_embeddings(tokens.values))
        row = (tokens.places % grid.area // grid.columns + 0.5) / grid.rows - 0.5
        column = (tokens.places % grid.columns + 0.5) / grid.columns - 0.5
        place = like(np.stack([row, column, abs(row), abs(column)], axis=-1), patches)
        library = library_of(patches)
        spread = library.log1p(library.std(patches, axis=2, correction=1))
        return library.concatenate([patches.mean(axis=2), spread, place], axis=-1)

    @contextmanager
    def remembering(self, memory: Memory | None) -> Iterator[None]:
        """Inside the block, this thread's whole pictures go through the memory."""
        token = _memory.set(memory)
        try:
            yield
        finally:
            _memory.reset(token)

    def _each_picture(self, tokens: Tokens, tile: int) -> Iterator[Array]:
        grid, places, memory = tokens.grid, tokens.places[tile], _memory.get()
        for step in np.unique(places // grid.area).tolist():
            start, stop = places.searchsorted([step * grid.area, (step + 1) * grid.area]).tolist()
            groups, inside = tokens.values[tile, start:stop], places[start:stop] % grid.area
            see = partial(self.see, groups, inside, grid._replace(steps=1))
            is_whole = stop - start == grid.area
            yield memory(tokens.pixels[tile, step], see) if memory and is_whole else see()
