"""The part of a record that holds the embeddings of its passages and pages."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from vidsift.cache import Parts

_TEXTS_AT_ONCE = 128


def text_embeddings(
    parts: Parts | None,
    texts: Sequence[str],
    method: str,
    embed: Callable[[Sequence[str]], NDArray[np.float32]] | None,
) -> dict[str, NDArray[np.float16]] | None:
    """Return each text's embedding. Without `embed`, return None unless all are stored."""
    texts = list(dict.fromkeys(texts))
    batches = {n: texts[n : n + _TEXTS_AT_ONCE] for n in range(0, len(texts), _TEXTS_AT_ONCE)}
    keys = {n: ("text embeddings", method, batch) for n, batch in batches.items()}
    found = parts.get_arrays(keys) if parts else {}
    for n in sorted(batches.keys() - found.keys()):
        if embed is None:
            return None
        found[n] = embed(batches[n]).astype(np.float16)
        if parts:
            parts.put_arrays([(keys[n], found[n])])
    return {text: row for n in batches for text, row in zip(batches[n], found[n], strict=True)}
