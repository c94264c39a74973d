"""Stored embeddings of single frames or texts, since the rows of an evaluation share many."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidsift.cache import Cache, key_of
from vidsift.tokens.arrays import Floats, Integers


@dataclass(frozen=True)
class EmbeddingCache:
    """By default it is kept in memory, for two passes over one clip."""

    cache: Cache | dict[str, NDArray[Any]] = field(default_factory=dict)
    model: str = ""  # its identity, which includes its runtime

    def frame_key(self, pixels: Floats, places: Integers, block: int, variant: str) -> str:
        """Name a frame of which only the tokens at `places` entered `block`."""
        content = hashlib.sha256(pixels.tobytes() + places.tobytes()).hexdigest()[:32]
        return key_of(self.model, f"{block} {content}{variant}")

    def embeddings(self, keys: Sequence[str], embed: Callable[[list[int]], Floats]) -> Floats:
        """`embed` gets the indices of the keys that are not stored yet."""
        if missing := {key: index for index, key in enumerate(keys) if key not in self.cache}:
            found = embed(list(missing.values()))
            if isinstance(self.cache, dict):
                self.cache.update(zip(missing, found, strict=True))
            else:
                self.cache.put(dict(zip(missing, found.astype(np.float16), strict=True)))
        return np.stack([self.cache[key] for key in keys]).astype(np.float32)
