"""SigLIP as a video model: each frame is embedded alone, and the embeddings are averaged.

This is the part that both runtimes share.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from vidsift.models.onnx.pictures import stretched
from vidsift.tokens.arrays import Array, Floats, Integers, as_numpy, library_of, like
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.sequence import Tokens

FRAMES = 8  # of a view, unless the user asks for another number


class SiglipFrames(Backbone):
    """Its output is an embedding: the logits are the mean of the frames' own."""

    family = "siglip"
    default_scorer, default_frame_rule = "lite", "frames"
    sees_frames_apart = True

    @abstractmethod
    def position_table(self) -> Floats:
        """Return the (rows, columns, width) position embeddings of a whole picture."""

    @abstractmethod
    def run_frames(self, frames: Sequence[Array], first: int, stop: int) -> Sequence[Array]:
        """Run the blocks on each frame's (tokens, width) values. Their counts may differ."""

    @abstractmethod
    def pool_frames(self, frames: Sequence[Array]) -> Array:
        """From each frame's values after the last block to (frames, width) at unit length."""

    def with_registers(self, tokens: Tokens, registers: Sequence[int]) -> Tokens:
        """A register goes by its position embedding, which interpolation would wash out."""
        table, grid = self.position_table(), tokens.grid
        places = nearest_places(table.shape[:2], grid[1:], registers)
        nearest = table.reshape(-1, table.shape[-1])[places]
        change = nearest - stretched(table, *grid[1:]).reshape(nearest.shape)
        values = tokens.values + like(change[tokens.places % grid.area], tokens.values)
        moved = tuple(np.flatnonzero(np.isin(places, registers)).tolist())
        return replace(
            tokens, values=values, registers=moved, variant=f" registers {list(registers)}"
        )

    def run(self, tokens: Tokens, first: int, stop: int) -> Tokens:
        if first == stop:
            return tokens
        frames = self.run_frames(_by_frame(tokens, tokens.values), first, stop)
        values = library_of(tokens.values).concatenate(frames)
        return replace(tokens, values=values.reshape(tokens.values.shape))

    def pool(self, tokens: Tokens) -> Array:
        return _mean(tokens, self.pool_frames(_by_frame(tokens, tokens.values)))

    def finish(self, tokens: Tokens, first: int) -> Array:
        if (cache := self.frame_cache) is None:
            return super().finish(tokens, first)
        frames = _by_frame(tokens, tokens.values)

        def embed(indices: list[int]) -> Floats:
            last = self.run_frames([frames[index] for index in indices], first, self.depth)
            return as_numpy(self.pool_frames(last))

        pixels = as_numpy(tokens.pixels)[_counts(tokens) > 0]
        places = _by_frame(tokens, tokens.places % tokens.grid.area)
        # Whole frames give the same embedding wherever the blocks were interrupted.
        blocks = [first if len(each) < tokens.grid.area else 0 for each in places]
        keys = [
            cache.frame_key(*frame, tokens.variant)
            for frame in zip(pixels, places, blocks, strict=True)
        ]
        embeddings = cache.embeddings(keys, embed)
        embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)  # they were rounded
        return _mean(tokens, like(embeddings, tokens.values))


def nearest_places(
    whole: Sequence[int], small: Sequence[int], registers: Sequence[int]
) -> Integers:
    """Return a place of the whole picture for each of a smaller one's. Each register comes once."""
    large, little = ((np.argwhere(np.ones(sides)) + 0.5) / sides for sides in (whole, small))
    distances = np.linalg.norm(little[:, None] - large, axis=-1)
    to_registers = distances[:, list(registers)]
    distances[:, list(registers)] = np.inf
    places: Integers = distances.argmin(axis=1)
    for number, register in enumerate(registers[: len(places) // 2]):
        places[taken := to_registers[:, number].argmin()] = register
        to_registers[taken] = np.inf
    return places


def _counts(tokens: Tokens) -> Integers:
    """Return (clips, frames): the tokens left in each frame."""
    counts: Integers = tokens.mask().sum(axis=(2, 3))
    return counts


def _by_frame(tokens: Tokens, by_token: Array) -> list[Array]:
    """Split (clips, tokens, ...) into one part for each frame that has a token left."""
    flat, ends = by_token.reshape(-1, *by_token.shape[2:]), _counts(tokens).cumsum().tolist()
    return [flat[start:stop] for start, stop in pairwise([0, *ends]) if start < stop]


def _mean(tokens: Tokens, embeddings: Array) -> Array:
    """A frame counts by its tokens."""
    counts = _counts(tokens)
    shares = (counts / counts.sum(axis=1, keepdims=True))[counts > 0]
    weighted = embeddings * like(shares[:, None], embeddings)
    ends = (counts > 0).sum(axis=1).cumsum().tolist()
    sums = [weighted[start:stop].sum(axis=0) for start, stop in pairwise([0, *ends])]
    return library_of(embeddings).stack(sums)
