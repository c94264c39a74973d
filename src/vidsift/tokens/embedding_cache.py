"""Stored embeddings of single frames or texts, since the rows of an evaluation share many."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vidsift.cache import Cache, key_of
from vidsift.tokens.arrays import Floats, Integers


@dataclass(frozen=True)
class EmbeddingCache:
    cache: Cache
    model: str  # its identity, which includes its runtime

    def frame_key(self, pixels: Floats, places: Integers, block: int, variant: str) -> str:
        """Name a frame of which only the tokens at `places` entered `block`."""
        content = hashlib.sha256(pixels.tobytes() + places.tobytes()).hexdigest()[:32]
        return key_of(self.model, f"{block} {content}{variant}")

    def embeddings(self, keys: Sequence[str], embed: Callable[[list[int]], Floats]) -> Floats:
        """`embed` gets the indices of the keys that are not stored yet."""
        if missing := {key: index for index, key in enumerate(keys) if key not in self.cache}:
            found = embed(list(missing.values()))
            self.cache.put(dict(zip(missing, found.astype(np.float16), strict=True)))
        return np.stack([self.cache[key] for key in keys]).astype(np.float32)
