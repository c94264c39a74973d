"""SigLIP as a video model: each frame is embedded alone, and the embeddings are averaged.

This is the part that both runtimes share.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from vidsift.tokens.arrays import Array, Floats, Integers, as_numpy, library_of, like
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.embedding_cache import EmbeddingCache
from vidsift.tokens.sequence import Tokens

FRAMES = 8  # of a view, unless the user asks for another number


class SiglipFrames(Backbone):
    """Its output is an embedding: the logits are the mean of the frames' own."""

    family = "siglip"
    default_scorer, default_frame_rule = "lite", "distinct"

    @abstractmethod
    def run_frames(self, frames: Sequence[Array], first: int, stop: int) -> Sequence[Array]:
        """Run the blocks on each frame's (tokens, width) values. Their counts may differ."""

    @abstractmethod
    def pool_frames(self, frames: Sequence[Array]) -> Array:
        """From each frame's values after the last block to (frames, width) at unit length."""

    def run(self, tokens: Tokens, first: int, stop: int) -> Tokens:
        if first == stop:
            return tokens
        frames = self.run_frames(_by_frame(tokens, tokens.values), first, stop)
        values = library_of(tokens.values).concatenate(frames)
        return replace(tokens, values=values.reshape(tokens.values.shape))

    def pool(self, tokens: Tokens) -> Array:
        return _mean(tokens, self.pool_frames(_by_frame(tokens, tokens.values)))

    def finish(self, tokens: Tokens, first: int) -> Array:
        if self.frame_cache is None:
            return super().finish(tokens, first)
        embeddings = self._cached_embeddings(self.frame_cache, tokens, first)
        embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)  # they were rounded
        return _mean(tokens, like(embeddings, tokens.values))

    def _cached_embeddings(self, cache: EmbeddingCache, tokens: Tokens, first: int) -> Floats:
        frames = _by_frame(tokens, tokens.values)

        def embed(indices: list[int]) -> Floats:
            last = self.run_frames([frames[index] for index in indices], first, self.depth)
            return as_numpy(self.pool_frames(last))

        pixels = as_numpy(tokens.pixels)[_counts(tokens) > 0]
        places = _by_frame(tokens, tokens.places % tokens.grid.area)
        keys = [cache.frame_key(*frame, first) for frame in zip(pixels, places, strict=True)]
        return cache.embeddings(keys, embed)


def _counts(tokens: Tokens) -> Integers:
    """Return (clips, frames): the tokens left in each frame."""
    counts: Integers = tokens.mask().sum(axis=(2, 3))
    return counts


def _by_frame(tokens: Tokens, by_token: Array) -> list[Array]:
    """Split (clips, tokens, ...) into one part for each frame that has a token left."""
    flat, ends = by_token.reshape(-1, *by_token.shape[2:]), _counts(tokens).cumsum().tolist()
    return [flat[start:stop] for start, stop in pairwise([0, *ends]) if start < stop]


def _mean(tokens: Tokens, embeddings: Array) -> Array:
    """A frame counts by its tokens, and by the frames that it stands for."""
    counts = _counts(tokens)
    weights = counts if tokens.weights is None else counts * tokens.weights
    shares = (weights / weights.sum(axis=1, keepdims=True))[counts > 0]
    weighted = embeddings * like(shares[:, None], embeddings)
    ends = (counts > 0).sum(axis=1).cumsum().tolist()
    sums = [weighted[start:stop].sum(axis=0) for start, stop in pairwise([0, *ends])]
    return library_of(embeddings).stack(sums)
